/* What a query needs to have read, and what it can do without. */
#pragma once

#include <isotop/snapshot.h>

#include "query/query.h"

/* Whether it asks how sampling fares, which must then be as it would for any collector. */
bool query_shows_health(const struct isotop_query *query);

/* For a single snapshot: set options so that sources do not read what the query leaves out. */
int query_narrow_options(const struct isotop_query *query, struct isotop_options *options);

/* Whether it uses a rate of `processes` or a stream, and so surely needs time to pass. */
bool query_needs_interval(const struct isotop_query *query);

/* Whether a rate that it uses is pending in this snapshot. */
bool query_awaits_rates(const struct isotop_query *query, const struct isotop_snapshot *snapshot);

/*
 * List the pids of the processes that it may pick, whatever the columns of `sources` come to be.
 * The list stays empty unless it uses memory detail, shows no other table, and picks only some.
 */
int query_list_picked(const struct isotop_query *query, const struct isotop_snapshot *snapshot,
		      uint64_t sources, struct buffer *pids);
