/* The source `threads`: the threads of each process. */
#ifndef ISOTOP_THREADS_H
#define ISOTOP_THREADS_H

#include <isotop/snapshot.h>

ISOTOP_BEGIN_DECLS

/** Read only on demand. */
#define ISOTOP_SOURCE_THREADS (UINT64_C(1) << 15)

/** A part of `processes`. It is partial where a budget cut the reading of its threads. */
struct isotop_thread_list {
	struct isotop_reading reading;
	uint32_t threads_listed; /**< Its rows in `threads`. */
	uint8_t reserved[4];
};

/** A row of `threads`. Those of one process are adjacent, in the order of their ids. */
struct isotop_thread {
	struct isotop_reading reading;
	uint64_t start_ticks; /**< Of its process. */
	int32_t pid;
	int32_t tid;
	uint64_t thread_start_ticks;
	const char *name;
	const char *state; /**< One letter, as in ps(1). */
	double cpu_seconds;
	double cpu_percent; /**< Of one core, since it was last read. By cpu_rate_state. */
	int32_t last_cpu;   /**< By last_cpu_state. */
	uint8_t cpu_rate_state;
	uint8_t last_cpu_state;
	uint8_t policy_state;
	uint8_t fault_rate_state;
	double cpu_user_seconds;
	double cpu_system_seconds;
	uint64_t minor_faults;
	uint64_t major_faults;
	double minor_fault_rate; /**< By fault_rate_state. */
	double major_fault_rate; /**< By fault_rate_state. */
	int32_t nice;
	int32_t priority;
	const char *policy; /**< As for a process. By policy_state. */
};

/** The part of the process with that index. Never NULL. */
const struct isotop_thread_list *isotop_snapshot_thread_list(const struct isotop_snapshot *snapshot,
							     size_t process);

/** The number of threads of all processes together. */
size_t isotop_snapshot_thread_count(const struct isotop_snapshot *snapshot);

/** One of them, or NULL past the last. */
const struct isotop_thread *isotop_snapshot_thread(const struct isotop_snapshot *snapshot,
						   size_t index);

ISOTOP_END_DECLS

#endif
