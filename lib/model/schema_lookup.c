/* Reading a schema. */
#include "model/schema.h"
#include "util/names.h"
#include "util/text.h"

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

const struct isotop_source *schema_find_source(const struct isotop_schema *schema, const char *name)
{
	const struct isotop_source *const *source = schema->sources;

	while (*source && strcmp((*source)->name, name) != 0)
		source++;
	return *source;
}

const struct isotop_source *isotop_schema_find_source(const struct isotop_schema *schema,
						      const char *name)
{
	const struct isotop_source *source = name ? schema_find_source(schema, name) : NULL;

	return source && (source->bit & schema->switchable) ? source : NULL;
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

uint64_t schema_with_needs(const struct isotop_schema *schema, uint64_t sources)
{
	for (uint64_t unseen = sources; unseen;) {
		const struct isotop_source *source = schema_source(schema, unseen);

		unseen &= unseen - 1;
		if (source) {
			unseen |= source->needs & ~sources;
			sources |= source->needs;
		}
	}
	return sources;
}

uint64_t isotop_schema_with_needs(const struct isotop_schema *schema, uint64_t sources)
{
	return schema_with_needs(schema, sources) & schema->switchable;
}

int schema_parse_sources(const struct isotop_schema *schema, const char *list, uint64_t *sources,
			 struct buffer *error)
{
	const struct isotop_source *source;
	size_t length;
	int all = 0;

	*sources = 0;
	for (const char *item; (item = text_list_item(&list, &length));) {
		CLEANUP(name_search_free) struct name_search search = { item, length };
		size_t i = 0;

		while ((source = isotop_schema_source(schema, i)) &&
		       !name_search_offer(&search, source->name))
			i++;
		if (source) {
			*sources |= source->bit;
		} else if (name_search_offer(&search, "all")) {
			all = 1;
		} else {
			name_search_explain(&search, "source", error);
			return -EINVAL;
		}
	}
	return all;
}
