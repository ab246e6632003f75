/* The source `totals`: sums over groups of processes, with counters that never fall. */
#ifndef ISOTOP_TOTALS_H
#define ISOTOP_TOTALS_H

#include <isotop/snapshot.h>

ISOTOP_BEGIN_DECLS

/** Read only on demand, and only by a collector. `totals.by` and `totals.group` demand it. */
#define ISOTOP_SOURCE_TOTALS (UINT64_C(1) << 28)

/**
 * A row of `totals`. Its counters start at 0 with the source, and keep what a member has used after
 * that member has gone. It is partial if a member's values are lacking, or if the group of some
 * process is not known yet.
 */
struct isotop_total {
	struct isotop_reading reading;
	/** By group_state, which for processes that lack a value of `totals.by` says why. */
	const char *group;
	uint64_t members; /**< Without zombies. */
	uint64_t rss_bytes;
	uint64_t thread_count;
	uint64_t fd_count;	    /**< By fd_state: off without `open_files`. */
	double fullest_fd_percent;  /**< Of a member's own limit. By fullest_fd_state. */
	double oldest_started_unix; /**< By oldest_state. */

	double cpu_seconds;
	uint64_t minor_faults;
	uint64_t major_faults;

	/* By rate_state. */
	double cpu_percent;
	double minor_fault_rate;
	double major_fault_rate;

	/* By io_state and io_rate_state: storage I/O. */
	uint64_t read_bytes;
	uint64_t write_bytes;
	double read_rate;
	double write_rate;

	/* By net_state and net_rate_state: off without `net_accounting`. */
	uint64_t tcp_send_bytes;
	uint64_t tcp_recv_bytes;
	uint64_t udp_send_bytes;
	uint64_t udp_recv_bytes;
	double tcp_send_rate;
	double tcp_recv_rate;
	double udp_send_rate;
	double udp_recv_rate;

	uint8_t group_state;
	uint8_t fd_state;
	uint8_t fullest_fd_state;
	uint8_t oldest_state;
	uint8_t rate_state;
	uint8_t io_state;
	uint8_t io_rate_state;
	uint8_t net_state;
	uint8_t net_rate_state;
	uint8_t reserved[7];
};

/** The number of groups. */
size_t isotop_snapshot_total_count(const struct isotop_snapshot *snapshot);

/** One group, in the order of their names; NULL past the last. */
const struct isotop_total *isotop_snapshot_total(const struct isotop_snapshot *snapshot,
						 size_t index);

ISOTOP_END_DECLS

#endif
