/* A selection from the inside. */
#pragma once

#include <isotop/selection.h>

#include "query/query.h"

#define COMPUTED_COLUMNS 2

struct cell {
	union isotop_value value;
	enum isotop_state state;
	uint32_t unknown_members;
};

struct selected_row {
	size_t index;	    /* In the snapshot's table; for a group, of its first member. */
	struct cell *cells; /* Of a group, one for each of `available`; otherwise NULL. */
	size_t depth;	    /* In a forest. */
};

struct isotop_selection {
	struct isotop_snapshot *snapshot;
	const struct isotop_table *table;
	const struct isotop_column *key; /* NULL unless it is grouped. */
	bool picked;			 /* Its columns are those that the query named. */
	bool undecided;			 /* A pending value kept a row out, or out of its group. */
	struct arena arena;
	struct vector available; /* Pointers to the columns that it could show or sort by. */
	struct vector shown;	 /* Indexes of those. */
	struct vector rows;
	struct isotop_column computed[COMPUTED_COLUMNS]; /* Those that the query names. */
	size_t computed_count;
};

/* For a group, `available` starts with these. */
enum { GROUP_KEY, GROUP_MEMBERS, GROUP_TOTALS };

/* Append the rows that pass the query's filters. */
int selection_filter(struct isotop_selection *selection, const struct isotop_query *query);

/* Whether a cell of the row with that index meets a condition. An unknown cell meets none. */
bool cell_meets(const struct isotop_snapshot *snapshot, const struct isotop_column *column,
		size_t index, struct cell cell, const struct condition *condition);

/* Replace the rows with one for each value of the key. */
int selection_group(struct isotop_selection *selection);

/* Put the rows, which are of `processes`, in the order of their tree. */
int selection_order_as_forest(struct isotop_selection *selection);

/* A column of its table, or a computed one; or NULL. */
const struct isotop_column *selection_find_column(const struct isotop_selection *selection,
						  const char *name);

/* By the index of a shown column. */
struct cell selection_cell(const struct isotop_selection *selection, size_t row, size_t column);

/* Whether this is the row's first column to be in its state, which several columns can share. */
bool selection_opens_state(const struct isotop_selection *selection, const struct cell *cells,
			   size_t column);

/* Read a row's shown cells into a vector of struct cell. 0 or -ENOMEM. */
int selection_read_row(const struct isotop_selection *selection, size_t row, struct vector *cells);

struct cell snapshot_cell(const struct isotop_snapshot *snapshot,
			  const struct isotop_column *column, size_t index);

/* Known values first, from the smallest; then the others by their state. */
int cell_compare(const struct cell *a, const struct cell *b, enum isotop_type type);

/* Exact for every type of number. */
long double value_number(union isotop_value value, enum isotop_type type);

static inline const char *selection_name(const struct isotop_selection *selection)
{
	return selection->key ? "groups" : selection->table->name;
}

static inline const struct isotop_column *
selection_available(const struct isotop_selection *selection, size_t index)
{
	return *(const struct isotop_column **)vector_at(&selection->available, index);
}

/* For CLEANUP. */
static inline void selection_release(struct isotop_selection **selection)
{
	isotop_selection_free(*selection);
}
