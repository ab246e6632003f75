/* The table `system`: one row about the whole machine. */
#ifndef ISOTOP_SYSTEM_H
#define ISOTOP_SYSTEM_H

#include <isotop/snapshot.h>

ISOTOP_BEGIN_DECLS

/** The machine. */
struct isotop_system {
	struct isotop_reading reading;

	/* By memory_state, and each by a state of its own name. */
	uint64_t memory_total_bytes;
	uint64_t memory_free_bytes;

	uint64_t memory_available_bytes; /**< By memory_available_state. */

	/* By memory_caches_state, and each by a state of its own name. */
	uint64_t memory_buffers_bytes;
	uint64_t memory_cached_bytes;
	uint64_t memory_shared_bytes;
	uint64_t memory_reclaimable_bytes;

	/* By swap_state, and each by a state of its own name. */
	uint64_t swap_total_bytes;
	uint64_t swap_free_bytes;

	/* By load_state. */
	double load_1;
	double load_5;
	double load_15;
	uint64_t task_count; /**< Threads on the machine, in view or not. */

	/* By tasks_state. */
	uint64_t tasks_running;
	uint64_t tasks_blocked;

	double uptime_seconds; /**< By uptime_state. */
	double boot_time_unix; /**< By boot_time_state. */

	/* The share of the last 10 s in which some or all tasks waited. Each has its own state. */
	double cpu_pressure_some_percent;
	double cpu_pressure_full_percent; /**< Unsupported: only a cgroup has this. */
	double memory_pressure_some_percent;
	double memory_pressure_full_percent;
	double io_pressure_some_percent;
	double io_pressure_full_percent;

	uint64_t process_count; /**< Processes in this snapshot. */
	uint8_t restricted;	/**< 1 if `hidepid` keeps processes from this user. */

	uint8_t memory_state;
	uint8_t memory_available_state;
	uint8_t memory_caches_state;
	uint8_t swap_state;
	uint8_t load_state;
	uint8_t tasks_state;
	uint8_t uptime_state;
	uint8_t boot_time_state;
	uint8_t cpu_pressure_some_state;
	uint8_t cpu_pressure_full_state;
	uint8_t memory_pressure_some_state;
	uint8_t memory_pressure_full_state;
	uint8_t io_pressure_some_state;
	uint8_t io_pressure_full_state;

	/* Each of these values can be known although the state of its group above is not. */
	uint8_t memory_total_state;
	uint8_t memory_buffers_state;
	uint8_t memory_cached_state;
	uint8_t memory_shared_state;
	uint8_t swap_total_state;
	uint8_t memory_free_state;
	uint8_t memory_reclaimable_state;
	uint8_t swap_free_state;

	uint8_t cpu_rate_state;

	/* By cpu_rate_state. Of one core, as the percentages of the processes are. */
	double cpu_busy_percent;
	double cpu_unattributed_percent; /**< The part that no total_cpu_percent explains. */

	/* Each has a state of its own. */
	uint64_t swap_cached_bytes;
	uint64_t zswap_bytes;
	uint64_t zswapped_bytes;
	uint64_t memory_active_bytes;
	uint64_t memory_inactive_bytes;
	uint64_t memory_dirty_bytes;
	uint64_t memory_writeback_bytes;
	uint64_t memory_slab_bytes;
	uint64_t memory_committed_bytes;
	uint64_t memory_commit_limit_bytes;

	/* By huge_pages_state: the pool of pages of the default size. */
	uint64_t huge_pages_total_bytes;
	uint64_t huge_pages_free_bytes;
	uint64_t huge_page_bytes;

	/* Since boot, and per second since the sample before. Each has a state of its own. */
	uint64_t context_switches;
	double context_switch_rate;
	uint64_t forks;
	double fork_rate;
	uint64_t interrupts;
	double interrupt_rate;
	uint64_t softirqs;
	double softirq_rate;

	/* Pressure over 60 and 300 s, and since boot. Each three are by one *_history_state. */
	double cpu_pressure_some_60s_percent;
	double cpu_pressure_some_300s_percent;
	double cpu_pressure_some_seconds;
	double memory_pressure_some_60s_percent;
	double memory_pressure_some_300s_percent;
	double memory_pressure_some_seconds;
	double memory_pressure_full_60s_percent;
	double memory_pressure_full_300s_percent;
	double memory_pressure_full_seconds;
	double io_pressure_some_60s_percent;
	double io_pressure_some_300s_percent;
	double io_pressure_some_seconds;
	double io_pressure_full_60s_percent;
	double io_pressure_full_300s_percent;
	double io_pressure_full_seconds;

	uint8_t swap_cached_state;
	uint8_t zswap_state;
	uint8_t zswapped_state;
	uint8_t memory_active_state;
	uint8_t memory_inactive_state;
	uint8_t memory_dirty_state;
	uint8_t memory_writeback_state;
	uint8_t memory_slab_state;
	uint8_t memory_committed_state;
	uint8_t memory_commit_limit_state;
	uint8_t huge_pages_state;
	uint8_t context_switches_state;
	uint8_t context_switch_rate_state;
	uint8_t forks_state;
	uint8_t fork_rate_state;
	uint8_t interrupts_state;
	uint8_t interrupt_rate_state;
	uint8_t softirqs_state;
	uint8_t softirq_rate_state;
	uint8_t cpu_some_history_state;
	uint8_t memory_some_history_state;
	uint8_t memory_full_history_state;
	uint8_t io_some_history_state;
	uint8_t io_full_history_state;

	uint8_t internal; /**< For the library's own use. */
	uint8_t reserved[7];
};

/** The machine. Never NULL; off in a snapshot from isotop_merge(). */
const struct isotop_system *isotop_snapshot_system(const struct isotop_snapshot *snapshot);

ISOTOP_END_DECLS

#endif
