/* The source `life_events`: every fork, exec and exit since the sample before. */
#ifndef ISOTOP_LIFE_EVENTS_H
#define ISOTOP_LIFE_EVENTS_H

#include <isotop/snapshot.h>

ISOTOP_BEGIN_DECLS

/** Read only on demand, and only by a collector. Starts and stops at the next sample. */
#define ISOTOP_SOURCE_LIFE_EVENTS (UINT64_C(1) << 17)

/**
 * One event, which only one snapshot has. Those of a process come in the order they happened.
 *
 * An exit is `reading.partial` if its usage may lack threads that ended unobserved, CPU time that
 * the kernel had yet to count, or network bytes.
 */
struct isotop_life_event {
	struct isotop_reading reading;
	const char *kind; /**< "fork", "exec" or "exit". */
	double time_unix;
	uint64_t start_ticks; /**< With the pid, the same in all events of a process. */
	int32_t pid;
	int32_t ppid;	       /**< By ppid_state. */
	const char *name;      /**< By name_state. A fork has that of the parent. */
	const char *mechanism; /**< "bpf", "proc_connector" or "sample_diff". */

	int32_t exit_code; /**< By exit_code_state: none unless the process called exit. */
	int32_t signal;	   /**< By signal_state: none unless a signal killed it. */

	/* Of an exit, over all threads and without children. */
	double cpu_seconds;	 /**< By cpu_state. */
	uint64_t peak_rss_bytes; /**< By peak_rss_state. */
	uint64_t read_bytes;	 /**< By io_state. */
	uint64_t write_bytes;	 /**< By io_state. */

	/** 1 if the process was gone before start_ticks could be read. */
	uint8_t identity_estimated;

	uint8_t ppid_state;
	uint8_t name_state;
	uint8_t exit_code_state;
	uint8_t signal_state;
	uint8_t cpu_state;
	uint8_t peak_rss_state;
	uint8_t io_state;

	/* Only the mechanism "bpf" knows the rest. */
	const char *command; /**< Of an exec, joined by spaces. By command_state. */
	const char *user;    /**< By user_state. The uid as text if that has no name. */
	const char *cgroup;  /**< By cgroup_state. On cgroup v1, the deepest of its paths. */

	/* Of an exit. By net_state: none unless the source `net_accounting` is on. */
	uint64_t tcp_send_bytes;
	uint64_t tcp_recv_bytes;
	uint64_t udp_send_bytes;
	uint64_t udp_recv_bytes;

	uint32_t uid;		   /**< The effective one. By uid_state. */
	uint8_t command_truncated; /**< 1 if it was cut at 4 KiB. By command_state. */

	uint8_t command_state;
	uint8_t user_state;
	uint8_t cgroup_state;
	uint8_t net_state;
	uint8_t uid_state;
	uint8_t reserved[6];
};

/** A part of `system`. */
struct isotop_life_events_loss {
	struct isotop_reading reading;
	/** Since the demand began: events that overflowed the queue, and the kernel's messages. */
	uint64_t life_events_dropped;
};

/** The number of events. */
size_t isotop_snapshot_life_event_count(const struct isotop_snapshot *snapshot);

/** One event, or NULL past the last. */
const struct isotop_life_event *isotop_snapshot_life_event(const struct isotop_snapshot *snapshot,
							   size_t index);

/** What has been lost. Never NULL. */
const struct isotop_life_events_loss *
isotop_snapshot_life_events_loss(const struct isotop_snapshot *snapshot);

ISOTOP_END_DECLS

#endif
