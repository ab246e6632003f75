/* The source `cgroups`: what the cgroups of the sampled processes use, and may use. */
#ifndef ISOTOP_CGROUPS_H
#define ISOTOP_CGROUPS_H

#include <isotop/snapshot.h>

ISOTOP_BEGIN_DECLS

/** On by default. */
#define ISOTOP_SOURCE_CGROUPS (UINT64_C(1) << 5)

/**
 * A row of `cgroups`. Its figures include the cgroups below it, so rows do not add up.
 *
 * A figure is unsupported where its controller does not cover the cgroup. A limit is the tightest
 * among the cgroup and its ancestors in view, and none if there is no limit.
 */
struct isotop_cgroup {
	struct isotop_reading reading;
	const char *path;	/**< As in /proc/PID/cgroup. */
	uint64_t process_count; /**< The sampled processes that are directly in it. */

	uint64_t memory_bytes;	     /**< By memory_state. */
	uint64_t memory_limit_bytes; /**< By memory_limit_state. */
	uint64_t memory_peak_bytes;  /**< By memory_peak_state. */
	uint64_t oom_kills;	     /**< By oom_kills_state. */

	double cpu_seconds;	  /**< By cpu_state. */
	double cpu_percent;	  /**< Of one core. By cpu_rate_state. */
	double cpu_quota_percent; /**< Of one core. By cpu_quota_state. */

	/* By throttling_state. */
	uint64_t quota_periods;
	uint64_t throttled_periods;
	double throttled_seconds;

	double throttled_rate; /**< By throttling_rate_state. */

	/* By io_state. */
	uint64_t read_bytes;
	uint64_t write_bytes;

	/* By io_rate_state. */
	double read_rate;
	double write_rate;

	uint64_t pids;	     /**< Threads count too. By pids_state. */
	uint64_t pids_limit; /**< By pids_limit_state. */

	/* The share of the last 10 s in which some or all tasks waited. Each has its own state. */
	double cpu_pressure_some_percent;
	double cpu_pressure_full_percent;
	double memory_pressure_some_percent;
	double memory_pressure_full_percent;
	double io_pressure_some_percent;
	double io_pressure_full_percent;

	uint8_t memory_state;
	uint8_t memory_limit_state;
	uint8_t memory_peak_state;
	uint8_t oom_kills_state;
	uint8_t cpu_state;
	uint8_t cpu_rate_state;
	uint8_t cpu_quota_state;
	uint8_t throttling_state;
	uint8_t throttling_rate_state;
	uint8_t io_state;
	uint8_t io_rate_state;
	uint8_t pids_state;
	uint8_t pids_limit_state;
	uint8_t cpu_pressure_some_state;
	uint8_t cpu_pressure_full_state;
	uint8_t memory_pressure_some_state;
	uint8_t memory_pressure_full_state;
	uint8_t io_pressure_some_state;
	uint8_t io_pressure_full_state;
	uint8_t unit_state;
	uint8_t container_state;
	uint8_t reserved[3];

	/* What its path says, as for a process in it. */
	const char *unit;	  /**< By unit_state. */
	const char *container_id; /**< By container_state. */
};

/** The number of cgroups. */
size_t isotop_snapshot_cgroup_count(const struct isotop_snapshot *snapshot);

/** One of them, in the order of their paths; NULL past the last. */
const struct isotop_cgroup *isotop_snapshot_cgroup(const struct isotop_snapshot *snapshot,
						   size_t index);

/** The cgroup with that path, such as the `cgroup` of a process; or NULL. */
const struct isotop_cgroup *isotop_snapshot_find_cgroup(const struct isotop_snapshot *snapshot,
							const char *path);

ISOTOP_END_DECLS

#endif
