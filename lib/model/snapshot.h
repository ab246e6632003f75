/* What the library's own code can ask of a snapshot, beyond <isotop/snapshot.h>. */
#pragma once

#include <isotop/health.h>
#include <isotop/process.h>

#include "model/schema.h"

/* What a snapshot says outside its tables. */
struct snapshot_head {
	int64_t time_ns;
	double time_unix;
	uint64_t horizon_ticks; /* Processes that started later do not make it incomplete. */
	int32_t sampler_pid;	/* The process that took it, as `processes` numbers them; or 0. */
	bool needs_no_rates;	/* It answers a query that uses none, so it is complete without. */
};

const struct snapshot_head *snapshot_head(const struct isotop_snapshot *snapshot);

/* Off, pending, known if the source was read, or else why it was not. */
enum isotop_state snapshot_source_state(const struct isotop_snapshot *snapshot, uint64_t source);

/* The result that a source was joined with, or NULL. */
struct result *snapshot_result(const struct isotop_snapshot *snapshot,
			       const struct isotop_source *source);

/* The index of the first row of a table that is about this process or a later one. */
size_t snapshot_first_row_of(const struct isotop_snapshot *snapshot,
			     const struct isotop_table *table, size_t process);

/* The string of a packed table's row. Unlike the row, it takes no memory that could be lacking. */
const char *snapshot_packed_string(const struct isotop_snapshot *snapshot,
				   const struct isotop_table *table, size_t index);

/* For typed accessors: isotop_snapshot_row_count() and _row() by source and table number. */
size_t snapshot_count(const struct isotop_snapshot *snapshot, uint64_t source, size_t table);
const void *snapshot_row(const struct isotop_snapshot *snapshot, uint64_t source, size_t table,
			 size_t index);

/* The row of a table that has just one, or in its absence a row that is off. */
const void *snapshot_row_or_blank(const struct isotop_snapshot *snapshot, uint64_t source,
				  size_t table);

/* isotop_snapshot_is_complete(), whatever rates of the processes themselves are pending. */
bool snapshot_has_all_sources(const struct isotop_snapshot *snapshot);
