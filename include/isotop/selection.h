/* A selection: one table of a snapshot as a query leaves it, be that rows or groups of rows. */
#ifndef ISOTOP_SELECTION_H
#define ISOTOP_SELECTION_H

#include <isotop/query.h>
#include <isotop/snapshot.h>

ISOTOP_BEGIN_DECLS

/** Immutable. It keeps its snapshot alive, and does not need its query. */
struct isotop_selection;

/**
 * Filter, group, sort and cut one table.
 *
 * @param query  NULL for the whole table.
 * @param table  Its name in the schema, also where the query groups it.
 * @param out    Receives the selection. Release it with isotop_selection_free().
 * @return 0, -ENOENT if there is no such table, or -ENOMEM.
 */
int isotop_snapshot_select(const struct isotop_snapshot *snapshot, const struct isotop_query *query,
			   const char *table, struct isotop_selection **out);

/** Release a selection. NULL is ignored. */
void isotop_selection_free(struct isotop_selection *selection);

/** Whether its rows are groups. Unless columns were picked, the first two are key and `members`. */
bool isotop_selection_is_grouped(const struct isotop_selection *selection);

/** Its columns, without those of sources that are off; NULL past the last. */
const struct isotop_column *isotop_selection_column(const struct isotop_selection *selection,
						    size_t column);

/** The number of its rows. */
size_t isotop_selection_row_count(const struct isotop_selection *selection);

/** The index in the snapshot of a row, or of a group's first member; SIZE_MAX past the last. */
size_t isotop_selection_row_index(const struct isotop_selection *selection, size_t row);

/** With `forest`, how many ancestors a row has among the rows before it. Otherwise 0. */
size_t isotop_selection_depth(const struct isotop_selection *selection, size_t row);

/**
 * Read one cell. A total adds up the members that are known, and is known if one is. A file or
 * socket that members share counts once. Totals are 64 bits wide, whatever the column's type.
 *
 * @param out  Receives the value, or its poison.
 * @return The value's state; off past the last row or column.
 */
enum isotop_state isotop_selection_value(const struct isotop_selection *selection, size_t row,
					 size_t column, union isotop_value *out);

/** How many members a total lacks, in whole or in part. If any, it is a lower bound. */
size_t isotop_selection_unknown_members(const struct isotop_selection *selection, size_t row,
					size_t column);

ISOTOP_END_DECLS

#endif
