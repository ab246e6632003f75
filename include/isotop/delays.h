/* The source `delays`: the time that each process has spent waiting. */
#ifndef ISOTOP_DELAYS_H
#define ISOTOP_DELAYS_H

#include <isotop/snapshot.h>

ISOTOP_BEGIN_DECLS

/** Read only on demand. */
#define ISOTOP_SOURCE_DELAYS (UINT64_C(1) << 26)

/**
 * A part of `processes`. The waits of all its threads are added up, so a share can pass 100.
 *
 * Those for I/O and swap are unsupported while the sysctl kernel.task_delayacct is 0.
 */
struct isotop_delays {
	struct isotop_reading reading;
	double cpu_wait_seconds;  /**< By cpu_wait_state. */
	double io_wait_seconds;	  /**< By io_wait_state. */
	double swap_wait_seconds; /**< By swap_wait_state. */
	double cpu_wait_percent;  /**< By cpu_wait_rate_state. */
	double io_wait_percent;	  /**< By io_wait_rate_state. */
	double swap_wait_percent; /**< By swap_wait_rate_state. */
	uint8_t cpu_wait_state;
	uint8_t io_wait_state;
	uint8_t swap_wait_state;
	uint8_t cpu_wait_rate_state;
	uint8_t io_wait_rate_state;
	uint8_t swap_wait_rate_state;
	uint8_t reserved[2];
};

/** The part of the process with that index. Never NULL. */
const struct isotop_delays *isotop_snapshot_delays(const struct isotop_snapshot *snapshot,
						   size_t process);

ISOTOP_END_DECLS

#endif
