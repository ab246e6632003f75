/*
 * Totals over the rows that share a value.
 *
 * Several rows can describe one object, as each holder of a socket has a row for that socket, and
 * several processes can count one object, as each holder of a deleted file counts its size. The
 * schema says where (ISOTOP_OBJECT and `sum_of`), and a total then takes each object once.
 */
#include <math.h>

#include "model/snapshot.h"
#include "query/selection.h"
#include "util/map.h"

/* The values of the columns that name an object. */
struct object {
	uint64_t values[MOST_OBJECT_COLUMNS];
};

/* One total of one group, as it is added up. */
struct tally {
	const struct isotop_snapshot *snapshot;
	struct map objects;   /* Those that have been added. */
	const bool *included; /* From find_included(). */
	bool failed;
};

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

/* False if the row does not say which object it describes, and so stands for itself. */
static bool find_object(const struct isotop_snapshot *snapshot, const struct isotop_table *table,
			size_t index, struct object *object)
{
	const struct isotop_column *const *columns = table->layout->object;
	bool named = false;

	for (size_t i = 0; columns[i]; i++) {
		struct cell cell = snapshot_cell(snapshot, columns[i], index);

		if (cell.state != ISOTOP_STATE_KNOWN && cell.state != ISOTOP_STATE_NONE)
			return false;
		named |= cell.state == ISOTOP_STATE_KNOWN;
		object->values[i] = cell.value.natural;
	}
	/* A socket that nobody holds has no inode, and only one row. */
	return named && (!table->layout->owner ||
			 isotop_snapshot_row_process(snapshot, table, index) != ISOTOP_NO_PROCESS);
}

/* Remember a row's object, and return whether the total lacked that object. */
static bool claim_object(struct tally *tally, const struct isotop_table *table, size_t index)
{
	struct object object = { 0 };

	if (!find_object(tally->snapshot, table, index, &object))
		return true;

	bool *claimed = map_insert(&tally->objects, &object);
	bool is_new = claimed && !*claimed;

	if (claimed)
		*claimed = true;
	tally->failed |= !claimed;
	return is_new;
}

static void add_value(union isotop_value *total, union isotop_value value, enum isotop_type type)
{
	if (type == ISOTOP_TYPE_DOUBLE)
		total->real += value.real;
	else
		total->natural += value.natural; /* Right for signed ones too. */
}

/* What a process adds to a sum: the objects that no member before it holds. */
static union isotop_value sum_new_objects(struct tally *tally, const struct column_sum *sum,
					  size_t process, enum isotop_type type)
{
	const struct isotop_snapshot *snapshot = tally->snapshot;
	union isotop_value total = { 0 };

	for (size_t i = snapshot_first_row_of(snapshot, sum->table, process);
	     isotop_snapshot_row_process(snapshot, sum->table, i) == process; i++) {
		struct cell amount = { .value.natural = 1, .state = ISOTOP_STATE_KNOWN };

		if (sum->condition && snapshot_cell(snapshot, sum->condition, i).value.natural != 1)
			continue;
		if (sum->amount)
			amount = snapshot_cell(snapshot, sum->amount, i);
		if (amount.state == ISOTOP_STATE_KNOWN && claim_object(tally, sum->table, i))
			add_value(&total, amount.value, type);
	}
	return total;
}

/* What a member whose value is known adds to the total. */
static union isotop_value share_of(struct tally *tally, const struct isotop_column *column,
				   size_t index, union isotop_value value)
{
	const struct isotop_table *holder = column->holder;

	if (column_sum(column))
		return sum_new_objects(tally, column_sum(column), index, column->type);
	if (claim_object(tally, table_base(holder), index))
		return value;
	return (union isotop_value){ 0 };
}

/* Mark the members whose figures another member's include, and return the marks; or NULL. */
static bool *find_included(struct isotop_selection *selection, const struct selected_row *members,
			   size_t count)
{
	CLEANUP(map_free) struct map present = MAP(struct object, bool);
	const struct isotop_column *within = selection->table->columns;

	while (within->name && !(within->flags & ISOTOP_WITHIN))
		within++;

	bool *included = within->name ? arena_alloc(&selection->arena, count) : NULL;

	for (size_t i = 0; included && i < count; i++) {
		struct object object = { 0 };

		if (find_object(selection->snapshot, selection->table, members[i].index, &object) &&
		    !map_insert(&present, &object))
			selection->arena.failed = true;
	}
	for (size_t i = 0; included && i < count; i++) {
		struct cell cell = snapshot_cell(selection->snapshot, within, members[i].index);

		included[i] = cell.state == ISOTOP_STATE_KNOWN &&
			      map_find(&present, &(struct object){ { cell.value.natural } });
	}
	return included;
}

/* With no member known, the total has the first member's reason; any other outweighs none. */
static struct cell add_up(struct tally *tally, const struct isotop_column *column,
			  const struct selected_row *members, size_t count)
{
	const struct isotop_snapshot *snapshot = tally->snapshot;
	struct cell total = { 0 };
	uint32_t unknown = 0;

	for (size_t i = 0; i < count; i++) {
		const struct isotop_reading *row =
			isotop_snapshot_row(snapshot, column->holder, members[i].index);
		struct cell cell = snapshot_cell(snapshot, column, members[i].index);
		bool known = cell.state == ISOTOP_STATE_KNOWN;

		if (tally->included && tally->included[i])
			continue;
		unknown += !known || row->partial;
		if (known && count > 1)
			cell.value = share_of(tally, column, members[i].index, cell.value);
		if (total.state != ISOTOP_STATE_KNOWN) {
			if (total.state == ISOTOP_STATE_OFF || known ||
			    total.state == ISOTOP_STATE_NONE)
				total = cell;
		} else if (known) {
			add_value(&total.value, cell.value, column->type);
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
	const bool *included = find_included(selection, members, count);

	if (!cells || selection->arena.failed)
		return NULL;
	cells[GROUP_KEY] = snapshot_cell(selection->snapshot, selection->key, members->index);
	cells[GROUP_MEMBERS] = (struct cell){ .value.natural = count, .state = ISOTOP_STATE_KNOWN };
	selection->undecided |= cells[GROUP_KEY].state == ISOTOP_STATE_PENDING;
	for (size_t i = GROUP_TOTALS; i < selection->available.count; i++) {
		struct tally tally = { selection->snapshot, MAP(struct object, bool), included };

		cells[i] = add_up(&tally, selection_available(selection, i), members, count);
		map_free(&tally.objects);
		if (tally.failed)
			return NULL;
	}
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
