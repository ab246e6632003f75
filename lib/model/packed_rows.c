#include "model/packed_rows.h"

#include "model/row.h"

/* Finding a string further down than this by its NULs would make a loop over them quadratic. */
#define MOST_STRINGS_TO_SKIP 16

void packed_rows_next(const struct record *record, const struct isotop_table *table,
		      struct packed_cursor *cursor, void *row)
{
	const struct isotop_column *position = table->layout->strings[0] - 1;
	struct isotop_reading *reading = memcpy(row, record_row(record, table, 0), table->row_size);
	const char **text = packed_cell(table, row);

	if (cursor->next)
		*text = cursor->next;
	cursor->next = *text + strlen(*text) + 1;
	*(uint32_t *)row_cell(row, position) = cursor->position++;
	if (cursor->position < record_count(record, table))
		reading->partial = false;
}

/* Of threads that race here, one stores its rows. There is no lock for a fork to catch. */
static const char *expand(struct record *record, const struct isotop_table *table)
{
	char *stored = atomic_load_explicit(record_expansion(record), memory_order_acquire);
	size_t count = record_count(record, table);
	char *rows = stored ? NULL : reallocarray(NULL, count, table->row_size);
	struct packed_cursor cursor = { 0 };

	if (!rows)
		return stored;
	for (size_t i = 0; i < count; i++)
		packed_rows_next(record, table, &cursor, rows + i * table->row_size);
	if (atomic_compare_exchange_strong(record_expansion(record), &stored, rows))
		return rows;
	free(rows);
	return stored;
}

const void *record_expanded_row(struct record *record, const struct isotop_table *table,
				size_t index)
{
	if (!table_is_packed(table))
		return record_row(record, table, index);

	const char *rows = expand(record, table);

	return rows ? rows + index * table->row_size : NULL;
}

const char *packed_rows_string(struct record *record, const struct isotop_table *table,
			       size_t index)
{
	const void *row =
		index > MOST_STRINGS_TO_SKIP ? record_expanded_row(record, table, index) : NULL;

	if (row)
		return *packed_cell(table, row);

	const char *text = *packed_cell(table, record_row(record, table, 0));

	while (index--)
		text += strlen(text) + 1;
	return text;
}
