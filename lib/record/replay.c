#include "record/replay.h"

#include "model/row.h"
#include "model/snapshot_builder.h"
#include "util/text.h"

/* In place of a process's index: the scope leaves that process out, with its rows. */
#define OUT_OF_SCOPE (ISOTOP_NO_PROCESS - 1)

struct replay {
	const struct history *history;
	const struct description *description;
	const struct narrowing *narrowing;
	struct isotop_schema *schema;
	struct snapshot_builder builder;
	uint64_t without;
	size_t process_count; /* As recorded. */
	/* In the snapshot, by the recorded index; then one for no process. */
	size_t *process_indexes;
	uint64_t text_bytes;
};

static const struct grid *grid_of(const struct replay *replay, const struct recorded_table *table)
{
	return &replay->history->grids[table - replay->description->tables];
}

/* The age is a whole number of ticks. A reading that has a time never comes back with none. */
static int64_t reading_time(const struct history *history, uint64_t stored)
{
	uint64_t now_ns = (uint64_t)history->head.time_ns;
	int64_t time_ns = (int64_t)((stored - 1) * READING_TICK_NS + now_ns % READING_TICK_NS);

	return stored ? GREATEST(time_ns, 1) : 0;
}

static const char *use_text(struct replay *replay, uint64_t number)
{
	const char *text = history_text(replay->history, number);

	replay->text_bytes += text ? strlen(text) : 0;
	return replay->text_bytes <= MOST_TEXT_BYTES ? text : NULL;
}

static bool store_cell(struct replay *replay, void *row, const struct isotop_column *column,
		       uint64_t number)
{
	void *cell = row_cell(row, column);

	if (column->type == ISOTOP_TYPE_STRING)
		return (*(const char **)cell = use_text(replay, number)) != NULL;
	if (column->type == ISOTOP_TYPE_BOOL)
		*(uint8_t *)cell = (uint8_t)number;
	else if (type_size(column->type) == sizeof(uint32_t))
		*(uint32_t *)cell = (uint32_t)number;
	else
		memcpy(cell, &number, sizeof(number));
	return true;
}

/* What was not recorded stays as in a row that is off. False if the cells make no row. */
static bool fill_row(struct replay *replay, const struct recorded_table *table, size_t index,
		     struct isotop_reading *row)
{
	const struct grid *grid = grid_of(replay, table);
	uint64_t reading = grid_field(grid, FIELD_READING)[index];

	memcpy(row, table->bound->layout->blanks[ISOTOP_STATE_OFF], table->bound->row_size);
	row->state = (uint8_t)reading;
	row->partial = (uint8_t)(reading >> 8);
	row->resuming = (uint8_t)(reading >> 16);
	row->time_ns = reading_time(replay->history, grid_field(grid, FIELD_TIME)[index]);
	for (size_t i = 0; i < table->column_count; i++) {
		const struct isotop_column *column = table->columns[i].bound;
		uint8_t state = (uint8_t)grid_field(grid, table->columns[i].state_field)[index];

		if (!column)
			continue;
		if (column->state_offset)
			*row_state(row, column) = state;
		if (state > ISOTOP_STATE_NONE ||
		    (state == ISOTOP_STATE_KNOWN &&
		     !store_cell(replay, row, column,
				 grid_field(grid, table->first_column_field + i)[index])))
			return false;
	}
	return row->state <= ISOTOP_STATE_NONE;
}

static bool is_listed(const struct buffer *pids, int32_t pid)
{
	const char *rest = buffer_text(pids);
	uint64_t number;
	size_t length;

	for (const char *item; (item = text_list_item(&rest, &length));) {
		if (text_unsigned(&item, &number) && number == (uint64_t)pid)
			return true;
	}
	return false;
}

struct relative {
	struct isotop_identity identity; /* First, for compare_ids(). */
	int32_t ppid;
	bool in_tree;
};

/* A collector's processes are in the order of their pids, and most come after their parents. */
static void mark_tree(const struct buffer *roots, struct vector *relatives)
{
	for (bool grew = roots->length; grew;) {
		grew = false;
		for (size_t i = 0; i < relatives->count; i++) {
			struct relative *child = vector_at(relatives, i);
			const struct relative *parent =
				vector_search(relatives, &child->ppid, compare_ids);

			if (!child->in_tree &&
			    ((parent && parent->in_tree &&
			      parent->identity.start_ticks <= child->identity.start_ticks) ||
			     is_listed(roots, child->identity.pid)))
				grew = child->in_tree = true;
		}
	}
}

static int list_relatives(struct replay *replay, const struct recorded_table *table,
			  struct vector *relatives)
{
	for (size_t i = 0; i < grid_of(replay, table)->rows; i++) {
		struct relative *relative = vector_push(relatives);
		struct isotop_process process;

		if (!relative)
			return -ENOMEM;
		if (!fill_row(replay, table, i, &process.reading))
			return -EBADMSG;
		relative->identity.pid = process.pid;
		relative->identity.start_ticks = process.start_ticks;
		relative->ppid = process.ppid;
	}
	replay->text_bytes = 0;
	return 0;
}

static int begin(struct replay *replay)
{
	CLEANUP(vector_free) struct vector relatives = VECTOR(struct relative);
	CLEANUP(vector_free) struct vector identities = VECTOR(struct isotop_identity);
	const struct narrowing *narrowing = replay->narrowing;
	const struct recorded_table *table = description_find(
		replay->description, schema_table_of(replay->schema, SOURCE_PROCESSES, 0));
	int error = table ? list_relatives(replay, table, &relatives) : -EBADMSG;

	if (error)
		return error;
	mark_tree(&narrowing->tree, &relatives);
	replay->process_count = relatives.count;
	replay->process_indexes = calloc(relatives.count + 1, sizeof(size_t));
	if (!replay->process_indexes)
		return -ENOMEM;
	replay->process_indexes[relatives.count] = ISOTOP_NO_PROCESS;
	for (size_t i = 0; i < relatives.count; i++) {
		const struct relative *relative = vector_at(&relatives, i);
		bool in_scope = !(narrowing->pids.length || narrowing->tree.length) ||
				relative->in_tree ||
				is_listed(&narrowing->pids, relative->identity.pid);

		replay->process_indexes[i] = in_scope ? identities.count : OUT_OF_SCOPE;
		if (in_scope && vector_append(&identities, &relative->identity) < 0)
			return -ENOMEM;
	}
	return snapshot_builder_begin(&replay->builder, replay->schema, replay->history->head,
				      identities.items, identities.count);
}

static bool is_switched_off(const struct replay *replay, const char *name)
{
	const struct isotop_source *source =
		replay->without ? isotop_schema_find_source(replay->schema, name) : NULL;

	return source && (isotop_schema_with_needs(replay->schema, source->bit) & replay->without);
}

static bool is_status_of_switched_off(const struct replay *replay, const struct isotop_table *table,
				      const void *row)
{
	return replay->without && strcmp(table->name, "source_status") == 0 &&
	       is_switched_off(replay, ((const struct isotop_source_status *)row)->name);
}

/* The rows of a part belong to the processes that own the rows which they extend. */
static int add_rows(struct replay *replay, const struct recorded_table *table)
{
	const struct isotop_table *base = table_base(table->bound);
	const struct recorded_table *owned = description_find(replay->description, base);
	const struct grid *owners = owned ? grid_of(replay, owned) : &(struct grid){ 0 };
	const char *only = replay->narrowing->only_table;
	CLEANUP(free_pointer) void *row = malloc(table->bound->row_size);
	uint64_t owner = 0;
	int error = row ? 0 : -ENOMEM;

	if (only && strcmp(base->name, only) != 0 && base->layout->source->bit != SOURCE_PROCESSES)
		return 0;
	for (size_t i = 0; !error && i < grid_of(replay, table)->rows; i++) {
		owner = i < owners->rows ? owner + grid_field(owners, FIELD_OWNER)[i] :
					   replay->process_count;
		if (owner > replay->process_count)
			return -EBADMSG;
		if (replay->process_indexes[owner] == OUT_OF_SCOPE)
			continue;
		if (!fill_row(replay, table, i, row))
			return -EBADMSG;
		if (!is_status_of_switched_off(replay, table->bound, row))
			error = snapshot_builder_add_row(&replay->builder, table->bound,
							 replay->process_indexes[owner], row);
	}
	return error == -EINVAL ? -EBADMSG : error;
}

static int add_source(struct replay *replay, size_t number)
{
	const struct recorded_source *source = &replay->description->sources[number];
	int error = 0;

	if (!source->bound || is_switched_off(replay, source->name))
		return 0;
	if (source->bound->bit != SOURCE_PROCESSES)
		error = snapshot_builder_turn_on(&replay->builder, source->bound,
						 replay->history->states[number]);
	for (size_t i = 0; !error && i < source->table_count; i++) {
		const struct recorded_table *table =
			&replay->description->tables[source->first_table + i];

		if (table->bound)
			error = add_rows(replay, table);
	}
	return error;
}

static int add_names(struct replay *replay, bool missing)
{
	const struct vector *names = &replay->history->names[missing];
	int error = 0;

	for (size_t i = 0; !error && i < names->count; i++) {
		const char *name = use_text(replay, *(uint64_t *)vector_at(names, i));

		if (!name)
			return -EBADMSG;
		if (!is_switched_off(replay, name))
			error = snapshot_builder_add_name(&replay->builder, name, missing);
	}
	return error;
}

/* "all" stands for the sources that are on by default, as it does for a collector. */
static uint64_t find_switched_off(const struct isotop_schema *schema, const char *list)
{
	CLEANUP(buffer_free) struct buffer unused = { 0 };
	const struct isotop_source *source;
	uint64_t sources = 0;

	if (schema_parse_sources(schema, list, &sources, &unused) == 1) {
		for (size_t i = 0; (source = isotop_schema_source(schema, i)); i++)
			sources |= source->flags & ISOTOP_ON_BY_DEFAULT ? source->bit : 0;
	}
	return sources;
}

int replay_snapshot(const struct history *history, const struct description *description,
		    struct isotop_schema *schema, const struct narrowing *narrowing,
		    struct isotop_snapshot **out)
{
	struct replay replay = { history, description, narrowing, schema,
				 .without = find_switched_off(schema,
							      buffer_text(&narrowing->without)) };
	int error = begin(&replay);

	for (size_t i = 0; !error && i < description->source_count; i++)
		error = add_source(&replay, i);
	if (!error)
		error = add_names(&replay, false);
	if (!error)
		error = add_names(&replay, true);
	if (!error)
		*out = snapshot_builder_finish(&replay.builder);
	snapshot_builder_free(&replay.builder);
	free(replay.process_indexes);
	return error;
}
