/* The source `process_detail`: what a page about one process would add. */
#ifndef ISOTOP_PROCESS_DETAIL_H
#define ISOTOP_PROCESS_DETAIL_H

#include <isotop/snapshot.h>

ISOTOP_BEGIN_DECLS

/** Read only on demand. */
#define ISOTOP_SOURCE_PROCESS_DETAIL (UINT64_C(1) << 10)

/** A part of `processes`. */
struct isotop_process_detail {
	struct isotop_reading reading;

	/* By footprint_state: none for zombies and kernel threads. */
	uint64_t peak_rss_bytes;
	uint64_t shared_rss_bytes;
	uint64_t swap_bytes;

	/* By switches_state: the context switches of its main thread. */
	uint64_t voluntary_switches;
	uint64_t involuntary_switches;

	const char *wait_channel; /**< By wait_channel_state: none while it runs. */
	const char *cwd;	  /**< By cwd_state. */
	const char *io_class;	  /**< By io_class_state. "none" means that it follows nice. */
	int32_t io_priority;	  /**< By io_priority_state: none in a class with no levels. */

	/* By ids_state. */
	uint32_t real_uid;
	uint32_t real_gid;
	uint32_t gid; /**< Effective. */

	uint8_t cwd_deleted; /**< By cwd_state. */

	uint8_t footprint_state;
	uint8_t switches_state;
	uint8_t wait_channel_state;
	uint8_t cwd_state;
	uint8_t io_class_state;
	uint8_t io_priority_state;
	uint8_t ids_state;
};

/** The part of the process with that index. Never NULL. */
const struct isotop_process_detail *
isotop_snapshot_process_detail(const struct isotop_snapshot *snapshot, size_t process);

ISOTOP_END_DECLS

#endif
