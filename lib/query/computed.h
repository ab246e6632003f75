/*
 * Columns of `processes` that no row stores: a query works them out from the row and the machine.
 * They are in a selection only if its query names them.
 */
#pragma once

#include "query/selection.h"

/* NULL past the last. They have no holder, so a selection makes copies that have. */
const struct isotop_column *computed_column(size_t index);

/* Whether the table has a column of that name, stored or computed. */
bool table_offers_column(const struct isotop_table *table, const char *name);

static inline bool column_is_computed(const struct isotop_column *column)
{
	return (column->flags & ISOTOP_DERIVED) && column->type == ISOTOP_TYPE_DOUBLE;
}

struct cell computed_cell(const struct isotop_snapshot *snapshot,
			  const struct isotop_column *column, size_t process);
