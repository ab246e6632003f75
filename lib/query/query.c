/* A query's life. */
#include "query/query.h"

#include "query/holding.h"
#include "util/names.h"

int isotop_query_new(const struct isotop_schema *schema, struct isotop_query **out)
{
	struct isotop_query *query = malloc(sizeof(*query));

	if (!query)
		return -ENOMEM;
	*query = (struct isotop_query){
		.references = 1,
		.schema = schema_ref((struct isotop_schema *)schema),
		.tables = VECTOR(const struct isotop_table *),
		.columns = VECTOR(const char *),
		.sort_keys = VECTOR(struct sort_key),
		.conditions = VECTOR(struct condition),
		.names = VECTOR(const char *),
		.users = VECTOR(const char *),
		.held_files = VECTOR(struct held_file),
	};
	*out = query;
	return 0;
}

void isotop_query_free(struct isotop_query *query)
{
	if (!query || !reference_drop(&query->references))
		return;
	vector_free(&query->tables);
	vector_free(&query->columns);
	vector_free(&query->sort_keys);
	vector_free(&query->conditions);
	vector_free(&query->names);
	vector_free(&query->users);
	vector_free(&query->held_files);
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

bool isotop_query_picks(const struct isotop_query *query, const char *name)
{
	return vector_has_string(&query->columns, name);
}

bool query_names_column(const struct isotop_query *query, const char *name)
{
	for (size_t i = 0; i < query->conditions.count; i++) {
		if (strcmp(((struct condition *)vector_at(&query->conditions, i))->column, name) ==
		    0)
			return true;
	}
	return isotop_query_picks(query, name) || isotop_query_sorts_by(query, name);
}

uint64_t isotop_query_sources(const struct isotop_query *query)
{
	return query->sources & query->schema->switchable;
}

const char *isotop_nearest_name(const char *word, const char *const *names)
{
	CLEANUP(name_search_free) struct name_search search = { word, strlen(word) };

	while (*names && !name_search_offer(&search, *names))
		names++;
	return *names ? *names : search.nearest;
}
