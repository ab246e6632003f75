/* The source `thread_detail`: what takes further files of each thread. */
#ifndef ISOTOP_THREAD_DETAIL_H
#define ISOTOP_THREAD_DETAIL_H

#include <isotop/snapshot.h>

ISOTOP_BEGIN_DECLS

/** Read only on demand. It turns on `threads`. */
#define ISOTOP_SOURCE_THREAD_DETAIL (UINT64_C(1) << 31)

/** A part of `processes`: the context switches of all its threads. The totals never fall. */
struct isotop_switch_totals {
	struct isotop_reading reading;

	/* By total_switches_state. */
	uint64_t total_voluntary_switches;
	uint64_t total_involuntary_switches;

	/* By total_switch_rate_state. */
	double total_voluntary_switch_rate;
	double total_involuntary_switch_rate;

	uint8_t total_switches_state;
	uint8_t total_switch_rate_state;
	uint8_t reserved[6];
};

/** A part of `threads`. */
struct isotop_thread_detail {
	struct isotop_reading reading;

	/* By io_state, and the rates by io_rate_state. */
	uint64_t read_bytes;
	uint64_t write_bytes;
	double read_rate;
	double write_rate;

	/* By switches_state, and the rates by switch_rate_state. */
	uint64_t voluntary_switches;
	uint64_t involuntary_switches;
	double voluntary_switch_rate;
	double involuntary_switch_rate;

	double cpu_wait_seconds; /**< By cpu_wait_state. */
	double cpu_wait_percent; /**< By cpu_wait_rate_state. */

	const char *wait_channel; /**< By wait_channel_state: none while it runs. */
	const char *io_class;	  /**< By io_class_state. "none" means that it follows nice. */
	int32_t io_priority;	  /**< By io_priority_state: none in a class with no levels. */

	uint8_t io_state;
	uint8_t io_rate_state;
	uint8_t switches_state;
	uint8_t switch_rate_state;
	uint8_t cpu_wait_state;
	uint8_t cpu_wait_rate_state;
	uint8_t wait_channel_state;
	uint8_t io_class_state;
	uint8_t io_priority_state;
	uint8_t reserved[3];
};

/** The part of the process with that index. Never NULL. */
const struct isotop_switch_totals *
isotop_snapshot_switch_totals(const struct isotop_snapshot *snapshot, size_t process);

/** The part of the row of `threads` with that index. Never NULL. */
const struct isotop_thread_detail *
isotop_snapshot_thread_detail(const struct isotop_snapshot *snapshot, size_t thread);

ISOTOP_END_DECLS

#endif
