/* A snapshot's life, and what it says as a whole. */
#include "model/row.h"
#include "model/snapshot_internal.h"

static void view_free(struct view *view)
{
	for (size_t i = 0; view->plain && i < ISOTOP_MAX_TABLES; i++) {
		vector_free(&view->plain[i].rows);
		vector_free(&view->plain[i].owners);
	}
	result_unref(view->result);
	free(view->memory);
}

struct isotop_snapshot *isotop_snapshot_ref(struct isotop_snapshot *snapshot)
{
	reference_take(&snapshot->references);
	return snapshot;
}

void isotop_snapshot_unref(struct isotop_snapshot *snapshot)
{
	if (!snapshot || !reference_drop(&snapshot->references))
		return;
	for (size_t i = 0; i < SOURCE_SLOTS; i++) {
		if (snapshot->views[i])
			view_free(snapshot->views[i]);
	}
	vector_free(&snapshot->sources);
	vector_free(&snapshot->missing);
	arena_free(&snapshot->arena);
	schema_unref(snapshot->schema);
	process_rows_unref(snapshot->process_rows);
	free(snapshot);
}

const struct isotop_schema *isotop_snapshot_schema(const struct isotop_snapshot *snapshot)
{
	return snapshot->schema;
}

const struct snapshot_head *snapshot_head(const struct isotop_snapshot *snapshot)
{
	return &snapshot->head;
}

enum isotop_state snapshot_source_state(const struct isotop_snapshot *snapshot, uint64_t source)
{
	const struct view *view = snapshot->views[source_slot(source)];

	if (source == SOURCE_PROCESSES)
		return ISOTOP_STATE_KNOWN;
	return view ? view->state : ISOTOP_STATE_OFF;
}

int64_t isotop_snapshot_time_ns(const struct isotop_snapshot *snapshot)
{
	return snapshot->head.time_ns;
}

double isotop_snapshot_time_unix(const struct isotop_snapshot *snapshot)
{
	return snapshot->head.time_unix;
}

static const char *const *name_list(const struct vector *names)
{
	static const char *const empty[] = { NULL };

	return names->count ? names->items : empty;
}

const char *const *isotop_snapshot_sources(const struct isotop_snapshot *snapshot)
{
	return name_list(&snapshot->sources);
}

const char *const *isotop_snapshot_missing(const struct isotop_snapshot *snapshot)
{
	return name_list(&snapshot->missing);
}

size_t isotop_snapshot_process_count(const struct isotop_snapshot *snapshot)
{
	return snapshot->process_count;
}

const struct isotop_process *isotop_snapshot_process(const struct isotop_snapshot *snapshot,
						     size_t index)
{
	return index < snapshot->process_count ? &snapshot->processes[index] : NULL;
}

static int compare_pid(const void *pid, const void *process)
{
	return COMPARE(*(const int32_t *)pid, ((const struct isotop_process *)process)->pid);
}

size_t isotop_snapshot_find_process(const struct isotop_snapshot *snapshot, int32_t pid)
{
	const struct isotop_process *all = snapshot->processes;

	if (snapshot->sorted) {
		const struct isotop_process *found =
			bsearch(&pid, all, snapshot->process_count, sizeof(*all), compare_pid);

		return found ? (size_t)(found - all) : ISOTOP_NO_PROCESS;
	}
	for (size_t i = 0; i < snapshot->process_count; i++) {
		if (all[i].pid == pid)
			return i;
	}
	return ISOTOP_NO_PROCESS;
}

static bool row_is_in(const struct isotop_snapshot *snapshot, const struct isotop_table *table,
		      size_t index)
{
	const struct isotop_reading *row = isotop_snapshot_row(snapshot, table, index);

	return !row->resuming && !row_has_state(table, row, ISOTOP_STATE_PENDING);
}

static bool processes_are_in(const struct isotop_snapshot *snapshot,
			     const struct isotop_table *table)
{
	for (size_t i = 0; i < snapshot->process_count; i++) {
		if (snapshot->processes[i].start_ticks <= snapshot->head.horizon_ticks &&
		    !row_is_in(snapshot, table, i))
			return false;
	}
	return true;
}

/* Other rows, such as connections, come and go, so some are always new. */
static bool source_is_in(const struct isotop_snapshot *snapshot, const struct isotop_source *source)
{
	const struct view *view = snapshot->views[source_slot(source->bit)];

	if (!view)
		return true;
	if (view->state == ISOTOP_STATE_PENDING)
		return false;
	for (const struct isotop_table *table = source->tables; table->columns; table++) {
		if (table_is_process_part(table) && !processes_are_in(snapshot, table))
			return false;
	}
	return true;
}

bool snapshot_has_all_sources(const struct isotop_snapshot *snapshot)
{
	for (const struct isotop_source *const *source = snapshot->schema->sources; *source;
	     source++) {
		if (!source_is_in(snapshot, *source))
			return false;
	}
	return true;
}

bool isotop_snapshot_is_complete(const struct isotop_snapshot *snapshot)
{
	return snapshot_has_all_sources(snapshot) &&
	       (snapshot->head.needs_no_rates ||
		processes_are_in(snapshot, schema_table_of(snapshot->schema, SOURCE_PROCESSES, 0)));
}

size_t isotop_snapshot_process_rows(const struct isotop_snapshot *snapshot,
				    const struct isotop_table *table, size_t process, size_t *first)
{
	*first = snapshot_first_row_of(snapshot, table, process);
	return process < snapshot->process_count ?
		       snapshot_first_row_of(snapshot, table, process + 1) - *first :
		       0;
}

struct result *snapshot_result(const struct isotop_snapshot *snapshot,
			       const struct isotop_source *source)
{
	const struct view *view = snapshot->views[source_slot(source->bit)];

	return view ? view->result : NULL;
}
