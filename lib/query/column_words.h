/* From a word that someone typed to a column of a query's tables. */
#pragma once

#include "query/query.h"

/* The tables that the query's keys apply to; NULL past the last. */
const struct isotop_table *query_subject(const struct isotop_query *query, size_t index);

/*
 * Find a column and demand its source, or else explain in the query's error and return NULL.
 * `shown` asks for what is left after grouping, and otherwise for what the rows have before it.
 */
const struct isotop_column *query_use_column(struct isotop_query *query, const char *word,
					     size_t length, bool shown);
