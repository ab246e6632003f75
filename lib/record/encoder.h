/*
 * Turning a snapshot into the changes from the one before. Each row is paired with the earlier row
 * that has its keys, and each field then lists the cells that differ from those of their pairs. A
 * new row is paired with the row above it. A bad pairing costs bytes, and never a value.
 */
#pragma once

#include "record/history.h"
#include "util/map.h"

/* All zero is empty. */
struct encoder {
	struct history history;
	struct map text_numbers; /* By the hash of the text. */
	struct vector *keys;	 /* For each grid, a uint64_t hash of each row's keys. */
	struct buffer body;
	struct buffer places;
	struct buffer differences;
	uint64_t text_bytes; /* In the cells of the present snapshot. */
	int error;
};

/* Forget the snapshots before, so that the next is written in full. */
int encoder_begin(struct encoder *encoder, const struct description *description);

/*
 * Replace `out` with the content of a snapshot's frame. The description must be bound to the
 * snapshot's schema. Returns 0, -ENOMEM or -E2BIG; after a failure, begin again.
 */
int encoder_add(struct encoder *encoder, const struct description *description,
		const struct isotop_snapshot *snapshot, struct buffer *out);

void encoder_free(struct encoder *encoder);
