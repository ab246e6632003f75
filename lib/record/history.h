/*
 * The latest snapshot of a segment, in the form that changes apply to. Every field of every row is
 * a 64-bit number: a text is its place in the segment's list of texts, and a double is its bits.
 * The encoder and the decoder each keep a history, and the two are equal after each snapshot.
 */
#pragma once

#include "record/description.h"
#include "record/format.h"

/* One table or part. The cells of a field are adjacent. */
struct grid {
	uint64_t *cells;
	size_t rows;
};

/* Rows that follow each other, and either are new or come from adjacent rows of the grid before. */
struct run {
	size_t length;
	size_t from_plus_one; /* 0 for new rows. */
};

/* All zero is empty. */
struct history {
	struct grid *grids; /* One for each table of the description. */
	size_t grid_count;
	struct buffer texts;	    /* Each with its NUL. Text 0 is empty, and is not here. */
	struct vector text_offsets; /* Of uint32_t, for the texts from 1 on. */
	struct vector runs;	    /* Of the table that is being worked on. */

	/* The rest is filled by the decoder alone. */
	struct snapshot_head head;
	struct vector names[2];	      /* The uint64_t texts of `sources`, and those of `missing`. */
	uint8_t states[SOURCE_SLOTS]; /* By the source's place in the description. */
};

/* Forget all, for a new segment. */
int history_begin(struct history *history, const struct description *description);
void history_free(struct history *history);

/* Append a text. 0, -ENOMEM, or -E2BIG past a limit. */
int history_add_text(struct history *history, const char *text, size_t length);

/* NULL if there is no such text. */
const char *history_text(const struct history *history, uint64_t number);

/* What the tables of a snapshot have taken of its limits so far. */
struct extent {
	uint64_t rows;
	uint64_t cells;
};

/* Count a table in. False if the snapshot is then past a limit. */
bool extent_add(struct extent *extent, const struct recorded_table *table, uint64_t rows);

/* Cells for so many rows, not yet filled. NULL without memory. */
uint64_t *grid_allocate(const struct recorded_table *table, size_t rows);

static inline uint64_t *grid_field(const struct grid *grid, size_t field)
{
	return grid->cells + field * grid->rows;
}

/* Apply the content of a snapshot's frame. After a failure, the history has to begin again. */
int history_decode(struct history *history, const struct description *description,
		   const struct buffer *content);
