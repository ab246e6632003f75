/* The table `cpus`: one row for each CPU that is online. */
#ifndef ISOTOP_CPUS_H
#define ISOTOP_CPUS_H

#include <isotop/snapshot.h>

ISOTOP_BEGIN_DECLS

/** One CPU. */
struct isotop_cpu {
	struct isotop_reading reading;

	/* By usage_state: shares of the time since the sample before. */
	double busy_percent; /**< The sum of the next six. */
	double user_percent;
	double nice_percent;
	double system_percent;
	double irq_percent;
	double softirq_percent;
	double steal_percent;
	double iowait_percent;
	double idle_percent;

	/** Seconds that tasks waited, per second. By run_queue_state. */
	double run_queue_wait_rate;
	uint64_t clock_hz;     /**< By cpu_clock_state. */
	const char *core_kind; /**< "performance" or "efficiency". By core_kind_state. */
	uint32_t cpu;	       /**< The kernel's number for it. Numbers can have gaps. */

	uint8_t usage_state;
	uint8_t run_queue_state;
	uint8_t cpu_clock_state;
	uint8_t core_kind_state;

	/* By time_state: since boot. */
	double user_seconds;
	double nice_seconds;
	double system_seconds;
	double irq_seconds;
	double softirq_seconds;
	double steal_seconds;
	double iowait_seconds;
	double idle_seconds;

	/* By guest_time_state: the parts of user_seconds and nice_seconds that ran a guest. */
	double guest_seconds;
	double guest_nice_seconds;

	double guest_percent; /**< Of both kinds. By guest_usage_state. */

	uint8_t time_state;
	uint8_t guest_time_state;
	uint8_t guest_usage_state;
	uint8_t reserved[5];
};

/** The number of CPUs. */
size_t isotop_snapshot_cpu_count(const struct isotop_snapshot *snapshot);

/** One CPU, or NULL past the last. */
const struct isotop_cpu *isotop_snapshot_cpu(const struct isotop_snapshot *snapshot, size_t index);

ISOTOP_END_DECLS

#endif
