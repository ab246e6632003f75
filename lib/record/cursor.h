/* A place in one segment, with the snapshot that is there. Errors are those of segment.h. */
#pragma once

#include "record/replay.h"
#include "record/segment.h"

struct cursor {
	struct segment segment;
	struct compression compression;
	struct buffer frame;
	struct buffer content;
	struct description description;
	struct isotop_schema *schema; /* Kept for as long as segments describe themselves alike. */
	struct history history;
	uint32_t decoded; /* How many snapshots of the segment the history has been through. */
};

#define NO_CURSOR ((struct cursor){ .segment.fd = -1 })

/* Go to the start of a segment. */
int cursor_open(struct cursor *cursor, int folder, uint64_t number);

/* Go to the next snapshot. -ERANGE, with no move, if that was taken after `until_unix`. */
int cursor_advance(struct cursor *cursor, double until_unix);

/* The snapshot that the cursor has advanced to. */
int cursor_snapshot(const struct cursor *cursor, const struct narrowing *narrowing,
		    struct isotop_snapshot **out);

void cursor_free(struct cursor *cursor);
