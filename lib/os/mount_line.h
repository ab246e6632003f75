/* A line of mountinfo. Nothing here does I/O. */
#pragma once

#include "util/arena.h"
#include "util/vector.h"

struct mount_line {
	uint64_t id;
	uint64_t parent_id;
	uint64_t device; /* Of the superblock. On btrfs, stat(2) gives another. */
	const char *root;
	const char *point;
	const char *options; /* Of the mount. */
	const char *type;
	const char *source;
	const char *super_options;
};

/* False if the line is malformed. Its strings go into the arena; the caller checks `failed`. */
bool mount_line_parse(const char *text, struct arena *strings, struct mount_line *line);

/* Append the sound lines of a whole mountinfo to a vector of them, in order. 0 or -ENOMEM. */
int mount_lines_parse(const char *text, struct arena *strings, struct vector *lines);
