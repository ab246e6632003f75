/*
 * What a segment says of itself: its machine, and the sources, tables and columns that it holds.
 * The recorder and the reader both work from the parsed form, which is bound to a schema by name.
 */
#pragma once

#include "model/snapshot.h"

/* The fields of a recorded row: these, then one for each state of its own, then its columns. */
enum { FIELD_READING, FIELD_TIME, FIELD_OWNER, FIELD_STATES };

struct recorded_column {
	struct isotop_column declared;	   /* Without offsets. */
	size_t state_field;		   /* FIELD_READING for the row's own state. */
	const struct isotop_column *bound; /* NULL if the schema has none of that name and type. */
};

struct recorded_table {
	struct isotop_table declared; /* Without columns. */
	struct recorded_column *columns;
	size_t column_count;
	size_t first_column_field;
	size_t field_count;
	const struct isotop_table *bound;
};

struct recorded_source {
	const char *name;
	const char *description;
	uint64_t bit;
	size_t first_table; /* Among the tables of all sources. */
	size_t table_count;
	const struct isotop_source *bound;
};

/* All zero is empty. */
struct description {
	struct buffer bytes; /* The texts below point into these. */
	struct arena arena;
	const char *host;
	const char *boot_id;
	struct recorded_source sources[SOURCE_SLOTS];
	size_t source_count;
	struct recorded_table *tables;
	size_t table_count;
};

/* Describe the sources that are on in a snapshot. 0, -ENOMEM, or -E2BIG past a limit. */
int description_write(const struct isotop_snapshot *snapshot, const char *host, const char *boot_id,
		      struct buffer *out);

/* Replace a description with a parsed copy of these bytes. 0, -ENOMEM or -EBADMSG. */
int description_parse(struct description *description, const struct buffer *bytes);

bool description_equals(const struct description *description, const struct buffer *bytes);

/* Set each `bound`. They are valid for as long as the schema is. */
void description_bind(struct description *description, const struct isotop_schema *schema);

/* The recorded table that is bound to a table or part, or NULL. */
const struct recorded_table *description_find(const struct description *description,
					      const struct isotop_table *table);

void description_free(struct description *description);
