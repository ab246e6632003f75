/* Reading what people ask of a query. */
#include <isotop/commands.h>

#include "os/file.h"
#include "query/column_words.h"
#include "query/holding.h"
#include "query/query.h"
#include "util/names.h"
#include "util/text.h"

#define BLANKS " \t\r\n"

static int PRINTF_LIKE(2, 3) reject(struct isotop_query *query, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	buffer_vformat(&query->error, format, arguments);
	va_end(arguments);
	return -EINVAL;
}

static const char *trimmed(struct isotop_query *query, const char *text, size_t length)
{
	for (; length && strchr(BLANKS, *text); length--)
		text++;
	while (length && strchr(BLANKS, text[length - 1]))
		length--;
	return arena_string(&query->arena, text, length);
}

static int add_table(struct isotop_query *query, const char *word, size_t length)
{
	CLEANUP(name_search_free) struct name_search search = { word, length };
	const struct isotop_table *table;

	if (query->narrowed || query->grouped)
		return reject(query, "tables must be set before the keys that apply to them");
	for (size_t i = 0; (table = isotop_schema_table(query->schema, i)); i++) {
		if (!name_search_offer(&search, table->name))
			continue;
		if (query->tables.count && query_is_about(query, table))
			return 0;
		query->sources |= table->layout->source->bit;
		return vector_append(&query->tables, &table);
	}
	name_search_explain(&search, "table", &query->error);
	return -EINVAL;
}

static int set_group_by(struct isotop_query *query, const char *word, size_t length)
{
	if (query->grouped)
		return reject(query, "cannot group by '%.*s' as well as by '%s'", (int)length, word,
			      query->group_by);
	if (query->narrowed)
		return reject(query, "group_by must be set before the keys that apply to groups");

	const struct isotop_column *column = query_use_column(query, word, length, false);

	if (!column)
		return -EINVAL;
	if (column_adds_up(column) || column->type == ISOTOP_TYPE_DOUBLE)
		return reject(query, "cannot group by '%s', which is a measurement", column->name);

	const struct isotop_table *holder = column->holder;

	query->grouped = table_base(holder);
	query->group_by = column->name;
	if ((query->grouped->flags & (ISOTOP_TABLE_META | ISOTOP_TABLE_SINGLE)) ||
	    isotop_table_find_column(query->grouped, members_column()->name))
		return reject(query, "the table '%s' cannot be grouped", query->grouped->name);
	return 0;
}

static int add_column(struct isotop_query *query, const char *word, size_t length)
{
	const struct isotop_column *column = query_use_column(query, word, length, true);
	const struct isotop_table *first = query_subject(query, 0);

	if (!column)
		return -EINVAL;
	if (!query->tables.count && vector_append(&query->tables, &first) < 0)
		return -ENOMEM;
	return isotop_query_picks(query, column->name) ?
		       0 :
		       vector_append(&query->columns, &column->name);
}

static int add_sort_key(struct isotop_query *query, const char *word, size_t length)
{
	const char *colon = memchr(word, ':', length);
	size_t name_length = colon ? (size_t)(colon - word) : length;
	/* A sign in front, as ps takes it. */
	bool has_sign = *word == '-' || *word == '+';
	const struct isotop_column *column =
		query_use_column(query, word + has_sign, name_length - has_sign, true);

	if (!column)
		return -EINVAL;

	struct sort_key key = { column->name,
				has_sign ? *word == '-' : column_adds_up(column) || *column->unit };

	if (colon) {
		key.descending = name_spells(colon, length - name_length, "", ":desc");
		if (!key.descending && !name_spells(colon, length - name_length, "", ":asc"))
			return reject(query, "the order in '%.*s' is neither asc nor desc",
				      (int)length, word);
	}
	return vector_append(&query->sort_keys, &key);
}

static int set_top(struct isotop_query *query, const char *word, size_t length)
{
	const char *end = word;
	uint64_t top;

	if (!text_unsigned(&end, &top) || end != word + length || top == 0)
		return reject(query, "top: '%s' is not a whole number from 1 up", word);
	query->top = LEAST(top, SIZE_MAX);
	return 0;
}

static bool parse_truth(const char *text, long double *number)
{
	static const char *const words[] = { "0", "1", "false", "true", "no", "yes" };

	for (size_t i = 0; i < COUNT_OF(words); i++) {
		if (name_matches(words[i], text)) {
			*number = i % 2;
			return true;
		}
	}
	return false;
}

/* A number, with K, M, G or T (or KB, KiB, ...) after it for a power of 1024. */
static bool parse_amount(const char *text, long double *number)
{
	static const char *const prefixes[] = { "k", "m", "g", "t" };
	bool negative = text_skip(&text, "-");
	const char *end = text;
	uint64_t whole;
	double real;

	if (text_unsigned(&end, &whole) && *end != '.') {
		*number = whole;
	} else if (end = text, text_decimal(&end, &real)) {
		*number = real;
	} else {
		return false;
	}
	if (negative)
		*number = -*number;
	end += strspn(end, BLANKS);
	for (size_t i = 0; *end && i < COUNT_OF(prefixes); i++) {
		*number *= 1024;
		if (name_matches(prefixes[i], end) ||
		    (name_spells(end, 1, "", prefixes[i]) &&
		     (name_matches("b", end + 1) || name_matches("ib", end + 1))))
			return true;
	}
	return !*end;
}

static int add_condition(struct isotop_query *query, const char *word, size_t length)
{
	static const struct {
		const char *sign;
		unsigned outcomes;
	} signs[] = { { "!=", BELOW | ABOVE }, { "<=", BELOW | EQUAL }, { ">=", ABOVE | EQUAL },
		      { "==", EQUAL },	       { "=", EQUAL },		{ "<", BELOW },
		      { ">", ABOVE } };
	size_t name_length = strcspn(word, BLANKS "!<=>");
	const char *rest = word + name_length;
	size_t i = 0;

	while (i < COUNT_OF(signs) && !text_skip(&rest, signs[i].sign))
		i++;
	if (i == COUNT_OF(signs))
		return reject(query, "'%s' is not a condition such as local_port=80 or rss>1G",
			      word);

	const struct isotop_column *column = query_use_column(query, word, name_length, false);

	if (!column)
		return -EINVAL;

	struct condition condition = { column->name, signs[i].outcomes,
				       trimmed(query, rest, strlen(rest)) };

	if (column->type == ISOTOP_TYPE_BOOL) {
		if (!parse_truth(condition.text, &condition.number))
			return reject(query, "%s: '%s' is none of yes, no, true, false, 1 and 0",
				      column->name, condition.text);
	} else if (!parse_amount(condition.text, &condition.number) &&
		   column->type != ISOTOP_TYPE_STRING) {
		return reject(query, "%s: '%s' is not a number", column->name, condition.text);
	}
	return vector_append(&query->conditions, &condition);
}

/* Otherwise the filter would let every row through, and look as if it had worked. */
static int require_processes(struct isotop_query *query)
{
	const struct isotop_table *table;

	for (size_t i = 0; (table = query_subject(query, i)); i++) {
		if (isotop_table_find_column(table, "pid"))
			return 0;
	}
	return reject(query, "the table '%s' is not about processes; 'where' narrows any table",
		      query_subject(query, 0)->name);
}

static int add_names(struct isotop_query *query, const char *word, size_t length)
{
	size_t count = query->names.count;

	for (const char *next = word; *next; next += *next == ',') {
		size_t name_length = strcspn(next, ",");
		const char *name = trimmed(query, next, name_length);

		if (*name && vector_append(&query->names, &name) < 0)
			return -ENOMEM;
		if (strchr(name, '*') || strlen(name) > KERNEL_NAME_BYTES)
			query->helpful_sources |= ISOTOP_SOURCE_COMMANDS;
		next += name_length;
	}
	if (query->names.count == count)
		return reject(query, "name: '%s' names nothing", word);
	return require_processes(query);
}

static int add_user(struct isotop_query *query, const char *word, size_t length)
{
	const char *user = arena_string(&query->arena, word, length);

	if (user[strspn(user, "0123456789")])
		query->sources |= ISOTOP_SOURCE_COMMANDS;
	return vector_append(&query->users, &user) < 0 ? -ENOMEM : require_processes(query);
}

static int add_held_file(struct isotop_query *query, const char *path, size_t length)
{
	struct held_file file;
	int error = held_file_find(path, &query->arena, &file);

	if (error == -ENOMEM)
		return error;
	if (error == -ETIMEDOUT)
		return reject(query,
			      "the file system of '%s' gave no answer in %d s; "
			      "name its mount point, which needs none",
			      path, HOLDING_TIMEOUT_MS / 1000);
	if (error)
		return reject(query, "cannot look up '%s': %s", path, error_text(error));
	query->sources |= ISOTOP_SOURCE_HANDLES;
	return vector_append(&query->held_files, &file) < 0 ? -ENOMEM : require_processes(query);
}

static int set_truth(struct isotop_query *query, const char *key, const char *word, bool *setting)
{
	long double truth;

	if (!parse_truth(word, &truth))
		return reject(query, "%s: '%s' is none of yes, no, true, false, 1 and 0", key,
			      word);
	*setting = truth != 0;
	return 0;
}

static int set_brief(struct isotop_query *query, const char *word, size_t length)
{
	return set_truth(query, "brief", word, &query->brief);
}

static int set_without_self(struct isotop_query *query, const char *word, size_t length)
{
	return set_truth(query, "without_self", word, &query->without_self);
}

static int set_forest(struct isotop_query *query, const char *word, size_t length)
{
	int error = set_truth(query, "forest", word, &query->forest);

	if (error || !query->forest)
		return error;
	if (query->grouped)
		return reject(query, "groups cannot form a forest");
	if (!query_is_about(query, isotop_schema_find_table(query->schema, "processes")))
		return reject(query, "only the table 'processes' forms a forest");
	return 0;
}

static const struct key {
	const char *name;
	int (*set)(struct isotop_query *query, const char *word, size_t length);
	bool is_list;
	bool narrows;
	bool keeps_blanks;
} keys[] = {
	{ "tables", add_table, .is_list = true },
	{ "brief", set_brief },
	{ "group_by", set_group_by, .is_list = true },
	{ "columns", add_column, .is_list = true, .narrows = true },
	{ "sort", add_sort_key, .is_list = true, .narrows = true },
	{ "top", set_top },
	{ "forest", set_forest, .narrows = true },
	{ "where", add_condition, .narrows = true },
	{ "name", add_names },
	{ "user", add_user, .is_list = true },
	{ "holding", add_held_file, .keeps_blanks = true },
	{ "without_self", set_without_self },
};

static int set_key(struct isotop_query *query, const struct key *key, const char *value)
{
	const char *rest = key->keeps_blanks ? value : trimmed(query, value, strlen(value));
	const char *item = rest;
	size_t length = strlen(rest);

	if (key->is_list)
		item = text_list_item(&rest, &length);
	if (!item || !*item)
		return reject(query, "%s: no value was given", key->name);

	int error = key->set(query, item, length);

	while (!error && key->is_list && (item = text_list_item(&rest, &length)))
		error = key->set(query, item, length);
	query->narrowed |= key->narrows;
	return error;
}

/* Lists only grow, so their earlier lengths are all that it takes. */
static void undo(struct isotop_query *query, const struct isotop_query *before)
{
	query->sources = before->sources;
	query->helpful_sources = before->helpful_sources;
	query->narrowed = before->narrowed;
	query->grouped = before->grouped;
	query->group_by = before->group_by;
	query->forest = before->forest;
	query->tables.count = before->tables.count;
	query->columns.count = before->columns.count;
	query->sort_keys.count = before->sort_keys.count;
	query->conditions.count = before->conditions.count;
	query->names.count = before->names.count;
	query->users.count = before->users.count;
	query->held_files.count = before->held_files.count;
}

int isotop_query_set(struct isotop_query *query, const char *key, const char *value)
{
	CLEANUP(name_search_free)
	struct name_search search = { key ? key : "", key ? strlen(key) : 0 };
	const struct isotop_query before = *query;

	buffer_clear(&query->error);
	for (size_t i = 0; i < COUNT_OF(keys); i++) {
		if (!name_search_offer(&search, keys[i].name))
			continue;

		int error = set_key(query, &keys[i], value ? value : "");

		if (query->arena.failed)
			error = -ENOMEM;
		if (error)
			undo(query, &before);
		return error;
	}
	name_search_explain(&search, "key", &query->error);
	return -ENOENT;
}
