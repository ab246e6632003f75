/* What one scan found: immutable and counted, with a record for each process that it scanned. */
#pragma once

#include "model/identity_set.h"
#include "model/schema.h"

/*
 * One process's part, rows and strings in a single block. A scan that keeps a process shares its
 * record with the result before. A part that names a peer is followed by a twin that names none.
 */
struct record {
	atomic_uint references;
	bool unreadable; /* Some column of its part is. */
	bool resuming;
	uint16_t expansion_offset; /* Of record_expansion(), or 0 if it has no packed rows. */
	int64_t oldest_ns;
	struct span {
		uint32_t offset;
		uint32_t count;
	} spans[];
};

/* A name for `sources` or `missing` that is no source: a mechanism or a gap. */
struct note {
	const char *name;
	bool missing;
};

struct result {
	atomic_uint references;
	enum isotop_state state; /* Known if the scan succeeded, or else the state of every part. */
	struct buffer reason;
	struct buffer fallback;
	struct vector notes;
	int64_t began_ns; /* Also tells one result of a source from another. */
	int64_t latency_ns;
	int64_t oldest_ns;
	size_t row_counts[ISOTOP_MAX_TABLES];
	int64_t base_began_ns[ISOTOP_MAX_TABLES]; /* The result whose rows a part lines up with. */
	struct identity_set *scanned;
	/* By index in the identity set; then one for rows with no process. Counted, or NULL. */
	struct record *records[];
};

/* With no records yet. NULL without memory. */
struct result *result_new(enum isotop_state state, struct identity_set *scanned);
struct result *result_ref(struct result *result);
void result_unref(struct result *result);

/* Both take NULL. */
struct record *record_ref(struct record *record);
void record_unref(struct record *record);

/* The record at an index of its identity set, the unowned one for ISOTOP_NO_PROCESS, or NULL. */
static inline struct record *result_record(const struct result *result, size_t index)
{
	return result
		->records[index == ISOTOP_NO_PROCESS ? identity_set_count(result->scanned) : index];
}

/* Where a record that has packed rows keeps their expansion, which is NULL until they are read. */
static inline _Atomic(char *) *record_expansion(struct record *record)
{
	return (void *)((char *)record + record->expansion_offset);
}

static inline size_t record_count(const struct record *record, const struct isotop_table *table)
{
	return record ? record->spans[table->layout->number].count : 0;
}

/* As it is stored. A packed table has only row 0 here: see model/packed_rows.h. */
static inline void *record_row(const struct record *record, const struct isotop_table *table,
			       size_t index)
{
	return (char *)record + record->spans[table->layout->number].offset +
	       index * table->row_size;
}

/* All its rows of a table, as an array. NULL if there are none, or the table is packed. */
static inline const void *record_rows(const struct record *record, const struct isotop_table *table,
				      size_t *count)
{
	*count = table_is_packed(table) ? 0 : record_count(record, table);
	return *count ? record_row(record, table, 0) : NULL;
}
