/* The table `processes`: what every sample reads about each process. */
#ifndef ISOTOP_PROCESS_H
#define ISOTOP_PROCESS_H

#include <isotop/snapshot.h>

ISOTOP_BEGIN_DECLS

/**
 * One process. What the background adds is in its parts, such as isotop_snapshot_oom().
 *
 * The files of a process that has not run are read once per `max_idle_age_ms`, so its parent,
 * priority, policy, RSS, state and terminal can be that old. `reading.time_ns` is the time of the
 * last read.
 */
struct isotop_process {
	struct isotop_reading reading;
	/** Clock ticks from boot to its start. With the pid, its identity. */
	uint64_t start_ticks;
	int32_t pid;

	/* By stat_state, which is known in every sample of a collector. */
	int32_t ppid;
	int32_t process_group;
	int32_t session;
	const char *name;
	const char *state; /**< One letter, as in ps(1). */
	double cpu_seconds;
	double cpu_user_seconds;
	double cpu_system_seconds;
	double children_cpu_seconds; /**< Of the children that it has waited for. */
	uint64_t rss_bytes;
	uint64_t virtual_bytes;
	uint64_t minor_faults;
	uint64_t major_faults;
	uint32_t thread_count;
	int32_t nice;
	int32_t priority;

	uint32_t uid;	      /**< Effective. By uid_state. */
	const char *terminal; /**< Such as "pts/3". By terminal_state. */
	double started_unix;  /**< By started_state. */

	/* By cpu_rate_state. */
	double cpu_percent;	     /**< Of one core, since the sample before. */
	double cpu_percent_smoothed; /**< With a time constant of 1.5 s. */

	/* By fault_rate_state. */
	double minor_fault_rate;
	double major_fault_rate;

	/* By io_state: storage I/O, with that of the children that it has waited for. */
	uint64_t read_bytes;
	uint64_t write_bytes;

	/* By io_rate_state. */
	double read_rate;
	double write_rate;

	/* By syscall_io_state: read(2), write(2) and their kin, cached or not. */
	uint64_t syscall_read_bytes;
	uint64_t syscall_write_bytes;
	uint64_t read_calls;
	uint64_t write_calls;

	/* By syscall_io_rate_state. */
	double syscall_read_rate;
	double syscall_write_rate;
	double read_call_rate;
	double write_call_rate;

	/* By scheduling_state. */
	const char *policy; /**< "other", "fifo", "rr", "batch", "idle", "deadline" or "ext". */
	int32_t last_cpu;

	uint8_t kernel_thread; /**< By stat_state. */

	uint8_t stat_state;
	uint8_t uid_state;
	uint8_t terminal_state;
	uint8_t started_state;
	uint8_t cpu_rate_state;
	uint8_t fault_rate_state;
	uint8_t io_state;
	uint8_t io_rate_state;
	uint8_t syscall_io_state;
	uint8_t syscall_io_rate_state;
	uint8_t scheduling_state;

	/* By sizes_state. They are read together with rss_bytes. */
	uint64_t shared_bytes; /**< The part of rss_bytes that is files or shared memory. */
	uint64_t text_bytes;   /**< Address space of its program's code, without libraries. */
	uint64_t data_bytes;   /**< Address space of its private data and stack. */

	uint8_t sizes_state;
	uint8_t cancelled_write_state;
	uint8_t cancelled_write_rate_state;
	uint8_t children_cpu_rate_state;

	/** The process group in its terminal's foreground, or 0. By terminal_state. */
	int32_t foreground_group;

	/** Dirty pages that it kept from reaching storage. By cancelled_write_state. */
	uint64_t cancelled_write_bytes;
	double cancelled_write_rate; /**< By cancelled_write_rate_state. */

	/* By stat_state: of the children that it has waited for. */
	double children_user_seconds;
	double children_system_seconds;
	uint64_t children_minor_faults;
	uint64_t children_major_faults;

	/* By children_cpu_rate_state. */
	/** Of the children that it reaped since the sample before, less what they had shown. */
	double children_cpu_percent;
	double total_cpu_percent; /**< cpu_percent plus children_cpu_percent. */
};

/** The number of processes. */
size_t isotop_snapshot_process_count(const struct isotop_snapshot *snapshot);

/** One process, or NULL past the last. A collector lists them in the order of their pids. */
const struct isotop_process *isotop_snapshot_process(const struct isotop_snapshot *snapshot,
						     size_t index);

/** The index of the process with that pid, or ISOTOP_NO_PROCESS. */
size_t isotop_snapshot_find_process(const struct isotop_snapshot *snapshot, int32_t pid);

ISOTOP_END_DECLS

#endif
