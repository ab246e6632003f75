/* A line of /proc/diskstats. */
#pragma once

#include "util/base.h"

/* The kernel counts in these, whatever the device's own sectors are. */
#define DISK_SECTOR_BYTES 512

/* In the order of the file. Linux 4.18 added the discards, and 5.5 the flushes. */
enum disk_figure {
	DISK_READS,
	DISK_MERGED_READS,
	DISK_READ_SECTORS,
	DISK_READ_MS,
	DISK_WRITES,
	DISK_MERGED_WRITES,
	DISK_WRITE_SECTORS,
	DISK_WRITE_MS,
	DISK_IN_FLIGHT,
	DISK_BUSY_MS,
	DISK_QUEUE_MS,
	DISK_DISCARDS,
	DISK_MERGED_DISCARDS,
	DISK_DISCARD_SECTORS,
	DISK_DISCARD_MS,
	DISK_FLUSHES,
	DISK_FIGURE_COUNT
};

struct disk_line {
	uint64_t device;
	const char *name; /* In the text, with no NUL after it. */
	size_t name_length;
	uint64_t figures[DISK_FIGURE_COUNT];
	size_t figure_count; /* With 4, the line has only the operations and the sectors. */
};

/* False if the line is malformed. */
bool disk_line_parse(const char *text, struct disk_line *line);
