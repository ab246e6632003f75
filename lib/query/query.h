/* A query from the inside. It holds columns by name, as several tables can have the same one. */
#pragma once

#include <isotop/query.h>

#include "model/schema.h"

/* Where the kernel cuts the name of a process. */
#define KERNEL_NAME_BYTES 15

struct sort_key {
	const char *column;
	bool descending;
};

/* The outcomes of a comparison that meet a condition. */
enum outcome { BELOW = 1 << 0, EQUAL = 1 << 1, ABOVE = 1 << 2 };

struct condition {
	const char *column;
	unsigned outcomes;
	const char *text;
	long double number; /* Wide enough for every uint64_t. */
};

struct isotop_query {
	atomic_uint references; /* A stream of a recording holds one. */
	struct isotop_schema *schema;
	struct arena arena;
	struct buffer error;
	uint64_t sources;
	uint64_t helpful_sources; /* Kept on if they are on by default, but not demanded. */
	bool narrowed;	      /* Something is set that depends on the tables and the grouping. */
	struct vector tables; /* Pointers. */
	const struct isotop_table *grouped;
	const char *group_by;
	struct vector columns; /* Names. */
	struct vector sort_keys;
	struct vector conditions;
	struct vector names; /* Patterns. */
	struct vector users;
	struct vector held_files;
	bool brief;
	bool forest;
	bool without_self;
	size_t top; /* 0 for all. */
};

/* Whether a table is written at all. The query may be NULL. */
bool query_wants(const struct isotop_query *query, const struct isotop_table *table);

/* Whether columns, order and conditions apply to a table. The query may be NULL. */
bool query_is_about(const struct isotop_query *query, const struct isotop_table *table);

bool query_groups(const struct isotop_query *query, const struct isotop_table *table);

/* Whether the query shows the column of that name, sorts by it or has a condition on it. */
bool query_names_column(const struct isotop_query *query, const char *name);

/* The column of a group that counts its rows. */
const struct isotop_column *members_column(void);

/* Whether `name`, `user` or `holding` is set. */
static inline bool query_picks_processes(const struct isotop_query *query)
{
	return query->names.count || query->users.count || query->held_files.count;
}

static inline bool column_adds_up(const struct isotop_column *column)
{
	return column->flags & (ISOTOP_COUNTER | ISOTOP_AMOUNT);
}

static inline const char *text_at(const struct vector *texts, size_t index)
{
	return *(const char **)vector_at(texts, index);
}
