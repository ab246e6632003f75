/* Reading a schema. */
#include "model/schema.h"

static const void *pointer_at(const struct vector *pointers, size_t index)
{
	return index < pointers->count ? *(const void **)vector_at(pointers, index) : NULL;
}

/* Tables, columns and options all start with their name. */
static const void *find_named(const struct vector *pointers, const char *name)
{
	const char *const *item;

	for (size_t i = 0; name && (item = pointer_at(pointers, i)); i++) {
		if (strcmp(*item, name) == 0)
			return item;
	}
	return NULL;
}

size_t source_table_count(const struct isotop_source *source)
{
	size_t count = 0;

	while (source->tables && source->tables[count].columns)
		count++;
	return count;
}

const struct isotop_source *isotop_schema_source(const struct isotop_schema *schema, size_t index)
{
	for (const struct isotop_source *const *source = schema->sources; *source; source++) {
		if (((*source)->bit & schema->switchable) && index-- == 0)
			return *source;
	}
	return NULL;
}

const struct isotop_source *isotop_schema_find_source(const struct isotop_schema *schema,
						      const char *name)
{
	for (const struct isotop_source *const *source = schema->sources; name && *source;
	     source++) {
		if (((*source)->bit & schema->switchable) && strcmp((*source)->name, name) == 0)
			return *source;
	}
	return NULL;
}

const struct isotop_option *isotop_schema_option(const struct isotop_schema *schema, size_t index)
{
	return pointer_at(&schema->options, index);
}

const struct isotop_option *schema_find_option(const struct isotop_schema *schema, const char *name)
{
	return find_named(&schema->options, name);
}

const struct isotop_table *isotop_schema_table(const struct isotop_schema *schema, size_t index)
{
	return pointer_at(&schema->tables, index);
}

const struct isotop_table *isotop_schema_find_table(const struct isotop_schema *schema,
						    const char *name)
{
	return find_named(&schema->tables, name);
}

const struct isotop_column *isotop_table_column(const struct isotop_table *table, size_t index)
{
	return pointer_at(&table->layout->listed, index);
}

const struct isotop_column *isotop_table_find_column(const struct isotop_table *table,
						     const char *name)
{
	return find_named(&table->layout->listed, name);
}

const struct isotop_source *isotop_table_source(const struct isotop_table *table)
{
	const struct isotop_source *source = table->layout->source;

	return source->flags & SOURCE_INTERNAL ? NULL : source;
}
