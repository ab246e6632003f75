/* A query: which tables, columns and rows of a snapshot to show, in what order, and how grouped. */
#ifndef ISOTOP_QUERY_H
#define ISOTOP_QUERY_H

#include <isotop/collector.h>
#include <isotop/options.h>
#include <isotop/snapshot.h>

ISOTOP_BEGIN_DECLS

/** For one thread at a time while it is set up. After that any number of threads may use it. */
struct isotop_query;

/**
 * Make a query that picks everything. It keeps the schema alive.
 *
 * @param out  Receives the query. Release it with isotop_query_free().
 * @return 0 or -ENOMEM.
 */
int isotop_query_new(const struct isotop_schema *schema, struct isotop_query **out);

/** Release a query. NULL is ignored. */
void isotop_query_free(struct isotop_query *query);

/**
 * Narrow the query. A rejected call changes nothing, and a list that is set again grows.
 *
 * Set `tables` first, then `group_by`, then the others, which apply to those tables or else to
 * `processes`. Tables and columns may have any case and '-' for '_', and a column may go without
 * its ending (`rss`, `cpu`, `container`), which in a query about one table keeps its meaning in
 * later releases. Lists take commas or blanks. The words of ps are taken too: `%cpu`, `%mem`,
 * `cmd`, `comm`, `etime` and others. `processes` has two more columns for a query that names them:
 * `memory_percent` (RSS, of the machine's memory) and `elapsed_seconds`.
 *
 *     tables    Only these tables.
 *     group_by  One row for each value of this column, with `members` and the totals of the columns
 *               that add up. The result is called `groups`, and takes the place of its table.
 *     columns   Only these columns, in this order. Without `tables`, only `processes` is left.
 *               Groups keep their key, which comes first unless it is named.
 *     sort      By these columns: measurements from the largest, all else from the smallest, unless
 *               ":asc" or ":desc" follows. Unknown values come last.
 *     top       Only so many rows. Without `sort`, the busiest.
 *     forest    "yes" to put the rows of `processes` that are left in the order of their tree: each
 *               before its children, and siblings as `sort` has them. See isotop_selection_depth().
 *     where     Only rows that meet a condition like "local_port=80", with = != < <= > or >=.
 *               Text may have '*' in it, and its case counts. An unknown value meets none.
 *               A pattern does not find itself in the command line of the process that took the
 *               snapshot, or of its ancestors.
 *     name      In every table about processes, only those with one of these names. Commas alone
 *               separate them, '*' stands for anything, and the case of A to Z does not count.
 *               A process has two names: `name`, which the kernel cuts, and `program`.
 *     user      Likewise for users, by name or number. A stream's row has a user only while its
 *               process is in the snapshot.
 *     holding   Likewise for those that hold the file at this path, or anything on it if it is a
 *               mount point. Of `handles`, `files`, `locks` and `pipes`, only the rows that hold it
 *               are left. The path is taken as it is, and looked up now: that waits up to 3 s for a
 *               file system that does not answer, and then leaves a thread behind until it does.
 *     without_self  "yes" to leave out the process that took the snapshot, in every table.
 *     brief     "yes" if you show only each table's `default_columns`, and without `tables` only
 *               `processes`. It changes no output, but nothing else need be read.
 *
 * @return 0, -ENOENT for an unknown key, -EINVAL for a bad value, or -ENOMEM.
 */
int isotop_query_set(struct isotop_query *query, const char *key, const char *value);

/** A sentence that names what the last failed call rejected, valid until the next call. */
const char *isotop_query_error(const struct isotop_query *query);

/** The tables that were picked, in their order; NULL past the last, and if all are wanted. */
const struct isotop_table *isotop_query_table(const struct isotop_query *query, size_t index);

/** Whether `columns` names that column. */
bool isotop_query_picks(const struct isotop_query *query, const char *column);

/** Whether the query sorts by the column of that name. */
bool isotop_query_sorts_by(const struct isotop_query *query, const char *column);

/** The sources of the tables and columns that the query names, for a demand. */
uint64_t isotop_query_sources(const struct isotop_query *query);

/**
 * Demand those sources in the options. If the query picks tables, also switch off each default
 * source that adds nothing to them and that nothing else needs.
 *
 * @return 0, -ENOMEM, or -EINVAL if the options switch off a source that the query needs.
 */
int isotop_query_configure(struct isotop_query *query, struct isotop_options *options);

/**
 * Take one complete snapshot for this query, as fast as its answer allows.
 *
 * It is isotop_query_configure() and isotop_collector_settle() on a collector of its own. But the
 * interval is left out unless a rate is used, BPF is loaded only where that pays, and memory detail
 * is read of the processes that the query picks. What the query does not use may be off or absent.
 *
 * @param options  NULL for the defaults. They are not changed.
 * @param out      Receives the snapshot. Release it with isotop_snapshot_unref().
 * @return 0, or an error of those two calls or of isotop_collector_new().
 */
int isotop_query_snapshot(struct isotop_query *query, const struct isotop_options *options,
			  int interval_ms, int timeout_ms, struct isotop_snapshot **out);

/**
 * For a monitor that samples on: have memory detail read of the processes that the query picks in
 * this sample, in place of the largest. Call it after each sample.
 *
 * It does nothing unless the query uses memory detail, shows only `processes`, and picks some by
 * what the default sources read. Then it sets the option `focus`, and if that has changed, waits
 * for a cycle and replaces the snapshot as isotop_collector_rejoin() does.
 *
 * @param timeout_ms  Negative to wait without limit. What is not read by then stays pending.
 * @param snapshot    The collector's last sample. It is released if it is replaced.
 * @return 0, or an error of isotop_collector_settle().
 */
int isotop_query_focus(const struct isotop_query *query, struct isotop_collector *collector,
		       int timeout_ms, struct isotop_snapshot **snapshot);

/** The one of `names`, up to a NULL, that `word` most likely means; NULL if none is near. */
const char *isotop_nearest_name(const char *word, const char *const *names);

ISOTOP_END_DECLS

#endif
