/* The source `disks`: block devices and their I/O. */
#ifndef ISOTOP_DISKS_H
#define ISOTOP_DISKS_H

#include <isotop/snapshot.h>

ISOTOP_BEGIN_DECLS

/** On demand. */
#define ISOTOP_SOURCE_DISKS (UINT64_C(1) << 19)

/** A row of `disks`. To count each request once, leave out those with `partition` or `stacked`. */
struct isotop_disk {
	struct isotop_reading reading;
	const char *name;	 /**< The kernel's: "sda1", "dm-0". */
	const char *mapper_name; /**< Its name in /dev/mapper. By mapper_state. */
	uint64_t device;	 /**< A dev_t. */
	uint64_t base_device;	 /**< The whole disk at the bottom of its stack. By base_state. */
	uint64_t size_bytes;	 /**< By size_state. */

	uint64_t read_bytes;
	uint64_t write_bytes;
	uint64_t read_operations;
	uint64_t write_operations;

	/* By queue_state. */
	uint64_t merged_reads;
	uint64_t merged_writes;
	uint64_t in_flight;
	double read_seconds;
	double write_seconds;
	double busy_seconds;

	/* By discard_state. */
	uint64_t discard_bytes;
	uint64_t discard_operations;

	uint64_t flush_operations; /**< By flush_state. */

	/* By io_rate_state. */
	double read_rate;
	double write_rate;
	double read_operation_rate;
	double write_operation_rate;

	/* By queue_rate_state. */
	double busy_percent;
	double queue_length;

	/* Means over the requests that ended since the cycle before. Each has its own state. */
	double wait_seconds;
	double read_wait_seconds;
	double write_wait_seconds;

	double discard_rate; /**< By discard_rate_state. */
	double flush_rate;   /**< By flush_rate_state. */

	/* By stacking_state. */
	uint8_t partition;
	uint8_t stacked; /**< It lies on other devices or on a file: LVM, RAID, a loop device. */

	uint8_t mapper_state;
	uint8_t base_state;
	uint8_t size_state;
	uint8_t queue_state;
	uint8_t discard_state;
	uint8_t flush_state;
	uint8_t io_rate_state;
	uint8_t queue_rate_state;
	uint8_t wait_state;
	uint8_t read_wait_state;
	uint8_t write_wait_state;
	uint8_t discard_rate_state;
	uint8_t flush_rate_state;
	uint8_t stacking_state;
};

/** The number of block devices. */
size_t isotop_snapshot_disk_count(const struct isotop_snapshot *snapshot);

/** One of them, in the kernel's order; NULL past the last. */
const struct isotop_disk *isotop_snapshot_disk(const struct isotop_snapshot *snapshot,
					       size_t index);

ISOTOP_END_DECLS

#endif
