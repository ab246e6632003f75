/* A snapshot from the inside. It is changed only until it is handed out. */
#pragma once

#include <isotop/health.h>
#include <isotop/process.h>

#include "model/result.h"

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
 */
struct row_index {
	_Atomic uint64_t *entries; /* The process, and below it the row's place in its record. */
	atomic_size_t count_plus_one;
};

/* One source in one snapshot. */
struct view {
	struct result *result; /* NULL while pending. */
	const struct join *join;
	struct row_index indexes[ISOTOP_MAX_TABLES];
	void *memory; /* Of the indexes. */
};

struct isotop_snapshot {
	atomic_uint references;
	struct isotop_schema *schema;
	struct arena arena;
	int64_t time_ns;
	double time_unix;
	uint64_t horizon_ticks; /* Processes that started later do not make it incomplete. */
	struct isotop_process *processes;
	size_t process_count;
	bool sorted; /* By pid. */
	struct isotop_sampler sampler;
	struct vector statuses;
	struct vector sources; /* Names, with a NULL after the last. */
	struct vector missing;
	struct view *views[SOURCE_SLOTS]; /* NULL where off. */
};

/* Its processes have their identities, and are otherwise off. NULL without memory. */
struct isotop_snapshot *snapshot_new(struct isotop_schema *schema,
				     const struct isotop_identity *identities, size_t count);

/* Turn a source on, and join its result, if it has one. `stall` is NULL unless it is stalled. */
int snapshot_attach(struct isotop_snapshot *snapshot, const struct isotop_source *source,
		    struct result *result, const struct result *stall, bool demanded);

/* For typed accessors: isotop_snapshot_row_count() and _row() by source and table number. */
size_t snapshot_count(const struct isotop_snapshot *snapshot, uint64_t source, size_t table);
const void *snapshot_row(const struct isotop_snapshot *snapshot, uint64_t source, size_t table,
			 size_t index);
