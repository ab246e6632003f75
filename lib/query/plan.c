#include "query/plan.h"

#include <inttypes.h>
#include <isotop/commands.h>
#include <isotop/memory_detail.h>
#include <isotop/open_files.h>
#include <isotop/process.h>
#include <isotop/selection.h>
#include <isotop/totals.h>
#include <stdio.h>

#include "background/demand.h"
#include "query/computed.h"
#include "query/holding.h"
#include "util/names.h"
#include "util/text.h"

/* False if it shows every table. */
static bool query_picks_tables(const struct isotop_query *query)
{
	return query->tables.count || query->brief;
}

bool query_shows_health(const struct isotop_query *query)
{
	const struct isotop_table *table;
	size_t i = 0;

	while ((table = isotop_query_table(query, i)) && !(table->flags & ISOTOP_TABLE_META))
		i++;
	return table || !query_picks_tables(query);
}

static bool has_picked_column(const struct isotop_query *query, const struct isotop_table *table)
{
	for (size_t i = 0; i < query->columns.count; i++) {
		if (table_offers_column(table, text_at(&query->columns, i)))
			return true;
	}
	return false;
}

static bool list_has(const char *list, const char *name)
{
	size_t length;

	for (const char *item; (item = text_list_item(&list, &length));) {
		if (text_is(item, length, name))
			return true;
	}
	return false;
}

/* Whether a column of a table is shown, or decides which rows are and in what order. */
static bool uses_column(const struct isotop_query *query, const struct isotop_table *table,
			const struct isotop_column *column)
{
	if (!query_is_about(query, table))
		return !query_picks_tables(query);
	if (query_names_column(query, column->name) ||
	    (query->group_by && strcmp(query->group_by, column->name) == 0))
		return true;
	if (query->top && !query->sort_keys.count && strstr(column->name, "cpu_percent"))
		return true;
	if (has_picked_column(query, table) || (query->grouped && query->columns.count))
		return false;
	return !query->brief || !table->default_columns ||
	       list_has(table->default_columns, column->name);
}

/* The first column that the query uses and that passes a test, or NULL. */
static const struct isotop_column *
find_used(const struct isotop_query *query,
	  bool (*passes)(const struct isotop_column *column, const void *data), const void *data)
{
	const struct isotop_column *column;
	const struct isotop_table *table;

	for (size_t i = 0; (table = isotop_schema_table(query->schema, i)); i++) {
		for (size_t j = 0; (column = isotop_table_column(table, j)); j++) {
			if (uses_column(query, table, column) && passes(column, data))
				return column;
		}
	}
	return NULL;
}

static uint64_t sources_of(const struct isotop_column *column)
{
	uint64_t bit = column->holder->layout->source->bit;
	bool sums_descriptors = bit == ISOTOP_SOURCE_TOTALS && strstr(column->name, "fd_");

	return sums_descriptors ? bit | ISOTOP_SOURCE_OPEN_FILES : bit;
}

/* The sources of the columns that it uses; or all, if it shows how they fare. */
static uint64_t used_sources(const struct isotop_query *query)
{
	const struct isotop_table *table;
	const struct isotop_column *column;
	uint64_t sources = 0;

	for (size_t i = 0; (table = isotop_schema_table(query->schema, i)); i++) {
		if (!query_is_about(query, table))
			continue;
		if (strcmp(table->name, "source_status") == 0)
			return UINT64_MAX;
		for (size_t j = 0; (column = isotop_table_column(table, j)); j++)
			sources |= uses_column(query, table, column) ? sources_of(column) : 0;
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
			      schema_source(schema, refused)->name);
		return -EINVAL;
	}

	uint64_t helpful = query->helpful_sources | used_sources(query);
	uint64_t kept = demand | named | switches.for_totals | (switches.defaults & helpful);
	uint64_t unused = switches.defaults & ~isotop_schema_with_needs(schema, kept);
	int error = add_to_option(options, "demand", named);

	return error || !query_picks_tables(query) ? error :
						     add_to_option(options, "without", unused);
}

static bool is_in_frame_state(const struct isotop_column *column, const void *word)
{
	return column->holder->layout->source->bit == SOURCE_PROCESSES &&
	       strstr(column->state, word);
}

static bool is_of_stream(const struct isotop_column *column, const void *unused)
{
	return (column->holder->layout->source->flags & (SOURCE_INLINE | SOURCE_INTERNAL)) ==
	       SOURCE_INLINE;
}

bool query_needs_interval(const struct isotop_query *query)
{
	return find_used(query, is_in_frame_state, "rate") || find_used(query, is_of_stream, NULL);
}

/* Rows of `sockets` that a condition on a port rules out need not be dumped. */
static int narrow_sockets(const struct isotop_query *query, struct isotop_options *options)
{
	const struct isotop_table *table = isotop_query_table(query, 0);

	if (query->tables.count != 1 || strcmp(table->name, "sockets") != 0)
		return 0;
	options->ports_are_of_query = !options_number(options, "sockets.local_port") &&
				      !options_number(options, "sockets.remote_port");
	for (size_t i = 0; i < query->conditions.count; i++) {
		const struct condition *condition = vector_at(&query->conditions, i);
		CLEANUP(buffer_free) struct buffer key = { 0 };

		buffer_format(&key, "sockets.%s", condition->column);
		/* The option refuses what is no port, and the filter then does all the work. */
		if (condition->outcomes == EQUAL &&
		    name_matches_exactly("*_port", condition->column) &&
		    isotop_options_set(options, buffer_text(&key), condition->text) == -ENOMEM)
			return -ENOMEM;
	}
	return 0;
}

/* What the host has set stands. */
static int narrow_option(struct isotop_options *options, const char *key, uint64_t number)
{
	char text[24];

	if (options_number(options, key) || number > INT64_MAX)
		return 0;
	snprintf(text, sizeof(text), "%" PRIu64, number);
	return isotop_options_set(options, key, text);
}

static int narrow_handles(const struct isotop_query *query, struct isotop_options *options)
{
	if (query->held_files.count != 1)
		return 0;

	const struct held_file *file = vector_at(&query->held_files, 0);

	return file->mount_root ? narrow_option(options, "handles.device", file->mount_device) :
				  narrow_option(options, "handles.inode", file->inode);
}

static bool has_state_among(const struct isotop_column *column, const void *states)
{
	return (column->holder->layout->source->bit &
		(SOURCE_PROCESSES | ISOTOP_SOURCE_COMMANDS)) &&
	       list_has(states, column->state);
}

/* The filter matches names against `program` and `exe` too. */
static int skip_unused(const struct isotop_query *query, struct isotop_options *options)
{
	static const struct {
		const char *word, *states;
	} groups[] = {
		{ "io",
		  "io io_rate syscall_io syscall_io_rate cancelled_write cancelled_write_rate" },
		{ "sizes", "sizes" },
		{ "program", "program" },
		{ "exe", "exe" },
		{ "cgroup", "cgroup unit user_unit container" },
	};
	CLEANUP(buffer_free) struct buffer list = { 0 };
	const struct isotop_table *table = isotop_query_table(query, 0);

	/* The rows of other tables can be made from any column of a process. */
	if (query->tables.count > 1 || query->names.count || query_shows_health(query) ||
	    (table && strcmp(table->name, "processes") != 0 && strcmp(table->name, "sockets") != 0))
		return 0;
	buffer_add(&list, options_text(options, "skip"));
	for (size_t i = 0; i < COUNT_OF(groups); i++) {
		if (!find_used(query, has_state_among, groups[i].states))
			buffer_format(&list, ",%s", groups[i].word);
	}
	return list.failed ? -ENOMEM : isotop_options_set(options, "skip", buffer_text(&list));
}

int query_narrow_options(const struct isotop_query *query, struct isotop_options *options)
{
	int error = skip_unused(query, options);

	if (!error)
		error = narrow_sockets(query, options);
	return error ? error : narrow_handles(query, options);
}

static bool is_pending_rate(const struct isotop_column *column, const void *snapshot)
{
	union isotop_value value;

	if (!strstr(column->state, "rate") && !strchr(column->unit, '/') &&
	    strcmp(column->unit, "percent") != 0)
		return false;
	for (size_t i = isotop_snapshot_row_count(snapshot, column->holder); i-- > 0;) {
		if (isotop_snapshot_value(snapshot, column, i, &value) == ISOTOP_STATE_PENDING)
			return true;
	}
	return false;
}

bool query_awaits_rates(const struct isotop_query *query, const struct isotop_snapshot *snapshot)
{
	return find_used(query, is_pending_rate, snapshot) != NULL;
}

static bool is_from(const struct isotop_table *table, const char *name, uint64_t sources)
{
	const struct isotop_column *column = isotop_table_find_column(table, name);

	return column && (column->holder->layout->source->bit & sources);
}

/* Leave out of a copy of a query what depends on the sources' columns, or on groups. */
static int loosen(struct isotop_query *copy, const struct isotop_table *table, uint64_t sources,
		  struct vector *conditions)
{
	bool keeps_order = !copy->grouped;

	for (size_t i = 0; !copy->grouped && i < copy->conditions.count; i++) {
		const struct condition *condition = vector_at(&copy->conditions, i);

		if (is_from(table, condition->column, sources))
			keeps_order = false;
		else if (vector_append(conditions, condition) < 0)
			return -ENOMEM;
	}
	for (size_t i = 0; i < copy->sort_keys.count; i++)
		keeps_order &=
			!is_from(table, ((struct sort_key *)vector_at(&copy->sort_keys, i))->column,
				 sources);
	if (copy->held_files.count && (sources & ISOTOP_SOURCE_HANDLES)) {
		copy->held_files.count = 0;
		keeps_order = false;
	}
	if (!keeps_order || !copy->top)
		copy->top = copy->sort_keys.count = 0;
	copy->conditions = *conditions;
	copy->columns.count = 0;
	copy->grouped = NULL;
	copy->group_by = NULL;
	return 0;
}

int query_list_picked(const struct isotop_query *query, const struct isotop_snapshot *snapshot,
		      uint64_t sources, struct buffer *pids)
{
	CLEANUP(vector_free) struct vector conditions = VECTOR(struct condition);
	const struct isotop_table *table = schema_table_of(query->schema, SOURCE_PROCESSES, 0);
	struct isotop_query copy = *query;
	struct isotop_selection *selection;

	if (!(query->sources & ISOTOP_SOURCE_MEMORY_DETAIL) || query->tables.count > 1 ||
	    !query_picks_tables(query) || !query_is_about(query, table))
		return 0;

	int error = loosen(&copy, table, sources, &conditions);

	if (error || !(copy.top || copy.conditions.count || query_picks_processes(&copy)))
		return error;
	error = isotop_snapshot_select(snapshot, &copy, table->name, &selection);
	if (error)
		return error;
	for (size_t i = 0; i < isotop_selection_row_count(selection); i++)
		buffer_format(
			pids, "%d ",
			isotop_snapshot_process(snapshot, isotop_selection_row_index(selection, i))
				->pid);
	isotop_selection_free(selection);
	return pids->failed ? -ENOMEM : 0;
}
