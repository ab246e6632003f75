#include "model/snapshot_builder.h"

#include "model/row.h"
#include "model/snapshot_internal.h"
#include "os/clock.h"

struct snapshot_head snapshot_head_now(void)
{
	return (struct snapshot_head){ .time_ns = isotop_now_ns(),
				       .time_unix = clock_unix_seconds(),
				       .horizon_ticks = UINT64_MAX };
}

static void identify_processes(struct isotop_snapshot *snapshot,
			       const struct isotop_identity *identities)
{
	const struct isotop_process *blank = schema_table_of(snapshot->schema, SOURCE_PROCESSES, 0)
						     ->layout->blanks[ISOTOP_STATE_OFF];

	for (size_t i = 0; i < snapshot->process_count; i++) {
		struct isotop_process *process = &snapshot->processes[i];

		*process = *blank;
		process->reading.state = ISOTOP_STATE_KNOWN;
		process->reading.time_ns = snapshot->head.time_ns;
		process->pid = identities[i].pid;
		process->start_ticks = identities[i].start_ticks;
		if (i > 0 && identities[i].pid <= identities[i - 1].pid)
			snapshot->sorted = false;
	}
}

int snapshot_builder_begin(struct snapshot_builder *builder, struct isotop_schema *schema,
			   struct snapshot_head head, const struct isotop_identity *identities,
			   size_t count)
{
	struct isotop_snapshot *snapshot = count < NO_MATCH ? malloc(sizeof(*snapshot)) : NULL;

	if (!snapshot)
		return -ENOMEM;
	*snapshot = (struct isotop_snapshot){
		.references = 1,
		.schema = schema_ref(schema),
		.head = head,
		.process_rows = builder->shared_rows ? process_rows_ref(builder->shared_rows) :
						       process_rows_new(count, 0),
		.process_count = count,
		.sorted = true,
		.sources = VECTOR(const char *),
		.missing = VECTOR(const char *),
	};
	builder->snapshot = snapshot;
	builder->identities = identities;
	if (!snapshot->process_rows)
		return -ENOMEM;
	snapshot->processes = snapshot->process_rows->rows;
	if (!builder->shared_rows)
		identify_processes(snapshot, identities);
	return snapshot_builder_turn_on(builder, schema_source(schema, SOURCE_HEALTH),
					ISOTOP_STATE_KNOWN);
}

struct isotop_process *snapshot_builder_processes(struct snapshot_builder *builder)
{
	return builder->snapshot->processes;
}

static uint32_t *unmatched(struct isotop_snapshot *snapshot, size_t count)
{
	uint32_t *indexes = arena_alloc(&snapshot->arena, count * sizeof(*indexes));

	return indexes ? memset(indexes, 0xff, count * sizeof(*indexes)) : NULL;
}

/* The results of one cycle share an identity set, and so a join. */
static const struct join *join_with(const struct snapshot_builder *builder,
				    const struct identity_set *scanned)
{
	struct isotop_snapshot *snapshot = builder->snapshot;

	for (size_t i = 0; i < SOURCE_SLOTS; i++) {
		const struct view *view = snapshot->views[i];

		if (view && view->join && view->join->scanned == scanned)
			return view->join;
	}

	struct join *join = arena_alloc(&snapshot->arena, sizeof(*join));

	if (!join)
		return NULL;
	*join = (struct join){ scanned, unmatched(snapshot, snapshot->process_count),
			       unmatched(snapshot, scanned->count) };
	if (!join->scanned_index || !join->process_index)
		return NULL;
	for (size_t i = 0, guess = 0; i < snapshot->process_count; i++) {
		const struct isotop_identity *process = &builder->identities[i];
		size_t index =
			identity_set_find(scanned, process->pid, process->start_ticks, guess);

		if (index == ISOTOP_NO_PROCESS || join->process_index[index] != NO_MATCH)
			continue;
		join->scanned_index[i] = (uint32_t)index;
		join->process_index[index] = (uint32_t)i;
		guess = index + 1;
	}
	return join;
}

/* The room is not touched before a table is read, and then reading cannot fail. */
static int reserve_indexes(struct view *view, const struct isotop_source *source,
			   size_t process_count)
{
	size_t starts[ISOTOP_MAX_TABLES] = { 0 };
	size_t total = 0;

	for (size_t i = 0; source->tables[i].columns; i++) {
		starts[i] = total;
		if (table_is_packed(&source->tables[i]))
			total += process_count + 1;
		else if (!source->tables[i].extends)
			total += view->result->row_counts[i];
	}
	if (total == 0)
		return 0;
	view->memory = reallocarray(NULL, total, sizeof(_Atomic uint64_t));
	if (!view->memory)
		return -ENOMEM;
	for (size_t i = 0; i < ISOTOP_MAX_TABLES; i++)
		view->indexes[i].entries = (_Atomic uint64_t *)view->memory + starts[i];
	return 0;
}

static struct view *view_of(struct isotop_snapshot *snapshot, const struct isotop_source *source)
{
	struct view **view = &snapshot->views[source_slot(source->bit)];

	if (!*view)
		*view = arena_alloc(&snapshot->arena, sizeof(**view));
	return *view;
}

int snapshot_builder_join(struct snapshot_builder *builder, const struct isotop_source *source,
			  struct result *result)
{
	struct view *view = view_of(builder->snapshot, source);

	if (!view)
		return -ENOMEM;
	view->state = result ? result->state : ISOTOP_STATE_PENDING;
	view->result = result_ref(result);
	if (!result)
		return 0;
	if (result->scanned && !(view->join = join_with(builder, result->scanned)))
		return -ENOMEM;
	return reserve_indexes(view, source, builder->snapshot->process_count);
}

int snapshot_builder_turn_on(struct snapshot_builder *builder, const struct isotop_source *source,
			     enum isotop_state state)
{
	struct view *view = view_of(builder->snapshot, source);

	if (!view)
		return -ENOMEM;
	view->state = state;
	if (view->plain)
		return 0;
	view->plain =
		arena_alloc(&builder->snapshot->arena, ISOTOP_MAX_TABLES * sizeof(*view->plain));
	if (!view->plain)
		return -ENOMEM;
	for (size_t i = 0; i < source_table_count(source); i++)
		view->plain[i] = (struct plain_table){ { .item_size = source->tables[i].row_size },
						       VECTOR(uint32_t) };
	return 0;
}

static int copy_row(struct isotop_snapshot *snapshot, const struct isotop_table *table, void *copy,
		    const void *row)
{
	memcpy(copy, row, table->row_size);
	for (const struct isotop_column *const *column = table->layout->strings; *column;
	     column++) {
		const char **text = row_cell(copy, *column);

		*text = *text && **text ? arena_copy(&snapshot->arena, *text) : "";
	}
	return snapshot->arena.failed ? -ENOMEM : 0;
}

static int replace_process(struct isotop_snapshot *snapshot, const struct isotop_table *table,
			   size_t index, const struct isotop_process *row)
{
	const struct isotop_process *process = isotop_snapshot_process(snapshot, index);

	if (!process || process->pid != row->pid || process->start_ticks != row->start_ticks)
		return -EINVAL;
	return copy_row(snapshot, table, &snapshot->processes[index], row);
}

static int add_owner(const struct isotop_snapshot *snapshot, struct vector *owners, size_t process)
{
	uint32_t owner = process == ISOTOP_NO_PROCESS ? NO_MATCH : (uint32_t)process;

	if ((process != ISOTOP_NO_PROCESS && process >= snapshot->process_count) ||
	    (owners->count && owner < *(uint32_t *)vector_at(owners, owners->count - 1)))
		return -EINVAL;
	return vector_append(owners, &owner);
}

int snapshot_builder_add_row(struct snapshot_builder *builder, const struct isotop_table *table,
			     size_t process, const void *row)
{
	struct isotop_snapshot *snapshot = builder->snapshot;
	const struct view *view = snapshot->views[table->layout->slot];

	if (table->layout->source->bit == SOURCE_PROCESSES)
		return replace_process(snapshot, table, process, row);
	if (!view || !view->plain)
		return -EINVAL;

	struct plain_table *plain = &view->plain[table->layout->number];
	int error = table->extends ? 0 : add_owner(snapshot, &plain->owners, process);

	if (error)
		return error;

	void *copy = vector_push(&plain->rows);

	return copy ? copy_row(snapshot, table, copy, row) : -ENOMEM;
}

int snapshot_builder_add_name(struct snapshot_builder *builder, const char *name, bool missing)
{
	struct isotop_snapshot *snapshot = builder->snapshot;
	struct vector *names = missing ? &snapshot->missing : &snapshot->sources;

	if (vector_reserve(names, names->count + 2) < 0)
		return -ENOMEM;
	*(const char **)vector_at(names, names->count++) = arena_copy(&snapshot->arena, name);
	*(const char **)vector_at(names, names->count) = NULL;
	return snapshot->arena.failed ? -ENOMEM : 0;
}

struct isotop_snapshot *snapshot_builder_finish(struct snapshot_builder *builder)
{
	struct isotop_snapshot *snapshot = builder->snapshot;

	builder->snapshot = NULL;
	return snapshot;
}

void snapshot_builder_free(struct snapshot_builder *builder)
{
	isotop_snapshot_unref(snapshot_builder_finish(builder));
}
