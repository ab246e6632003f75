/*
 * The one way to make a snapshot: begin with the identities of its processes, fill in their rows,
 * add each source that is on, and finish.
 *
 * A source comes in one of two forms. The result of a scan is shared with the snapshot and joined
 * on identity, at a cost that does not depend on its rows. Plain rows are copied, and come back
 * exactly as they were given: that is for a snapshot that was joined before, or is made up. A part
 * in a result cannot extend a table of plain rows.
 *
 * Functions that return int return 0 or -ENOMEM, unless they say more.
 */
#pragma once

#include "model/snapshot.h"

struct process_rows;
struct result;

/* All zero is empty. */
struct snapshot_builder {
	struct isotop_snapshot *snapshot; /* What there is so far, to be read. */
	/* If set before the beginning: finished rows of `processes` to share, in pid order. */
	struct process_rows *shared_rows;
	const struct isotop_identity *identities; /* As given at the beginning. */
};

/* A head with the present time, in which no process is too new to count. */
struct snapshot_head snapshot_head_now(void);

int snapshot_builder_begin(struct snapshot_builder *builder, struct isotop_schema *schema,
			   struct snapshot_head head, const struct isotop_identity *identities,
			   size_t count);

/* The rows of `processes`, to be filled in place. Each has its identity, which must stay. */
struct isotop_process *snapshot_builder_processes(struct snapshot_builder *builder);

/*
 * Turn a source on, with the result of a scan, or with NULL while the source is pending. The
 * identities of the beginning must still be there: they are far quicker to go through than rows.
 */
int snapshot_builder_join(struct snapshot_builder *builder, const struct isotop_source *source,
			  struct result *result);

/* Turn a source on, for plain rows. A source of the sampler's health is on from the beginning. */
int snapshot_builder_turn_on(struct snapshot_builder *builder, const struct isotop_source *source,
			     enum isotop_state state);

/*
 * Append a copy of a row and of its strings to a table or part, or for `processes` replace the row
 * at `process`. Values that are not known must hold their poison already.
 *
 * `process` is the index of the process that the row is about, or ISOTOP_NO_PROCESS. A table's rows
 * come in the order of their processes, with those of no process last. A part's rows come in the
 * order of the rows that they extend, and `process` is ignored.
 *
 * Returns -EINVAL for a row that is out of order, or whose source was not turned on.
 */
int snapshot_builder_add_row(struct snapshot_builder *builder, const struct isotop_table *table,
			     size_t process, const void *row);

/* Append a copy of a name to the snapshot's `sources`, or to its `missing`. */
int snapshot_builder_add_name(struct snapshot_builder *builder, const char *name, bool missing);

/* Hand the snapshot over, and leave the builder empty. This cannot fail. */
struct isotop_snapshot *snapshot_builder_finish(struct snapshot_builder *builder);

/* Drop what has not been handed over. For CLEANUP. */
void snapshot_builder_free(struct snapshot_builder *builder);
