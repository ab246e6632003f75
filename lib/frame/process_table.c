#include "frame/process_table.h"

#include <isotop/health.h>

#include "frame/reaping.h"
#include "frame/row_cache.h"
#include "frame/scope.h"
#include "os/clock.h"
#include "util/prefetch.h"

#define ENTRIES_AHEAD 16
/* The first part of an entry, which is all that a sample needs of an idle process. */
#define IDLE_BYTES offsetof(struct process, sizes_due_ns)

struct process_table {
	struct process_reader reader;
	struct scope *scope;
	struct vector processes; /* Pointers, in the order of their pids. */
	struct vector spare;	 /* The next such list, while it is made. */
	struct vector listed;	 /* The last listing. */
	uint64_t listed_forks;
	int64_t listed_ns;
	int64_t began_ns;
	int64_t interval_began_ns; /* Of the rates' present interval; 0 before any sample. */
	uint64_t interval_began_ticks;
	struct row_cache rows;
	uint64_t last_row_version;
	uint64_t boot_time_unix; /* That the cached rows were made with; 0 if it is not known. */
	bool any_gone;
	struct reaping reaping;
	struct map ended; /* The pids of those that exited since the last sample. */
};

static struct process **process_at(const struct process_table *table, size_t index)
{
	return (struct process **)table->processes.items + index;
}

/* Entries lie scattered, so a loop over them asks for a later one while it works on this one. */
static inline void prefetch_ahead(const struct process_table *table, size_t index)
{
	if (index + ENTRIES_AHEAD < table->processes.count)
		prefetch(*process_at(table, index + ENTRIES_AHEAD), IDLE_BYTES);
}

/* The same for the whole of a later entry, if the BPF pass has a full record for it. */
static inline void prefetch_changed(const struct process_table *table, size_t index)
{
	const struct vector *tasks = &table->reader.tasks.list;
	size_t later = index + ENTRIES_AHEAD;

	if (later < table->processes.count && later < tasks->count &&
	    task_record(vector_at(tasks, later)))
		prefetch(*process_at(table, later), sizeof(struct process));
}

/* The same for a later row that is to be written, whose entry has come in by now. */
static inline void prefetch_stale_row(const struct process_table *table,
				      const struct cached_block *cached, size_t index)
{
	size_t later = index + ENTRIES_AHEAD / 2;

	if (later < table->processes.count &&
	    cached->stamps[later].read_ns != (*process_at(table, later))->read_ns)
		prefetch(&cached->block->rows[later], sizeof(struct isotop_process));
}

static int compare_pid(const void *pid, const void *entry)
{
	return COMPARE(*(const int32_t *)pid, (*(struct process *const *)entry)->pid);
}

struct process *process_find(const struct vector *processes, int32_t pid)
{
	struct process **entry = vector_search(processes, &pid, compare_pid);

	return entry ? *entry : NULL;
}

/* Note that an entry's process has gone, and leave the entry with nothing but its pid. */
static int vacate(struct process_table *table, struct process *process)
{
	if (process->checked_ns && (!map_insert(&table->ended, &process->pid) ||
				    reaping_note_departure(&table->reaping, process) < 0))
		return -ENOMEM;
	*process = (struct process){ .pid = process->pid, .mark = process->mark };
	return 0;
}

static bool is_newborn(const struct process_table *table, const struct process *process)
{
	uint64_t start_ticks = process->stat.start_ticks;

	return table->reader.procfs->real && table->interval_began_ns &&
	       start_ticks >= table->interval_began_ticks &&
	       (start_ticks < table->reader.began_ticks || process->young);
}

/* Deal with what a read found. An entry that has gone stays in the list until drop_gone(). */
static int apply_outcome(struct process_table *table, struct process *process, bool was_zombie,
			 int outcome)
{
	while (outcome == PROCESS_REPLACED) {
		if (vacate(table, process) < 0)
			return -ENOMEM;
		table->any_gone = true;
		outcome = process_read(&table->reader, process);
	}
	if (outcome < 0)
		return outcome;
	if (outcome == PROCESS_ALIVE && process->read_ns < table->began_ns)
		return 0;
	if (outcome == PROCESS_GONE) {
		table->any_gone = true;
		return vacate(table, process);
	}
	if (!scope_confirm(table->scope, process->pid, &process->stat)) {
		table->any_gone = true;
		*process = (struct process){ .pid = process->pid };
		return 0;
	}
	if (!process->baselines[COUNTER_CPU_NS].time_ns && is_newborn(table, process))
		process_measure_from(process, table->interval_began_ns);
	if (process->state == 'Z' && !was_zombie && !map_insert(&table->ended, &process->pid))
		return -ENOMEM;
	return 0;
}

static int update(struct process_table *table, struct process *process,
		  const struct task_entry *task)
{
	if (process_keep_if_idle(&table->reader, process, task))
		return 0;

	bool was_zombie = process->state == 'Z';

	return apply_outcome(table, process, was_zombie,
			     process_update(&table->reader, process, task));
}

static int reread(struct process_table *table, struct process *process)
{
	bool was_zombie = process->state == 'Z';

	return apply_outcome(table, process, was_zombie, process_read(&table->reader, process));
}

static void drop_gone(struct process_table *table)
{
	size_t kept = 0;

	if (!table->any_gone)
		return;
	table->any_gone = false;
	for (size_t i = 0; i < table->processes.count; i++) {
		struct process *process = *process_at(table, i);

		if (process->checked_ns)
			*process_at(table, kept++) = process;
		else
			free(process);
	}
	table->processes.count = kept;
}

/*
 * Two owners of a pid can have used the very same CPU time, so under a new mark the clock vouches
 * for nothing. Nor does the start time, if the pid can have changed hands within that tick.
 */
static int adopt_mark(struct process_table *table, struct process *process, uint64_t mark)
{
	if (mark && mark == process->mark)
		return 0;
	if (process->young && process->mark && vacate(table, process) < 0)
		return -ENOMEM;
	process->clock_ns = 0;
	process->mark = mark;
	return 0;
}

/* Make the table's entries those of the listing. */
static int adopt_listing(struct process_table *table, bool has_marks)
{
	const struct listed *all = table->listed.items;
	struct vector *next = &table->spare;
	size_t listed = 0;
	size_t known = 0;
	int error = vector_reserve(next, table->listed.count);

	if (error)
		return error;
	next->count = 0;
	while (listed < table->listed.count || known < table->processes.count) {
		struct process *process =
			known < table->processes.count ? *process_at(table, known) : NULL;

		if (process)
			prefetch_ahead(table, known);
		if (process && (listed == table->listed.count || process->pid < all[listed].pid)) {
			error = vacate(table, process) < 0 ? -ENOMEM : error;
			free(process);
			known++;
			continue;
		}
		if (process && process->pid == all[listed].pid)
			known++;
		else if ((process = calloc(1, sizeof(*process))))
			process->pid = all[listed].pid;
		if (process)
			*(struct process **)vector_at(next, next->count++) = process;
		if (!process || (has_marks && adopt_mark(table, process, all[listed].mark) < 0))
			error = -ENOMEM;
		listed++;
	}

	struct vector old = table->processes;

	table->processes = *next;
	table->spare = old;
	return error;
}

/*
 * With no fork anywhere on the machine, a listing has nothing new to find, but for a process that
 * was left out because it could not be read, or that `hidepid` has ceased to hide. A
 * scope does not say whom it has left out.
 */
static bool listing_is_old(const struct process_table *table)
{
	const struct process_reader *reader = &table->reader;
	bool is_whole = table->processes.count == table->listed.count && !reader->is_restricted &&
			!scope_is_narrowed(table->scope);

	return table->began_ns - table->listed_ns >=
	       reader->max_idle_ns * (is_whole ? SLOW_AGE_FACTOR : 1);
}

static int list_if_needed(struct process_table *table, const struct kernel_stat *kernel)
{
	const struct process_reader *reader = &table->reader;
	const struct tasks *tasks = process_reader_iterates(reader) ? &reader->tasks : NULL;
	bool may_be_new = tasks || !reader->procfs->real || !kernel->forks ||
			  kernel->forks != table->listed_forks || listing_is_old(table);

	if (!may_be_new && !scope_changes_without_forks(table->scope))
		return 0;

	int error = scope_list(table->scope, tasks, may_be_new, &table->listed);

	if (!error)
		error = adopt_listing(table, may_be_new);
	table->listed_forks = error ? 0 : kernel->forks;
	if (may_be_new)
		table->listed_ns = table->began_ns;
	return error;
}

/*
 * An orphan has a new parent though it has not run. And a child that was read before its parent
 * may have been reaped between their two reads.
 */
static int revisit_children(struct process_table *table, bool any_reaped)
{
	int error = 0;

	for (size_t i = 0;
	     !error && (any_reaped || table->ended.count) && i < table->processes.count; i++) {
		struct process *process = *process_at(table, i);
		int32_t ppid = process->stat.ppid;
		const struct process *later_parent = any_reaped && ppid > process->pid ?
							     process_find(&table->processes, ppid) :
							     NULL;

		if (map_find(&table->ended, &ppid))
			error = reread(table, process);
		else if (later_parent && later_parent->has_reaped)
			error = update(table, process, NULL);
	}
	return error;
}

static int sweep(struct process_table *table, const struct kernel_stat *kernel)
{
	bool any_reaped = false;
	int error = list_if_needed(table, kernel);

	for (size_t i = 0; !error && i < table->processes.count; i++) {
		struct process *process = *process_at(table, i);
		const struct task_entry *task = tasks_find(&table->reader.tasks, process->pid, i);

		prefetch_ahead(table, i);
		prefetch_changed(table, i);
		if (process->young && !task)
			process_invalidate(process);
		error = update(table, process, task);
		/* The BPF pass comes to each parent before its children. */
		any_reaped |= process->has_reaped && !task;
	}
	return error ? error : revisit_children(table, any_reaped);
}

int process_table_read(struct process_table *table, const struct kernel_stat *kernel,
		       int64_t began_ns)
{
	table->began_ns = began_ns;
	reaping_begin(&table->reaping);

	int error = process_reader_begin(&table->reader, began_ns);

	if (!error)
		error = sweep(table, kernel);
	tasks_end_pass(&table->reader.tasks);

	/* After an error, new entries stay unread and departures unsettled for the next sample. */
	table->reader.tasks.missed_records |= error != 0;
	if (error)
		return error;
	drop_gone(table);
	map_free(&table->ended);
	return 0;
}

const struct turnover *process_table_turnover(const struct process_table *table)
{
	return &table->reaping.turnover;
}

int process_table_measure(struct process_table *table, bool advances, struct vector *identities,
			  struct vector *clocks)
{
	bool ends_interval =
		!table->interval_began_ns ||
		(advances && table->began_ns - table->interval_began_ns >= RATE_SHORTEST_NS);

	if (vector_reserve(identities, table->processes.count) < 0 ||
	    vector_reserve(clocks, table->processes.count) < 0 ||
	    reaping_settle(&table->reaping, &table->processes, ends_interval) < 0)
		return -ENOMEM;
	if (ends_interval) {
		table->interval_began_ns = table->began_ns;
		table->interval_began_ticks = table->reader.began_ticks;
	}
	identities->count = clocks->count = table->processes.count;
	for (size_t i = 0; i < table->processes.count; i++) {
		struct process *process = *process_at(table, i);

		prefetch_ahead(table, i);
		if (process->has_reaped &&
		    reaping_note_reaper(&table->reaping, process, advances) < 0)
			return -ENOMEM;
		if (!process->resting || !process->row_version)
			process->row_version = ++table->last_row_version;
		process_measure(process, advances);
		table->reaping.turnover.total_cpu_percent += process_total_percent(process);
		*(uint64_t *)vector_at(clocks, i) = process->clock_ns;
		*(struct isotop_identity *)vector_at(identities, i) = process->identity;
	}
	return 0;
}

int process_table_describe(struct process_table *table, const struct kernel_stat *kernel,
			   const struct isotop_schema *schema, struct process_rows **rows,
			   struct isotop_sampler *sampler)
{
	const struct isotop_process *blank =
		schema_table_of(schema, SOURCE_PROCESSES, 0)->layout->blanks[ISOTOP_STATE_OFF];
	uint64_t boot_time_unix =
		kernel->boot_time_state == ISOTOP_STATE_KNOWN ? kernel->boot_time_unix : 0;

	/* It moves when the clock is set, and every `started_unix` with it. */
	if (!boot_time_unix || boot_time_unix != table->boot_time_unix)
		row_cache_free(&table->rows);
	table->boot_time_unix = boot_time_unix;

	struct cached_block *cached = row_cache_take(&table->rows, table->processes.count);

	if (!cached)
		return -ENOMEM;
	for (size_t i = 0; i < table->processes.count; i++) {
		const struct process *process = *process_at(table, i);
		struct isotop_process *row = &cached->block->rows[i];

		prefetch_ahead(table, i);
		prefetch_stale_row(table, cached, i);
		if (cached->stamps[i].version != process->row_version) {
			*row = *blank;
			process_describe(process, &table->reader, kernel, &cached->texts[i], row);
		} else if (cached->stamps[i].read_ns != process->read_ns) {
			row->reading.time_ns = process->read_ns;
		}
		cached->stamps[i] = (struct row_stamp){ process->row_version, process->read_ns };
	}
	*rows = cached->block;
	sampler->frame_path = process_reader_path(&table->reader);
	sampler->frame_path_reason = buffer_text(&table->reader.reason);
	sampler->frame_path_state = ISOTOP_STATE_KNOWN;
	return 0;
}

int process_table_new(const struct isotop_options *options, const struct procfs *procfs,
		      struct feature_loader *loader, unsigned ahead, struct process_table **out)
{
	struct process_table *table = malloc(sizeof(*table));

	if (!table)
		return -ENOMEM;
	*table = (struct process_table){
		.processes = VECTOR(struct process *),
		.spare = VECTOR(struct process *),
		.listed = VECTOR(struct listed),
		.reaping = reaping_empty(),
		.ended = MAP(int32_t, char),
	};

	int error = scope_new(options, procfs, &table->scope);

	if (error) {
		free(table);
		return error;
	}
	error = process_reader_open(&table->reader, options, procfs, loader, ahead,
				    scope_is_small(table->scope));
	if (error) {
		process_table_free(table);
		return error;
	}
	*out = table;
	return 0;
}

/* Under a small scope the frame path can be another. */
static int reopen_reader(struct process_table *table, const struct isotop_options *options,
			 struct feature_loader *loader, bool small_scope)
{
	struct process_reader reader;
	int error =
		process_reader_open(&reader, options, table->reader.procfs, loader, 0, small_scope);

	process_reader_close(error ? &reader : &table->reader);
	if (!error)
		table->reader = reader;
	return error;
}

int process_table_set_scope(struct process_table *table, const struct isotop_options *options,
			    struct feature_loader *loader)
{
	struct scope *scope;
	int error = scope_new(options, table->reader.procfs, &scope);

	if (error)
		return error;
	if (scope_is_small(scope) != scope_is_small(table->scope))
		error = reopen_reader(table, options, loader, scope_is_small(scope));
	scope_free(error ? scope : table->scope);
	if (error)
		return error;
	table->scope = scope;
	table->listed_forks = 0;
	table->reader.tasks.missed_records = true;
	return 0;
}

bool process_table_invalidate(struct process_table *table, int32_t pid)
{
	struct process *process = process_find(&table->processes, pid);

	if (process)
		process_invalidate(process);
	return process != NULL;
}

void process_table_free(struct process_table *table)
{
	if (!table)
		return;
	for (size_t i = 0; i < table->processes.count; i++)
		free(*process_at(table, i));
	vector_free(&table->processes);
	vector_free(&table->spare);
	vector_free(&table->listed);
	row_cache_free(&table->rows);
	reaping_free(&table->reaping);
	map_free(&table->ended);
	process_reader_close(&table->reader);
	scope_free(table->scope);
	free(table);
}

static const char *check_frame_path(const char *value)
{
	static const char *const paths[] = { "auto", "procfs", "cpuclock", "bpf" };

	for (size_t i = 0; i < COUNT_OF(paths); i++) {
		if (strcmp(value, paths[i]) == 0)
			return NULL;
	}
	return "is not one of auto, procfs, cpuclock, bpf";
}

const struct isotop_option process_table_options[] = {
	{ .name = "frame_path",
	  .default_value = "auto",
	  .description = "How a sample reads the processes: auto, procfs, cpuclock or bpf",
	  .check = check_frame_path },
	{ .name = "max_idle_age_ms",
	  .default_value = "2000",
	  .description =
		  "How old the row of a process that has not run may get; 0 reads every time",
	  .maximum = 86400000 },
	{ .name = "skip",
	  .default_value = "",
	  .description =
		  "Columns to leave off, to be cheaper: io (storage and system calls), sizes (shared, text and data), program, exe, cgroup (with the units and the container)",
	  .check = skip_check },
	{ .name = "scope.pids",
	  .default_value = "",
	  .description = "Sample only these processes",
	  .check = options_check_pids },
	{ .name = "scope.tree",
	  .default_value = "",
	  .description = "Sample only these processes and their descendants",
	  .check = options_check_pids },
	{ .name = "scope.cgroup",
	  .default_value = "",
	  .description = "Sample only this cgroup and those below it: its path, or its folder" },
	{ 0 },
};
