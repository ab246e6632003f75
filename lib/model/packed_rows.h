/*
 * A table with TABLE_PACKED lists strings: the rows of one process differ only in their last two
 * columns, a position that counts from 0 and a string, and only the last row can be partial. Such
 * rows are many times larger than their text, and few callers read them.
 *
 * So a record stores the last row alone, with its string cell pointing to all the strings, each
 * after the NUL of the one before. The first reader that wants a row expands all the rows of that
 * record, and they stay with the record for later readers and snapshots.
 */
#pragma once

#include "model/result.h"
#include "model/row.h"

/* Goes through a record's packed rows without allocating. All zero is before the first. */
struct packed_cursor {
	const char *next;
	uint32_t position;
};

/* The string cell of such a row. */
static inline const char **packed_cell(const struct isotop_table *table, const void *row)
{
	return row_cell(row, table->layout->strings[0]);
}

/* Write the next row, which must exist, to `row`. */
void packed_rows_next(const struct record *record, const struct isotop_table *table,
		      struct packed_cursor *cursor, void *row);

/* The string of one row. This cannot fail, and expands nothing for the first few rows. */
const char *packed_rows_string(struct record *record, const struct isotop_table *table,
			       size_t index);

/* One row of any table, packed or not. NULL without memory to expand it. */
const void *record_expanded_row(struct record *record, const struct isotop_table *table,
				size_t index);
