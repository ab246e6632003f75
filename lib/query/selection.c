/* Making a selection, and reading it. */
#include "query/selection.h"

#include <math.h>

#include "query/computed.h"

struct ordering {
	const struct isotop_selection *selection;
	const struct vector *keys;
};

/* A sort key that has been found among the available columns. */
struct placed_key {
	size_t available;
	bool descending;
};

long double value_number(union isotop_value value, enum isotop_type type)
{
	if (type == ISOTOP_TYPE_DOUBLE)
		return value.real;
	if (type == ISOTOP_TYPE_INT32 || type == ISOTOP_TYPE_INT64)
		return value.integer;
	return value.natural;
}

int cell_compare(const struct cell *a, const struct cell *b, enum isotop_type type)
{
	bool a_unknown = a->state != ISOTOP_STATE_KNOWN;
	bool b_unknown = b->state != ISOTOP_STATE_KNOWN;

	if (a_unknown || b_unknown)
		return a_unknown && b_unknown ? COMPARE(a->state, b->state) : a_unknown - b_unknown;
	if (type == ISOTOP_TYPE_STRING)
		return strcmp(a->value.text, b->value.text);
	return COMPARE(value_number(a->value, type), value_number(b->value, type));
}

struct cell snapshot_cell(const struct isotop_snapshot *snapshot,
			  const struct isotop_column *column, size_t index)
{
	struct cell cell = { 0 };

	if (column_is_computed(column))
		cell = computed_cell(snapshot, column, index);
	else
		cell.state = isotop_snapshot_value(snapshot, column, index, &cell.value);
	/* A host's source can call anything known, but no output has a way to write these. */
	if (cell.state == ISOTOP_STATE_KNOWN && column->type == ISOTOP_TYPE_DOUBLE &&
	    !isfinite(cell.value.real))
		cell.state = ISOTOP_STATE_UNREADABLE;
	return cell;
}

static struct cell cell_of(const struct isotop_selection *selection, const struct selected_row *row,
			   size_t available)
{
	if (row->cells)
		return row->cells[available];
	return snapshot_cell(selection->snapshot, selection_available(selection, available),
			     row->index);
}

static int list_available(struct isotop_selection *selection)
{
	const struct isotop_column *column = members_column();
	struct vector *available = &selection->available;

	if (selection->key && (vector_append(available, &selection->key) < 0 ||
			       vector_append(available, &column) < 0))
		return -ENOMEM;
	for (size_t i = 0; (column = isotop_table_column(selection->table, i)); i++) {
		if (isotop_snapshot_has(selection->snapshot, column->holder) &&
		    (!selection->key || column_adds_up(column)) &&
		    vector_append(available, &column) < 0)
			return -ENOMEM;
	}
	return 0;
}

const struct isotop_column *selection_find_column(const struct isotop_selection *selection,
						  const char *name)
{
	const struct isotop_column *column = isotop_table_find_column(selection->table, name);

	for (size_t i = 0; !column && i < selection->computed_count; i++) {
		if (strcmp(selection->computed[i].name, name) == 0)
			column = &selection->computed[i];
	}
	return column;
}

/* Add the computed columns that the query names. */
static int list_computed(struct isotop_selection *selection, const struct isotop_query *query)
{
	const struct isotop_column *column;

	for (size_t i = 0; (column = computed_column(i)); i++) {
		if (!query_names_column(query, column->name) ||
		    isotop_table_find_column(selection->table, column->name))
			continue;

		struct isotop_column *copy = &selection->computed[selection->computed_count++];

		*copy = *column;
		copy->holder = selection->table;
		if ((!selection->key || column_adds_up(copy)) &&
		    vector_append(&selection->available, &copy) < 0)
			return -ENOMEM;
	}
	return 0;
}

static bool find_available(const struct isotop_selection *selection, const char *name,
			   size_t *index)
{
	for (*index = 0; *index < selection->available.count; ++*index) {
		if (strcmp(selection_available(selection, *index)->name, name) == 0)
			return true;
	}
	return false;
}

/* Totals say nothing without the value that they are for. */
static int show_key_first(struct isotop_selection *selection)
{
	if (vector_append(&selection->shown, &(size_t){ 0 }) < 0)
		return -ENOMEM;

	size_t *shown = selection->shown.items;

	memmove(shown + 1, shown, (selection->shown.count - 1) * sizeof(*shown));
	shown[0] = GROUP_KEY;
	return 0;
}

/* A table that has none of the query's columns shows all its own. */
static int list_shown(struct isotop_selection *selection, const struct isotop_query *query)
{
	for (size_t i = 0, index; query && i < query->columns.count; i++) {
		const char *name = text_at(&query->columns, i);
		bool found = find_available(selection, name, &index);

		selection->picked |= found || isotop_table_find_column(selection->table, name);
		if (found && vector_append(&selection->shown, &index) < 0)
			return -ENOMEM;
	}
	if (selection->picked && selection->key && !isotop_query_picks(query, selection->key->name))
		return show_key_first(selection);
	for (size_t i = 0; !selection->picked && i < selection->available.count; i++) {
		if (vector_append(&selection->shown, &i) < 0)
			return -ENOMEM;
	}
	return 0;
}

static int compare_rows(const void *left, const void *right, void *data)
{
	const struct ordering *ordering = data;
	const struct isotop_selection *selection = ordering->selection;
	const struct selected_row *a = left;
	const struct selected_row *b = right;

	for (size_t i = 0; i < ordering->keys->count; i++) {
		const struct placed_key *key = vector_at(ordering->keys, i);
		struct cell x = cell_of(selection, a, key->available);
		struct cell y = cell_of(selection, b, key->available);
		int order =
			cell_compare(&x, &y, selection_available(selection, key->available)->type);

		if (order)
			return key->descending && x.state == y.state ? -order : order;
	}
	return COMPARE(a->index, b->index);
}

static int sort_and_cut(struct isotop_selection *selection, const struct isotop_query *query)
{
	static const struct sort_key busiest[] = { { "total_cpu_percent", true },
						   { "cpu_percent", true },
						   { "rss_bytes", true },
						   { "rate", true },
						   { "members", true } };
	CLEANUP(vector_free) struct vector keys = VECTOR(struct placed_key);
	const struct sort_key *wanted = query->sort_keys.items;
	size_t count = query->sort_keys.count;

	if (!count && query->top) {
		wanted = busiest;
		count = COUNT_OF(busiest);
	}
	for (size_t i = 0; i < count; i++) {
		struct placed_key key = { .descending = wanted[i].descending };

		if (find_available(selection, wanted[i].column, &key.available) &&
		    vector_append(&keys, &key) < 0)
			return -ENOMEM;
	}
	if (keys.count && selection->rows.count)
		qsort_r(selection->rows.items, selection->rows.count, selection->rows.item_size,
			compare_rows, &(struct ordering){ selection, &keys });
	if (query->top)
		selection->rows.count = LEAST(selection->rows.count, query->top);
	return 0;
}

static int fill(struct isotop_selection *selection, const struct isotop_query *query)
{
	bool is_subject = query_is_about(query, selection->table);

	if (query_groups(query, selection->table))
		selection->key = isotop_table_find_column(selection->table, query->group_by);

	bool is_processes = is_subject && strcmp(selection->table->name, "processes") == 0;
	int error = list_available(selection);

	if (!error && is_processes)
		error = list_computed(selection, query);
	if (!error)
		error = list_shown(selection, is_subject ? query : NULL);
	if (!error)
		error = selection_filter(selection, query);
	if (!error && selection->key)
		error = selection_group(selection);
	if (!error && is_subject)
		error = sort_and_cut(selection, query);
	if (!error && is_processes && query->forest)
		error = selection_order_as_forest(selection);
	return error;
}

int isotop_snapshot_select(const struct isotop_snapshot *snapshot, const struct isotop_query *query,
			   const char *table, struct isotop_selection **out)
{
	const struct isotop_table *found =
		isotop_schema_find_table(isotop_snapshot_schema(snapshot), table);

	if (!found)
		return -ENOENT;

	struct isotop_selection *selection = malloc(sizeof(*selection));

	if (!selection)
		return -ENOMEM;
	*selection = (struct isotop_selection){
		.snapshot = isotop_snapshot_ref((struct isotop_snapshot *)snapshot),
		.table = found,
		.available = VECTOR(const struct isotop_column *),
		.shown = VECTOR(size_t),
		.rows = VECTOR(struct selected_row),
	};

	int error = fill(selection, query);

	if (error)
		isotop_selection_free(selection);
	else
		*out = selection;
	return error;
}

void isotop_selection_free(struct isotop_selection *selection)
{
	if (!selection)
		return;
	vector_free(&selection->available);
	vector_free(&selection->shown);
	vector_free(&selection->rows);
	arena_free(&selection->arena);
	isotop_snapshot_unref(selection->snapshot);
	free(selection);
}

bool isotop_selection_is_grouped(const struct isotop_selection *selection)
{
	return selection->key != NULL;
}

const struct isotop_column *isotop_selection_column(const struct isotop_selection *selection,
						    size_t column)
{
	if (column >= selection->shown.count)
		return NULL;
	return selection_available(selection, *(size_t *)vector_at(&selection->shown, column));
}

size_t isotop_selection_row_count(const struct isotop_selection *selection)
{
	return selection->rows.count;
}

size_t isotop_selection_row_index(const struct isotop_selection *selection, size_t row)
{
	if (row >= selection->rows.count)
		return SIZE_MAX;
	return ((const struct selected_row *)vector_at(&selection->rows, row))->index;
}

size_t isotop_selection_depth(const struct isotop_selection *selection, size_t row)
{
	if (row >= selection->rows.count)
		return 0;
	return ((const struct selected_row *)vector_at(&selection->rows, row))->depth;
}

struct cell selection_cell(const struct isotop_selection *selection, size_t row, size_t column)
{
	if (row >= selection->rows.count || column >= selection->shown.count)
		return (struct cell){ .value.text = "" };
	return cell_of(selection, vector_at(&selection->rows, row),
		       *(size_t *)vector_at(&selection->shown, column));
}

int selection_read_row(const struct isotop_selection *selection, size_t row, struct vector *cells)
{
	if (vector_reserve(cells, selection->shown.count) < 0)
		return -ENOMEM;
	cells->count = selection->shown.count;
	for (size_t i = 0; i < cells->count; i++)
		*(struct cell *)vector_at(cells, i) = selection_cell(selection, row, i);
	return 0;
}

bool selection_opens_state(const struct isotop_selection *selection, const struct cell *cells,
			   size_t column)
{
	const char *name = isotop_selection_column(selection, column)->state;

	if (cells[column].state == ISOTOP_STATE_KNOWN || cells[column].state == ISOTOP_STATE_OFF)
		return false;
	for (size_t i = column; i-- > 0;) {
		if (cells[i].state != ISOTOP_STATE_KNOWN && cells[i].state != ISOTOP_STATE_OFF &&
		    strcmp(isotop_selection_column(selection, i)->state, name) == 0)
			return false;
	}
	return true;
}

enum isotop_state isotop_selection_value(const struct isotop_selection *selection, size_t row,
					 size_t column, union isotop_value *out)
{
	struct cell cell = selection_cell(selection, row, column);

	*out = cell.value;
	return cell.state;
}

size_t isotop_selection_unknown_members(const struct isotop_selection *selection, size_t row,
					size_t column)
{
	return selection_cell(selection, row, column).unknown_members;
}
