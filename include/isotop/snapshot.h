/* A snapshot: a set of tables, and the way to read any of them through the schema. */
#ifndef ISOTOP_SNAPSHOT_H
#define ISOTOP_SNAPSHOT_H

#include <isotop/schema.h>

ISOTOP_BEGIN_DECLS

/**
 * Immutable, readable from any thread, and independent of the collector that took it. Every row and
 * string that it hands out lives until its last reference is released.
 */
struct isotop_snapshot;

/** One cell. The column's type says which member holds it. */
union isotop_value {
	int64_t integer;  /**< INT32 and INT64. */
	uint64_t natural; /**< BOOL, UINT32 and UINT64. */
	double real;	  /**< DOUBLE. */
	const char *text; /**< STRING. */
};

/** Take another reference, and return the snapshot. */
struct isotop_snapshot *isotop_snapshot_ref(struct isotop_snapshot *snapshot);

/** Release a reference. NULL is ignored. */
void isotop_snapshot_unref(struct isotop_snapshot *snapshot);

/** The schema that describes its tables. */
const struct isotop_schema *isotop_snapshot_schema(const struct isotop_snapshot *snapshot);

/** When it was taken, on the clock of isotop_now_ns(). Less a reading's time, this is its age. */
int64_t isotop_snapshot_time_ns(const struct isotop_snapshot *snapshot);

/** When it was taken, in seconds since 1970. */
double isotop_snapshot_time_unix(const struct isotop_snapshot *snapshot);

/**
 * Whether every source has reported, and nothing is pending for the processes that were alive at
 * the collector's first sample, or at its last isotop_collector_settle().
 */
bool isotop_snapshot_is_complete(const struct isotop_snapshot *snapshot);

/** The sources that were demanded and read, and the mechanisms that deliver, up to a NULL. */
const char *const *isotop_snapshot_sources(const struct isotop_snapshot *snapshot);

/** What is on but cannot be read on this machine or by this user, up to a NULL. */
const char *const *isotop_snapshot_missing(const struct isotop_snapshot *snapshot);

/** Whether the source of a table or a part is on. */
bool isotop_snapshot_has(const struct isotop_snapshot *snapshot, const struct isotop_table *table);

/** The number of rows in a table. Before you take 0 to mean none, look at its source's status. */
size_t isotop_snapshot_row_count(const struct isotop_snapshot *snapshot,
				 const struct isotop_table *table);

/**
 * A row of a table, or NULL past the last. Rows about processes come in the order of the processes.
 *
 * For a part, `index` counts the rows of the table that it extends, and the result is never NULL.
 */
const void *isotop_snapshot_row(const struct isotop_snapshot *snapshot,
				const struct isotop_table *table, size_t index);

/** The index of the process that a row is about, or ISOTOP_NO_PROCESS. */
size_t isotop_snapshot_row_process(const struct isotop_snapshot *snapshot,
				   const struct isotop_table *table, size_t index);

/**
 * The rows of a table that are about the process with that index. They are adjacent.
 *
 * @param first  Receives the index of the first.
 * @return Their number.
 */
size_t isotop_snapshot_process_rows(const struct isotop_snapshot *snapshot,
				    const struct isotop_table *table, size_t process,
				    size_t *first);

/**
 * Read one cell of the table that `column` came from.
 *
 * @param out  Receives the value, or its poison.
 * @return The value's state; off past the last row.
 */
enum isotop_state isotop_snapshot_value(const struct isotop_snapshot *snapshot,
					const struct isotop_column *column, size_t index,
					union isotop_value *out);

/**
 * Read a run of one column, for bindings to which each call is costly.
 *
 * @param values  Receives up to `count` values, from row `first` on.
 * @param states  Receives their states.
 * @return How many there were.
 */
size_t isotop_snapshot_column(const struct isotop_snapshot *snapshot,
			      const struct isotop_column *column, size_t first, size_t count,
			      union isotop_value *values, uint8_t *states);

/** The same for isotop_snapshot_row(): `rows` receives up to `count` pointers. */
size_t isotop_snapshot_rows(const struct isotop_snapshot *snapshot,
			    const struct isotop_table *table, size_t first, size_t count,
			    const void **rows);

ISOTOP_END_DECLS

#endif
