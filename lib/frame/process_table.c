#include "frame/process_table.h"

#include "frame/process.h"
#include "frame/scope.h"
#include "model/snapshot_builder.h"
#include "util/map.h"

/* A process that has gone since the last sample. */
struct departure {
	int32_t ppid;
	uint64_t shown[IO_COUNTERS]; /* Its I/O up to the last sample. */
};

struct process_table {
	struct process_reader reader;
	struct scope *scope;
	struct vector processes; /* Pointers, in the order of their pids. */
	struct vector spare;	 /* The next such list, while it is made. */
	struct vector listed;	 /* The pids of the last listing. */
	uint64_t listed_forks;
	int64_t listed_ns;
	int64_t began_ns;
	bool any_gone;
	struct map departures; /* By pid. */
	struct map ended;      /* The pids of those that exited since the last sample. */
};

static struct process **process_at(const struct process_table *table, size_t index)
{
	return vector_at(&table->processes, index);
}

static int compare_pid(const void *pid, const void *entry)
{
	return COMPARE(*(const int32_t *)pid, (*(struct process *const *)entry)->pid);
}

static struct process *find(const struct process_table *table, int32_t pid)
{
	struct process **entry = vector_search(&table->processes, &pid, compare_pid);

	return entry ? *entry : NULL;
}

static int note_departure(struct process_table *table, const struct process *process)
{
	if (!process->checked_ns)
		return 0;

	struct departure *departure = map_insert(&table->departures, &process->pid);

	if (!departure || !map_insert(&table->ended, &process->pid))
		return -ENOMEM;
	departure->ppid = process->stat.ppid;
	for (size_t i = 0; i < IO_COUNTERS; i++)
		departure->shown[i] = process->baselines[i].counter;
	return 0;
}

/*
 * Deal with what a read found. An entry that has gone stays in the list until drop_gone(), with
 * nothing but its pid.
 */
static int apply_outcome(struct process_table *table, struct process *process, bool was_zombie,
			 int outcome)
{
	while (outcome == PROCESS_REPLACED || outcome == PROCESS_GONE) {
		if (note_departure(table, process) < 0)
			return -ENOMEM;
		*process = (struct process){ .pid = process->pid };
		table->any_gone = true;
		if (outcome == PROCESS_GONE)
			return 0;
		outcome = process_read(&table->reader, process);
	}
	if (outcome < 0)
		return outcome;
	if (process->stat.state == 'Z' && !was_zombie && !map_insert(&table->ended, &process->pid))
		return -ENOMEM;
	return 0;
}

static int update(struct process_table *table, struct process *process,
		  const struct task_entry *task)
{
	bool was_zombie = process->stat.state == 'Z';

	return apply_outcome(table, process, was_zombie,
			     process_update(&table->reader, process, task));
}

static int reread(struct process_table *table, struct process *process)
{
	bool was_zombie = process->stat.state == 'Z';

	return apply_outcome(table, process, was_zombie, process_read(&table->reader, process));
}

static void drop_gone(struct process_table *table)
{
	size_t kept = 0;

	if (!table->any_gone && !scope_is_narrowed(table->scope))
		return;
	table->any_gone = false;
	for (size_t i = 0; i < table->processes.count; i++) {
		struct process *process = *process_at(table, i);

		if (process->checked_ns &&
		    scope_admits(table->scope, process->pid, process->stat.start_ticks))
			*process_at(table, kept++) = process;
		else
			free(process);
	}
	table->processes.count = kept;
}

/* Make the table's entries those of the listing. */
static int adopt_listing(struct process_table *table)
{
	const int32_t *pids = table->listed.items;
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

		if (process && (listed == table->listed.count || process->pid < pids[listed])) {
			error = note_departure(table, process) < 0 ? -ENOMEM : error;
			free(process);
			known++;
			continue;
		}
		if (process && process->pid == pids[listed])
			known++;
		else if ((process = calloc(1, sizeof(*process))))
			process->pid = pids[listed];
		if (process)
			*(struct process **)vector_at(next, next->count++) = process;
		else
			error = -ENOMEM;
		listed++;
	}

	struct vector old = table->processes;

	table->processes = *next;
	table->spare = old;
	return error;
}

static int list(struct process_table *table)
{
	if (process_reader_iterates(&table->reader) && !scope_is_narrowed(table->scope))
		return tasks_list(&table->reader.tasks, &table->listed);
	return scope_list(table->scope, &table->listed);
}

/* Two owners of a pid can have used the very same CPU time. The clock then vouches for nothing. */
static void doubt_reused_pids(const struct process_table *table)
{
	for (size_t i = 0; i < table->processes.count; i++) {
		struct process *process = *process_at(table, i);
		uint64_t inode = scope_inode(table->scope, process->pid);

		if (!inode || inode != process->inode)
			process->clock_ns = 0;
		process->inode = inode;
	}
}

/* With no fork anywhere on the machine, there is no new process to find. */
static int list_if_needed(struct process_table *table, const struct kernel_stat *kernel)
{
	if (table->reader.procfs->real && kernel->forks && kernel->forks == table->listed_forks &&
	    table->began_ns - table->listed_ns < table->reader.max_idle_ns &&
	    !scope_changes_without_forks(table->scope))
		return 0;

	int error = list(table);

	if (!error)
		error = adopt_listing(table);
	if (table->reader.use_clock && !process_reader_iterates(&table->reader))
		doubt_reused_pids(table);
	table->listed_forks = error ? 0 : kernel->forks;
	table->listed_ns = table->began_ns;
	return error;
}

/*
 * An orphan has a new parent though it has not run. And a child that comes before its parent in
 * the list may have been reaped between their two reads.
 */
static int revisit_children(struct process_table *table, bool any_reaped)
{
	int error = 0;

	for (size_t i = 0;
	     !error && (any_reaped || table->ended.count) && i < table->processes.count; i++) {
		struct process *process = *process_at(table, i);
		int32_t ppid = process->stat.ppid;
		const struct process *later_parent = ppid > process->pid ? find(table, ppid) : NULL;

		if (map_find(&table->ended, &ppid))
			error = reread(table, process);
		else if (later_parent && later_parent->reaped_ns >= table->began_ns)
			error = update(table, process, NULL);
	}
	return error;
}

/*
 * The living process that a departed one's I/O went to, if all in between waited for theirs. Those
 * in between are pointed straight at the heir, so that a long chain is followed only once.
 */
static struct process *find_heir(struct process_table *table, struct departure *departure)
{
	const struct departure *elder;
	int32_t heir = departure->ppid;

	/* Reused pids can make a circle, which has no heir. */
	for (size_t steps = 0; (elder = map_find(&table->departures, &heir)); steps++)
		heir = steps < table->departures.count ? elder->ppid : 0;
	while (departure && departure->ppid != heir) {
		struct departure *parent = map_find(&table->departures, &departure->ppid);

		departure->ppid = heir;
		departure = parent;
	}
	return find(table, heir);
}

/* The kernel adds a reaped child's I/O to its parent's. Keep it from showing in a rate twice. */
static int discount_reaped_io(struct process_table *table)
{
	int64_t swept_ns = isotop_now_ns();
	struct departure *departure;

	for (size_t position = 0; (departure = map_next(&table->departures, &position, NULL));) {
		struct process *heir = find_heir(table, departure);

		if (!heir || !heir->checked_ns)
			continue;

		/* It may have been read just before it reaped. An exit can wait a sample. */
		int outcome = heir->checked_ns < swept_ns ? process_read(&table->reader, heir) :
							    PROCESS_ALIVE;

		if (outcome < 0)
			return outcome;
		for (size_t i = 0; heir->reaped_ns >= table->began_ns && i < IO_COUNTERS; i++) {
			struct rate *baseline = &heir->baselines[i];

			if (heir->counters[i] > baseline->counter)
				baseline->counter += LEAST(departure->shown[i],
							   heir->counters[i] - baseline->counter);
		}
	}
	return 0;
}

static int sweep(struct process_table *table, const struct kernel_stat *kernel)
{
	bool any_reaped = false;
	int error = list_if_needed(table, kernel);

	for (size_t i = 0; !error && i < table->processes.count; i++) {
		struct process *process = *process_at(table, i);

		if (process->young)
			*process = (struct process){ .pid = process->pid, .inode = process->inode };
		error = update(table, process, tasks_find(&table->reader.tasks, process->pid, i));
		any_reaped |= process->reaped_ns >= table->began_ns;
	}
	if (!error)
		error = revisit_children(table, any_reaped);
	return error ? error : discount_reaped_io(table);
}

int process_table_read(struct process_table *table, const struct kernel_stat *kernel,
		       int64_t began_ns)
{
	table->began_ns = began_ns;

	int error = process_reader_begin(&table->reader, began_ns);

	if (!error)
		error = sweep(table, kernel);

	/* After an error, new entries stay unread and departures unsettled for the next sample. */
	if (error)
		return error;
	drop_gone(table);
	map_free(&table->departures);
	map_free(&table->ended);
	return 0;
}

int process_table_measure(struct process_table *table, bool advances, struct vector *identities,
			  struct vector *clocks)
{
	if (vector_reserve(identities, table->processes.count) < 0 ||
	    vector_reserve(clocks, table->processes.count) < 0)
		return -ENOMEM;
	identities->count = clocks->count = table->processes.count;
	for (size_t i = 0; i < table->processes.count; i++) {
		struct process *process = *process_at(table, i);

		process_measure(process, advances);
		*(uint64_t *)vector_at(clocks, i) = process->clock_ns;
		*(struct isotop_identity *)vector_at(identities, i) = (struct isotop_identity){
			.pid = process->pid,
			.name_hash = process->name_hash,
			.start_ticks = process->stat.start_ticks,
			.rss_bytes = process->stat.rss_pages * table->reader.procfs->page_bytes,
			.cpu_percent = process->rates[COUNTER_CPU_NS] * 100 / (double)NS_PER_SECOND,
		};
	}
	return 0;
}

int process_table_describe(const struct process_table *table, const struct kernel_stat *kernel,
			   struct snapshot_builder *builder, struct isotop_sampler *sampler)
{
	struct isotop_process *rows = snapshot_builder_processes(builder);
	struct arena *strings = snapshot_builder_strings(builder);

	for (size_t i = 0; i < table->processes.count; i++)
		process_describe(*process_at(table, i), table->reader.procfs, kernel, strings,
				 &rows[i]);
	sampler->frame_path = process_reader_path(&table->reader);
	sampler->frame_path_reason = buffer_text(&table->reader.reason);
	sampler->frame_path_state = ISOTOP_STATE_KNOWN;
	return strings->failed ? -ENOMEM : 0;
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
		.listed = VECTOR(int32_t),
		.departures = MAP(int32_t, struct departure),
		.ended = MAP(int32_t, char),
	};

	int error = scope_new(options, procfs, &table->scope);

	if (error) {
		free(table);
		return error;
	}
	error = process_reader_open(&table->reader, options, procfs, loader, ahead,
				    scope_is_narrowed(table->scope));
	if (error) {
		process_table_free(table);
		return error;
	}
	*out = table;
	return 0;
}

/* Under a scope the frame path can be another. */
static int reopen_reader(struct process_table *table, const struct isotop_options *options,
			 struct feature_loader *loader, bool scoped)
{
	struct process_reader reader;
	int error = process_reader_open(&reader, options, table->reader.procfs, loader, 0, scoped);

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
	if (scope_is_narrowed(scope) != scope_is_narrowed(table->scope))
		error = reopen_reader(table, options, loader, scope_is_narrowed(scope));
	scope_free(error ? scope : table->scope);
	if (error)
		return error;
	table->scope = scope;
	table->listed_forks = 0;
	return 0;
}

bool process_table_invalidate(struct process_table *table, int32_t pid)
{
	struct process *process = find(table, pid);

	if (process) {
		process->clock_ns = 0;
		process->io_retry_ns = 0;
	}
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
	map_free(&table->departures);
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
