/* A snapshot from the inside, for lib/model alone. Only its builder changes a snapshot. */
#pragma once

#include <isotop/process.h>

#include "model/process_rows.h"
#include "model/result.h"
#include "model/snapshot.h"

#define NO_MATCH UINT32_MAX

/* Which processes of the snapshot and of one identity set are the same. */
struct join {
	const struct identity_set *scanned;
	uint32_t *scanned_index; /* By process; NO_MATCH if it was not scanned. */
	uint32_t *process_index; /* By index in the identity set; NO_MATCH if it has gone. */
};

/*
 * The rows of a table that pass the join, listed on first access. Threads that race to list them
 * store the same values, so there is no lock for a fork to catch.
 *
 * A packed table has too many rows for an entry each. Its entries are the index of the first row of
 * each process, and then that of the rows with no process.
 */
struct row_index {
	_Atomic uint64_t *entries; /* The process, and below it the row's place in its record. */
	atomic_size_t count_plus_one;
};

/* The rows of a table or part that were given to the builder one by one, and need no join. */
struct plain_table {
	struct vector rows;
	struct vector owners; /* The uint32_t index of each row's process, or NO_MATCH. */
};

/* One source in one snapshot: a result, or plain rows, or neither. */
struct view {
	enum isotop_state state;   /* Unless known, the state of the parts that have no row. */
	struct plain_table *plain; /* ISOTOP_MAX_TABLES of them. */
	struct result *result;
	const struct join *join;
	struct row_index indexes[ISOTOP_MAX_TABLES];
	void *memory; /* Of the indexes. */
};

struct isotop_snapshot {
	atomic_uint references;
	struct isotop_schema *schema;
	struct arena arena;
	struct snapshot_head head;
	struct process_rows *process_rows;
	struct isotop_process *processes; /* In that block. */
	size_t process_count;
	bool sorted;	       /* By pid. */
	struct vector sources; /* Names, with a NULL after the last. */
	struct vector missing;
	struct view *views[SOURCE_SLOTS]; /* NULL where off. */
};
