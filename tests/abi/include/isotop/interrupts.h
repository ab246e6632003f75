/* The sources `interrupts`, `softirqs` and `irq_affinity`. */
#ifndef ISOTOP_INTERRUPTS_H
#define ISOTOP_INTERRUPTS_H

#include <isotop/snapshot.h>

ISOTOP_BEGIN_DECLS

/** Read only on demand. */
#define ISOTOP_SOURCE_INTERRUPTS (UINT64_C(1) << 11)
/** Read only on demand. */
#define ISOTOP_SOURCE_SOFTIRQS (UINT64_C(1) << 12)
/** Read only on demand. */
#define ISOTOP_SOURCE_IRQ_AFFINITY (UINT64_C(1) << 13)

/** A row of `interrupts`: one interrupt on one CPU. */
struct isotop_interrupt {
	struct isotop_reading reading;
	const char *name;	 /**< Its number, or a word such as "LOC". */
	const char *chip;	 /**< By chip_state: none unless it has a number. */
	const char *devices;	 /**< Joined by ", ". By devices_state. */
	const char *description; /**< By description_state: none if it has a number. */
	uint64_t count;		 /**< The kernel's 32 bits, extended by the wraps that were seen. */
	double rate;		 /**< By rate_state. */
	int32_t cpu;		 /**< By cpu_state: none for a count of the whole machine. */
	uint8_t cpu_state;
	uint8_t rate_state;
	uint8_t chip_state;
	uint8_t devices_state;
	uint8_t description_state;
	uint8_t reserved[7];
};

/** A row of `softirqs`: one kind of deferred work on one CPU. */
struct isotop_softirq {
	struct isotop_reading reading;
	const char *name; /**< Such as "NET_RX". */
	uint64_t count;	  /**< The kernel's 32 bits, extended by the wraps that were seen. */
	double rate;	  /**< By rate_state. */
	int32_t cpu;	  /**< By cpu_state. */
	uint8_t cpu_state;
	uint8_t rate_state;
	uint8_t reserved[2];
};

/** A row of `irq_affinity`. CPUs are listed as the kernel does it: "0-3,8". */
struct isotop_irq_affinity {
	struct isotop_reading reading;
	const char *name; /**< Its number, as in `interrupts`. */
	const char *cpus; /**< Those that serve it. By cpus_state: none while it is not in use. */
	const char *allowed_cpus; /**< Those that may. */
	uint8_t cpus_state;
	uint8_t reserved[7];
};

/** The number of rows in `interrupts`. */
size_t isotop_snapshot_interrupt_count(const struct isotop_snapshot *snapshot);

/** One of them, in the kernel's order; NULL past the last. */
const struct isotop_interrupt *isotop_snapshot_interrupt(const struct isotop_snapshot *snapshot,
							 size_t index);

/** The number of rows in `softirqs`. */
size_t isotop_snapshot_softirq_count(const struct isotop_snapshot *snapshot);

/** One of them, in the kernel's order; NULL past the last. */
const struct isotop_softirq *isotop_snapshot_softirq(const struct isotop_snapshot *snapshot,
						     size_t index);

/** The number of rows in `irq_affinity`. */
size_t isotop_snapshot_irq_affinity_count(const struct isotop_snapshot *snapshot);

/** One of them, or NULL past the last. */
const struct isotop_irq_affinity *
isotop_snapshot_irq_affinity(const struct isotop_snapshot *snapshot, size_t index);

ISOTOP_END_DECLS

#endif
