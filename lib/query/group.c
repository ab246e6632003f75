/* Totals over the rows that share a value. */
#include <math.h>

#include "query/selection.h"

const struct isotop_column *members_column(void)
{
	static const struct isotop_column members = {
		.name = "members",
		.unit = "",
		.description = "The rows in the group",
		.state = "groups",
		.type = ISOTOP_TYPE_UINT64,
		.flags = ISOTOP_AMOUNT | ISOTOP_DERIVED,
	};

	return &members;
}

static int compare_keys(const void *left, const void *right, void *data)
{
	const struct isotop_selection *selection = data;
	struct cell a = snapshot_cell(selection->snapshot, selection->key,
				      ((const struct selected_row *)left)->index);
	struct cell b = snapshot_cell(selection->snapshot, selection->key,
				      ((const struct selected_row *)right)->index);

	return cell_compare(&a, &b, selection->key->type);
}

static int compare_keys_then_indexes(const void *left, const void *right, void *data)
{
	const struct selected_row *a = left;
	const struct selected_row *b = right;
	int order = compare_keys(a, b, data);

	return order ? order : COMPARE(a->index, b->index);
}

/* With no member known, the total has the first member's reason; any other outweighs none. */
static struct cell add_up(const struct isotop_snapshot *snapshot,
			  const struct isotop_column *column, const struct selected_row *members,
			  size_t count)
{
	struct cell total = { 0 };
	uint32_t unknown = 0;

	for (size_t i = 0; i < count; i++) {
		const struct isotop_reading *row =
			isotop_snapshot_row(snapshot, column->holder, members[i].index);
		struct cell cell = snapshot_cell(snapshot, column, members[i].index);
		bool known = cell.state == ISOTOP_STATE_KNOWN;

		unknown += !known || row->partial;
		if (total.state != ISOTOP_STATE_KNOWN) {
			if (i == 0 || known || total.state == ISOTOP_STATE_NONE)
				total = cell;
		} else if (known && column->type == ISOTOP_TYPE_DOUBLE) {
			total.value.real += cell.value.real;
		} else if (known) {
			total.value.natural += cell.value.natural; /* Right for signed ones too. */
		}
	}
	if (total.state == ISOTOP_STATE_KNOWN && column->type == ISOTOP_TYPE_DOUBLE &&
	    !isfinite(total.value.real))
		total.state = ISOTOP_STATE_UNREADABLE;
	total.unknown_members = unknown;
	return total;
}

static struct cell *describe_group(struct isotop_selection *selection,
				   const struct selected_row *members, size_t count)
{
	struct cell *cells =
		arena_alloc(&selection->arena, selection->available.count * sizeof(*cells));

	if (!cells)
		return NULL;
	cells[GROUP_KEY] = snapshot_cell(selection->snapshot, selection->key, members->index);
	cells[GROUP_MEMBERS] = (struct cell){ .value.natural = count, .state = ISOTOP_STATE_KNOWN };
	for (size_t i = GROUP_TOTALS; i < selection->available.count; i++)
		cells[i] = add_up(selection->snapshot, selection_available(selection, i), members,
				  count);
	return cells;
}

int selection_group(struct isotop_selection *selection)
{
	struct selected_row *rows = selection->rows.items;
	size_t count = selection->rows.count;
	size_t groups = 0;

	if (count)
		qsort_r(rows, count, sizeof(*rows), compare_keys_then_indexes, selection);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && compare_keys(&rows[first], &rows[end], selection) == 0)
			end++;

		struct cell *cells = describe_group(selection, &rows[first], end - first);

		if (!cells)
			return -ENOMEM;
		rows[groups++] = (struct selected_row){ rows[first].index, cells };
	}
	selection->rows.count = groups;
	return 0;
}
