/* A query's life, and the sources that it needs. */
#include "query/query.h"

#include "background/demand.h"
#include "util/names.h"

int isotop_query_new(const struct isotop_schema *schema, struct isotop_query **out)
{
	struct isotop_query *query = malloc(sizeof(*query));

	if (!query)
		return -ENOMEM;
	*query = (struct isotop_query){
		.schema = schema_ref((struct isotop_schema *)schema),
		.tables = VECTOR(const struct isotop_table *),
		.columns = VECTOR(const char *),
		.sort_keys = VECTOR(struct sort_key),
		.conditions = VECTOR(struct condition),
		.names = VECTOR(const char *),
		.users = VECTOR(const char *),
	};
	*out = query;
	return 0;
}

void isotop_query_free(struct isotop_query *query)
{
	if (!query)
		return;
	vector_free(&query->tables);
	vector_free(&query->columns);
	vector_free(&query->sort_keys);
	vector_free(&query->conditions);
	vector_free(&query->names);
	vector_free(&query->users);
	buffer_free(&query->error);
	arena_free(&query->arena);
	schema_unref(query->schema);
	free(query);
}

const char *isotop_query_error(const struct isotop_query *query)
{
	return buffer_text(&query->error);
}

const struct isotop_table *isotop_query_table(const struct isotop_query *query, size_t index)
{
	if (index >= query->tables.count)
		return NULL;
	return *(const struct isotop_table **)vector_at(&query->tables, index);
}

bool isotop_query_sorts_by(const struct isotop_query *query, const char *column)
{
	for (size_t i = 0; i < query->sort_keys.count; i++) {
		if (strcmp(((struct sort_key *)vector_at(&query->sort_keys, i))->column, column) ==
		    0)
			return true;
	}
	return false;
}

bool query_is_about(const struct isotop_query *query, const struct isotop_table *table)
{
	if (!query)
		return false;
	for (size_t i = 0; i < query->tables.count; i++) {
		if (strcmp(isotop_query_table(query, i)->name, table->name) == 0)
			return true;
	}
	return !query->tables.count && strcmp(table->name, "processes") == 0;
}

bool query_wants(const struct isotop_query *query, const struct isotop_table *table)
{
	return !query || !query->tables.count || (table->flags & ISOTOP_TABLE_META) ||
	       query_is_about(query, table);
}

bool query_groups(const struct isotop_query *query, const struct isotop_table *table)
{
	return query && query->grouped && strcmp(query->grouped->name, table->name) == 0;
}

bool query_has_column(const struct isotop_query *query, const char *name)
{
	for (size_t i = 0; i < query->columns.count; i++) {
		if (strcmp(text_at(&query->columns, i), name) == 0)
			return true;
	}
	return false;
}

uint64_t isotop_query_sources(const struct isotop_query *query)
{
	return query->sources & query->schema->switchable;
}

static bool has_picked_column(const struct isotop_query *query, const struct isotop_table *table)
{
	for (size_t i = 0; i < query->columns.count; i++) {
		if (isotop_table_find_column(table, text_at(&query->columns, i)))
			return true;
	}
	return false;
}

/* The sources with a part in a table that is shown with all its columns, or a row of their own. */
static uint64_t sources_that_add_columns(const struct isotop_query *query)
{
	const struct isotop_table *table;
	const struct isotop_column *column;
	uint64_t sources = 0;

	for (size_t i = 0; (table = isotop_query_table(query, i)); i++) {
		if (strcmp(table->name, "source_status") == 0)
			return UINT64_MAX;
		if (has_picked_column(query, table))
			continue;
		for (size_t j = 0; (column = isotop_table_column(table, j)); j++)
			sources |= column->holder->layout->source->bit;
	}
	return sources;
}

static int add_to_option(struct isotop_options *options, const char *key, uint64_t sources)
{
	CLEANUP(buffer_free) struct buffer list = { 0 };
	const struct isotop_source *source;

	buffer_add(&list, options_text(options, key));
	for (size_t i = 0; (source = isotop_schema_source(options->schema, i)); i++) {
		if (source->bit & sources)
			buffer_format(&list, ",%s", source->name);
	}
	return list.failed ? -ENOMEM : isotop_options_set(options, key, buffer_text(&list));
}

int isotop_query_configure(struct isotop_query *query, struct isotop_options *options)
{
	const struct isotop_schema *schema = options->schema;
	uint64_t demand;
	struct switches switches = demand_switches(options, &demand);
	uint64_t named = isotop_query_sources(query);
	uint64_t refused = isotop_schema_with_needs(schema, named) & switches.without;

	buffer_clear(&query->error);
	if (refused) {
		buffer_format(&query->error,
			      "the source '%s' is switched off, but what is asked for needs it",
			      schema->slots[source_slot(refused)]->name);
		return -EINVAL;
	}

	uint64_t helpful = query->helpful_sources | sources_that_add_columns(query);
	uint64_t kept = demand | named | (switches.defaults & helpful);
	uint64_t unused = switches.defaults & ~isotop_schema_with_needs(schema, kept);
	int error = add_to_option(options, "demand", named);

	return error || !query->tables.count ? error : add_to_option(options, "without", unused);
}

const char *isotop_nearest_name(const char *word, const char *const *names)
{
	CLEANUP(name_search_free) struct name_search search = { word, strlen(word) };

	while (*names && !name_search_offer(&search, *names))
		names++;
	return *names ? *names : search.nearest;
}
