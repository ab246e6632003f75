/* The schema from the inside: its own copy of each declaration, and what follows from them. */
#pragma once

#include "model/registry.h"
#include "util/arena.h"
#include "util/buffer.h"
#include "util/vector.h"

#define STATE_COUNT (ISOTOP_STATE_NONE + 1)

#define MOST_KEYS 8
#define MOST_OBJECT_COLUMNS 4

/* What a column's `sum_of` says. */
struct column_sum {
	const struct isotop_table *table;      /* NULL for a column that is no such sum. */
	const struct isotop_column *amount;    /* NULL to count the objects. */
	const struct isotop_column *condition; /* NULL for all of them. */
};

struct isotop_layout {
	const struct isotop_source *source;
	unsigned slot;
	size_t number;			 /* Among the tables of its source. */
	const struct isotop_table *base; /* What a part extends. */
	const struct isotop_column *owner;
	const struct isotop_column *peer;
	const struct isotop_column *keys[MOST_KEYS + 1];	     /* Up to a NULL. */
	const struct isotop_column *object[MOST_OBJECT_COLUMNS + 1]; /* Up to a NULL. */
	struct column_sum *sums; /* One for each of its own columns; NULL if none is a sum. */
	const struct isotop_column **strings; /* Those of that type by offset, up to a NULL. */
	struct vector listed;		      /* Pointers to its visible columns and its parts'. */
	bool omitted;			      /* See schema_omit_table(). */
	const void *blanks[STATE_COUNT];      /* A row of poison in each state. */
};

struct isotop_schema {
	atomic_uint references;
	struct arena arena;
	const struct isotop_source *sources[SOURCE_SLOTS + 1]; /* In order, up to a NULL. */
	const struct isotop_source *slots[SOURCE_SLOTS];
	uint64_t switchable;
	struct vector tables;  /* Pointers to the visible ones. */
	struct vector options; /* Pointers. */
};

/* Build from declarations up to a NULL. For -EINVAL, `error` gets the cause. */
int schema_new(const struct isotop_source *const *sources, struct buffer *error,
	       struct isotop_schema **out);
struct isotop_schema *schema_ref(struct isotop_schema *schema);
void schema_unref(struct isotop_schema *schema);

/* Replace `*schema` with one that has this source too. Returns as schema_new() does. */
int schema_add_source(struct isotop_schema **schema, const struct isotop_source *source,
		      struct buffer *error);

/* Whether a source can be added to those in the schema; if not, `error` gets the cause. */
bool schema_accepts(const struct isotop_schema *schema, const struct isotop_source *source,
		    struct buffer *error);

/* Fill in the keys, object and sums of a copied source's layouts. Returns as schema_new() does. */
int schema_relate(struct isotop_schema *schema, const struct isotop_source *source,
		  struct buffer *error);

/* Unlike isotop_schema_find_source(), this finds the internal sources too. */
const struct isotop_source *schema_find_source(const struct isotop_schema *schema,
					       const char *name);

const struct isotop_option *schema_find_option(const struct isotop_schema *schema,
					       const char *name);

size_t source_table_count(const struct isotop_source *source);

/* The given sources with all that they need, internal ones too. */
uint64_t schema_with_needs(const struct isotop_schema *schema, uint64_t sources);
/* NULL unless the column is a sum over the objects in another table. */
static inline const struct column_sum *column_sum(const struct isotop_column *column)
{
	return column->sum_of ? &column->holder->layout->sums[column - column->holder->columns] :
				NULL;
}

/* By the lowest bit of `sources`. NULL if the schema has no such source. */
static inline const struct isotop_source *schema_source(const struct isotop_schema *schema,
							uint64_t sources)
{
	return schema->slots[source_slot(sources)];
}

/* By the bit of its source, and its number among that source's tables. */
static inline const struct isotop_table *schema_table_of(const struct isotop_schema *schema,
							 uint64_t source, size_t table)
{
	return &schema_source(schema, source)->tables[table];
}

/*
 * A replayed snapshot has a schema of its own, from which what was not recorded is omitted before
 * anything uses it. Such a table or column is off, even if its source is on. A column may share its
 * state with others that were recorded, so it is given a byte that is always zero in place of that.
 */
#define OMITTED_STATE_OFFSET offsetof(struct isotop_reading, reserved)

static inline void schema_omit_table(const struct isotop_table *table)
{
	((struct isotop_layout *)table->layout)->omitted = true;
}

static inline void schema_omit_column(const struct isotop_column *column)
{
	((struct isotop_column *)column)->state_offset = OMITTED_STATE_OFFSET;
}

static inline bool column_is_omitted(const struct isotop_column *column)
{
	return column->state_offset == OMITTED_STATE_OFFSET;
}

/* The table that a part extends, or else the table itself. */
static inline const struct isotop_table *table_base(const struct isotop_table *table)
{
	return table->extends ? table->layout->base : table;
}

static inline bool column_is_key(const struct isotop_column *column)
{
	const struct isotop_column *const *key = column->holder->layout->keys;

	while (*key && *key != column)
		key++;
	return *key != NULL;
}

static inline bool table_is_packed(const struct isotop_table *table)
{
	return (table->flags & TABLE_PACKED) && !(table->layout->source->bit & HOST_SOURCES);
}

static inline bool table_is_process_part(const struct isotop_table *table)
{
	const struct isotop_table *base = table->layout->base;

	return base && base->layout->source->bit == SOURCE_PROCESSES;
}

/* The number of a source's part of `processes` among its tables. It must have such a part. */
static inline size_t source_part_number(const struct isotop_source *source)
{
	size_t number = 0;

	while (!table_is_process_part(&source->tables[number]))
		number++;
	return number;
}

/*
 * Read a list of source names, in any case and with '-' for '_'. Returns 1 if the list says "all",
 * which adds nothing to `*sources`, 0 if not, and -EINVAL with the cause in `error`.
 */
int schema_parse_sources(const struct isotop_schema *schema, const char *list, uint64_t *sources,
			 struct buffer *error);
