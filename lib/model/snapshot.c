/* A snapshot's life, and what it says as a whole. */
#include "model/snapshot.h"

#include "model/row.h"
#include "os/clock.h"

static const struct isotop_table *process_table(const struct isotop_snapshot *snapshot)
{
	return snapshot->schema->slots[source_slot(SOURCE_PROCESSES)]->tables;
}

struct isotop_snapshot *snapshot_new(struct isotop_schema *schema,
				     const struct isotop_identity *identities, size_t count)
{
	struct isotop_snapshot *snapshot = malloc(sizeof(*snapshot));

	if (!snapshot)
		return NULL;
	*snapshot = (struct isotop_snapshot){
		.references = 1,
		.schema = schema_ref(schema),
		.time_ns = isotop_now_ns(),
		.time_unix = clock_unix_seconds(),
		.horizon_ticks = UINT64_MAX,
		.processes = reallocarray(NULL, count + 1, sizeof(struct isotop_process)),
		.process_count = count,
		.sorted = true,
		.statuses = VECTOR(struct isotop_source_status),
		.sources = VECTOR(const char *),
		.missing = VECTOR(const char *),
	};
	if (!snapshot->processes) {
		isotop_snapshot_unref(snapshot);
		return NULL;
	}

	const struct isotop_process *blank =
		process_table(snapshot)->layout->blanks[ISOTOP_STATE_OFF];

	for (size_t i = 0; i < count; i++) {
		struct isotop_process *process = &snapshot->processes[i];

		*process = *blank;
		process->reading.state = ISOTOP_STATE_KNOWN;
		process->reading.time_ns = snapshot->time_ns;
		process->pid = identities[i].pid;
		process->start_ticks = identities[i].start_ticks;
		if (i > 0 && identities[i].pid <= identities[i - 1].pid)
			snapshot->sorted = false;
	}
	return snapshot;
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
		if (snapshot->views[i]) {
			result_unref(snapshot->views[i]->result);
			free(snapshot->views[i]->memory);
		}
	}
	vector_free(&snapshot->statuses);
	vector_free(&snapshot->sources);
	vector_free(&snapshot->missing);
	arena_free(&snapshot->arena);
	schema_unref(snapshot->schema);
	free(snapshot->processes);
	free(snapshot);
}

const struct isotop_schema *isotop_snapshot_schema(const struct isotop_snapshot *snapshot)
{
	return snapshot->schema;
}

int64_t isotop_snapshot_time_ns(const struct isotop_snapshot *snapshot)
{
	return snapshot->time_ns;
}

double isotop_snapshot_time_unix(const struct isotop_snapshot *snapshot)
{
	return snapshot->time_unix;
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
		if (snapshot->processes[i].start_ticks <= snapshot->horizon_ticks &&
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
	if (!view->result || view->result->state == ISOTOP_STATE_PENDING)
		return false;
	for (const struct isotop_table *table = source->tables; table->columns; table++) {
		if (table_is_process_part(table) && !processes_are_in(snapshot, table))
			return false;
	}
	return true;
}

bool isotop_snapshot_is_complete(const struct isotop_snapshot *snapshot)
{
	for (const struct isotop_source *const *source = snapshot->schema->sources; *source;
	     source++) {
		if (!source_is_in(snapshot, *source))
			return false;
	}
	return processes_are_in(snapshot, process_table(snapshot));
}
