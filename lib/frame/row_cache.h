/*
 * The rows of the last samples, to be used again.
 *
 * A snapshot shares its block of rows with the cache. Once the snapshot has been released, the
 * block serves a later sample, and only the rows that differ are written. There are two blocks,
 * as many callers hold one snapshot while they take the next.
 */
#pragma once

#include "frame/process.h"
#include "model/process_rows.h"

/* What a row shows of its process. */
struct row_stamp {
	uint64_t version; /* 0 if it has not been written. */
	int64_t read_ns;
};

struct cached_block {
	struct process_rows *block; /* Or NULL. */
	size_t capacity;
	struct row_stamp *stamps; /* In the block. */
	struct process_text *texts;
};

/* All zero is empty. */
struct row_cache {
	struct cached_block blocks[2]; /* The one used last comes first. */
};

/* A block with room for `count` rows that no snapshot has. NULL without memory. */
struct cached_block *row_cache_take(struct row_cache *cache, size_t count);

/* Leaves it empty. Snapshots keep their blocks. */
void row_cache_free(struct row_cache *cache);
