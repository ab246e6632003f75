#include "query/column_words.h"

#include "query/computed.h"
#include "util/names.h"

/* The most other tables that a hint names. */
#define MOST_HINTS 4

static const char *const endings[] = { "", "_percent", "_bytes", "_seconds", "_unix", "_id" };

/* The words of ps. A table's own columns come first, and then the first of these that it has. */
static const char *const ps_words[][2] = {
	{ "%cpu", "cpu_percent" },	 { "pcpu", "cpu_percent" },  { "%mem", "memory_percent" },
	{ "pmem", "memory_percent" },	 { "cmd", "command" },	     { "args", "command" },
	{ "comm", "process_name" },	 { "comm", "name" },	     { "etime", "elapsed_seconds" },
	{ "etimes", "elapsed_seconds" }, { "time", "cpu_seconds" },  { "cputime", "cpu_seconds" },
	{ "lstart", "started_unix" },	 { "vsz", "virtual_bytes" }, { "stat", "state" },
	{ "tty", "terminal" },		 { "ni", "nice" },	     { "nlwp", "thread_count" },
	{ "pgid", "process_group" },	 { "sid", "session" },	     { "psr", "last_cpu" },
	{ "wchan", "wait_channel" },
};

const struct isotop_table *query_subject(const struct isotop_query *query, size_t index)
{
	if (query->tables.count || index)
		return isotop_query_table(query, index);
	return isotop_schema_find_table(query->schema, "processes");
}

/* A search among the columns of the query's tables. */
struct lookup {
	struct isotop_query *query;
	struct name_search search;
	bool shown;
	const struct isotop_column
		*lost; /* The word names this column, which groups do not have. */
};

static bool is_kept(const struct lookup *lookup, const struct isotop_table *table,
		    const struct isotop_column *column)
{
	const struct isotop_query *query = lookup->query;

	return !lookup->shown || table != query->grouped || column_adds_up(column) ||
	       strcmp(column->name, query->group_by) == 0;
}

/* A table's columns, followed for `processes` by the computed ones. */
static const struct isotop_column *next_column(const struct isotop_table *table, size_t *stored,
					       size_t *computed)
{
	const struct isotop_column *column = isotop_table_column(table, *stored);

	*stored += column != NULL;
	return column || strcmp(table->name, "processes") != 0 ? column :
								 computed_column((*computed)++);
}

/* With `offers`, the names go into the search, for its suggestion. That is slow. */
static const struct isotop_column *find_spelt(struct lookup *lookup, const char *word,
					      size_t length, const char *ending, bool offers)
{
	struct isotop_query *query = lookup->query;
	const struct isotop_column *found = NULL;
	const struct isotop_column *column;
	const struct isotop_table *table;

	if (lookup->shown && query->grouped) {
		if (offers)
			name_search_offer(&lookup->search, members_column()->name);
		if (!*ending && name_spells(word, length, "", members_column()->name))
			return members_column();
	}
	for (size_t i = 0; (table = query_subject(query, i)); i++) {
		for (size_t stored = 0, computed = 0;
		     (column = next_column(table, &stored, &computed));) {
			bool kept = is_kept(lookup, table, column);

			if (kept && offers)
				name_search_offer(&lookup->search, column->name);
			if (!name_spells(word, length, ending, column->name))
				continue;
			if (!kept) {
				lookup->lost = column;
				continue;
			}
			if (column->holder)
				query->sources |= column->holder->layout->source->bit;
			found = found ? found : column;
		}
	}
	return found;
}

static const struct isotop_column *find_meant(struct lookup *lookup)
{
	const char *word = lookup->search.word;
	size_t length = lookup->search.length;
	const struct isotop_column *column = NULL;
	/* These short forms are older than their columns in percent, and keep their meaning. */
	bool is_older = name_spells(word, length, "", "gpu") ||
			name_spells(word, length, "", "children_cpu") ||
			name_spells(word, length, "", "memory");

	for (size_t i = 0; !column && i < COUNT_OF(endings); i++) {
		if (!is_older || strcmp(endings[i], "_percent") != 0)
			column = find_spelt(lookup, word, length, endings[i], false);
	}
	if (!column && is_older)
		column = find_spelt(lookup, word, length, "_percent", false);
	for (size_t i = 0; !column && i < COUNT_OF(ps_words); i++) {
		if (name_spells(word, length, "", ps_words[i][0]))
			column = find_spelt(lookup, ps_words[i][1], strlen(ps_words[i][1]), "",
					    false);
	}
	return column;
}

static bool has_spelt(const struct isotop_table *table, const char *word, size_t length)
{
	const struct isotop_column *column;

	for (size_t stored = 0, computed = 0; (column = next_column(table, &stored, &computed));) {
		for (size_t i = 0; i < COUNT_OF(endings); i++) {
			if (name_spells(word, length, endings[i], column->name))
				return true;
		}
		for (size_t i = 0; i < COUNT_OF(ps_words); i++) {
			if (name_spells(word, length, "", ps_words[i][0]) &&
			    strcmp(ps_words[i][1], column->name) == 0 &&
			    strcmp(table->name, "processes") == 0)
				return true;
		}
	}
	return false;
}

/* Whoever names `sockets` and types "port" means its `local_port`, and no other table. */
static bool ends_own_column(const struct isotop_query *query, const char *word, size_t length)
{
	const struct isotop_table *table = isotop_query_table(query, 0);
	const struct isotop_column *column;

	for (size_t i = 0; table && (column = isotop_table_column(table, i)); i++) {
		const char *last = strrchr(column->name, '_');

		if (last && name_spells(word, length, "", last + 1))
			return strcmp(table->name, "processes") != 0;
	}
	return false;
}

/* False if no other table has the column. */
static bool point_to_tables(struct isotop_query *query, const char *word, size_t length)
{
	const struct isotop_table *table;
	size_t count = 0;

	for (size_t i = 0; (table = isotop_schema_table(query->schema, i)); i++) {
		if (query_is_about(query, table) || !has_spelt(table, word, length))
			continue;
		if (count++ == 0)
			buffer_format(&query->error, "'%.*s' is not a column of %s; it is in",
				      (int)length, word, query_subject(query, 0)->name);
		if (count <= MOST_HINTS)
			buffer_format(&query->error, "%s tables=%s", count > 1 ? "," : "",
				      table->name);
	}
	if (count > MOST_HINTS)
		buffer_format(&query->error, " and %zu more", count - MOST_HINTS);
	return count > 0;
}

const struct isotop_column *query_use_column(struct isotop_query *query, const char *word,
					     size_t length, bool shown)
{
	struct lookup lookup = { query, { word, length }, shown };
	const struct isotop_column *column = find_meant(&lookup);

	if (!column)
		find_spelt(&lookup, word, length, "", true);
	if (!column && lookup.lost)
		buffer_format(&query->error,
			      "groups have no '%s': only their key, members, and what adds up",
			      lookup.lost->name);
	else if (!column &&
		 (ends_own_column(query, word, length) || !point_to_tables(query, word, length)))
		name_search_explain(&lookup.search, "column", &query->error);
	name_search_free(&lookup.search);
	return column;
}
