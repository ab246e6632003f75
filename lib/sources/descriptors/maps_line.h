/* A line of /proc/PID/maps. Nothing here does I/O. */
#pragma once

#include "util/base.h"

struct maps_line {
	uint64_t start;
	uint64_t end;
	uint64_t device; /* Of the superblock. On btrfs and overlays, stat(2) can give another. */
	uint64_t inode;
	const char
		*path; /* In the line, with no NUL after it. A newline in it is written "\012". */
	size_t path_length;
	bool readable;
	bool writable;
	bool executable;
	bool shared;
};

/* False if the line is malformed. */
bool maps_line_parse(const char *text, struct maps_line *line);
