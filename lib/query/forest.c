/*
 * Processes in the order of their tree: each before its children, and siblings as they were sorted.
 * A process whose parent is not selected is a root. Nothing recurses, as a chain can be very long.
 */
#include <isotop/process.h>

#include "query/selection.h"

#define NO_ROW SIZE_MAX

/* For each selected row. The members are positions among those rows. */
struct node {
	size_t parent;
	size_t first_child;
	size_t next_sibling;
};

static size_t find_parent(const struct isotop_snapshot *snapshot, size_t index)
{
	const struct isotop_process *child = isotop_snapshot_process(snapshot, index);
	size_t found = isotop_snapshot_find_process(snapshot, child->ppid);
	const struct isotop_process *parent = isotop_snapshot_process(snapshot, found);

	/* A process that started later has only been given the pid that the parent had. */
	return parent && parent->start_ticks <= child->start_ticks ? found : ISOTOP_NO_PROCESS;
}

/* Parents are read at different moments, so they can form a loop, which is cut where it closes. */
static void cut_loops(struct node *nodes, size_t count, size_t *reached_from)
{
	for (size_t start = 0; start < count; start++)
		reached_from[start] = NO_ROW;
	for (size_t start = 0; start < count; start++) {
		size_t row = start;

		for (; row != NO_ROW && reached_from[row] == NO_ROW; row = nodes[row].parent)
			reached_from[row] = start;
		if (row != NO_ROW && reached_from[row] == start)
			nodes[row].parent = NO_ROW;
	}
}

/* Returns the first root. `scratch` has room for every process of the snapshot. */
static size_t link_nodes(const struct isotop_selection *selection, struct node *nodes,
			 size_t *scratch)
{
	const struct selected_row *rows = selection->rows.items;
	size_t count = selection->rows.count;
	size_t first_root = NO_ROW;

	for (size_t i = 0; i < isotop_snapshot_process_count(selection->snapshot); i++)
		scratch[i] = NO_ROW;
	for (size_t row = 0; row < count; row++)
		scratch[rows[row].index] = row;
	for (size_t row = 0; row < count; row++) {
		size_t parent = find_parent(selection->snapshot, rows[row].index);

		nodes[row] = (struct node){ parent == ISOTOP_NO_PROCESS ? NO_ROW : scratch[parent],
					    NO_ROW, NO_ROW };
	}
	cut_loops(nodes, count, scratch);
	for (size_t row = count; row-- > 0;) {
		size_t parent = nodes[row].parent;
		size_t *first = parent == NO_ROW ? &first_root : &nodes[parent].first_child;

		nodes[row].next_sibling = *first;
		*first = row;
	}
	return first_root;
}

int selection_order_as_forest(struct isotop_selection *selection)
{
	size_t count = selection->rows.count;

	if (!count)
		return 0;

	size_t process_count = isotop_snapshot_process_count(selection->snapshot);
	CLEANUP(free_pointer) struct node *nodes = calloc(count, sizeof(*nodes));
	CLEANUP(free_pointer) size_t *scratch = calloc(process_count, sizeof(*scratch));
	CLEANUP(free_pointer) struct selected_row *ordered = calloc(count, sizeof(*ordered));
	struct selected_row *rows = selection->rows.items;

	if (!nodes || !scratch || !ordered)
		return -ENOMEM;
	for (size_t row = link_nodes(selection, nodes, scratch), depth = 0, placed = 0;
	     row != NO_ROW;) {
		ordered[placed++] =
			(struct selected_row){ .index = rows[row].index, .depth = depth };
		if (nodes[row].first_child != NO_ROW) {
			row = nodes[row].first_child;
			depth++;
			continue;
		}
		for (; depth && nodes[row].next_sibling == NO_ROW; depth--)
			row = nodes[row].parent;
		row = nodes[row].next_sibling;
	}
	memcpy(rows, ordered, count * sizeof(*rows));
	return 0;
}
