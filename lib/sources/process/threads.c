/* The source `threads`: the threads of each process, the busiest processes first. */
#include <isotop/threads.h>

#include "model/snapshot.h"
#include "os/proc_stat.h"
#include "scan/budget.h"
#include "util/rate.h"

enum { LISTS, ROWS };

struct list {
	struct isotop_thread_list shown;
	int32_t next_tid; /* Where a budget cut the last pass, or 0. */
	bool passed;	  /* Every thread has had a turn. */
	bool whole;	  /* One visit read them all. */
};

struct row {
	struct isotop_thread shown;
	struct rate rate;
	uint64_t cpu_ticks;
	bool original; /* Found in the first pass. Later ones do not hold up a complete snapshot. */
};

/* One visit to one process. */
struct pass {
	struct isotop_scan *scan;
	struct vector tids;
	struct buffer text;
	int64_t per_process;
	size_t process;
	const struct row *before;
	size_t before_count;
	uint32_t listed;
	bool awaits_rates;
};

static int compare_tids(const void *left, const void *right)
{
	return COMPARE(*(const int32_t *)left, *(const int32_t *)right);
}

static int compare_tid_with_row(const void *tid, const void *row)
{
	return compare_tids(tid, &((const struct isotop_thread *)row)->tid);
}

static void begin(struct pass *pass, size_t process)
{
	pass->process = process;
	pass->before = isotop_scan_rows(pass->scan, ISOTOP_SOURCE_THREADS, ROWS, process,
					&pass->before_count);
	pass->listed = 0;
	pass->awaits_rates = false;
	pass->tids.count = 0;
}

static const struct row *row_before(const struct pass *pass, int32_t tid)
{
	return pass->before ? bsearch(&tid, pass->before, pass->before_count, sizeof(struct row),
				      compare_tid_with_row) :
			      NULL;
}

static void take_rate(const struct pass *pass, struct row *row)
{
	double ticks_per_second;

	row->shown.reading.time_ns = isotop_now_ns();
	row->shown.cpu_rate_state = rate_update(&row->rate, row->cpu_ticks,
						row->shown.reading.time_ns, &ticks_per_second);
	row->shown.cpu_percent =
		100 * ticks_per_second * procfs_seconds(scan_procfs(pass->scan), 1);
}

static void count_row(struct pass *pass, const struct row *row)
{
	pass->listed++;
	pass->awaits_rates |= row->original && row->shown.cpu_rate_state == ISOTOP_STATE_PENDING;
}

/* A thread that has ended, or whose file makes no sense, is left out. */
static int read_thread(struct pass *pass, int folder, int32_t tid, bool original)
{
	struct isotop_scan *scan = pass->scan;
	int error = file_read_record(folder, proc_path(tid, "stat").text, &pass->text);
	struct proc_stat stat;

	if (error || !proc_stat_parse(pass->text.text, &stat))
		return error_is_exit(error) ? 0 : error;

	const struct row *before = row_before(pass, tid);
	struct row *row = isotop_scan_add(scan, ROWS, pass->process);

	if (!row)
		return -ENOMEM;
	row->original = original;
	if (before && before->shown.thread_start_ticks == stat.start_ticks) {
		row->rate = before->rate;
		row->original = before->original;
	}
	row->cpu_ticks = stat.user_ticks + stat.system_ticks;
	row->shown.tid = tid;
	row->shown.thread_start_ticks = stat.start_ticks;
	row->shown.name = isotop_scan_string(scan, stat.name, strlen(stat.name));
	row->shown.state = isotop_scan_string(scan, &stat.state, 1);
	row->shown.cpu_seconds = procfs_seconds(scan_procfs(scan), row->cpu_ticks);
	row->shown.last_cpu = stat.last_cpu;
	row->shown.last_cpu_state =
		stat.last_cpu < 0 ? ISOTOP_STATE_UNSUPPORTED : ISOTOP_STATE_KNOWN;
	take_rate(pass, row);
	count_row(pass, row);
	return 0;
}

/* The kernel lists threads by age, which is not the order of their ids once those wrap. */
static int list_tids(struct pass *pass, struct directory *tasks)
{
	struct directory_entry entry;

	while (directory_next(tasks, &entry)) {
		if (entry.number > 0 && vector_append(&pass->tids, &entry.number) < 0)
			return -ENOMEM;
	}
	vector_sort(&pass->tids, compare_tids);
	return tasks->error;
}

static void finish(const struct pass *pass, struct list *list)
{
	list->shown.threads_listed = pass->listed;
	list->shown.reading.partial =
		list->next_tid || (!list->whole && pass->listed < pass->tids.count);
	list->shown.reading.resuming = !list->passed || pass->awaits_rates;
}

static int64_t read_process(struct isotop_scan *scan, size_t process, int64_t left,
			    struct pass *pass)
{
	CLEANUP(directory_close) struct directory tasks;
	const struct list *before = scan_part(scan, ISOTOP_SOURCE_THREADS, LISTS, process);
	int32_t pid = isotop_scan_process(scan, process)->pid;
	int32_t start_tid = before ? before->next_tid : 0;
	bool passed = before && before->passed;
	int32_t cut_tid = 0;
	int64_t spent = 0;

	begin(pass, process);
	directory_open(&tasks, isotop_scan_proc_fd(scan), proc_path(pid, "task").text);

	int error = list_tids(pass, &tasks);

	for (size_t i = 0; !error && i < pass->tids.count; i++) {
		int32_t tid = *(const int32_t *)vector_at(&pass->tids, i);
		const struct row *kept;

		if (tid >= start_tid && spent < LEAST(left, pass->per_process)) {
			error = read_thread(pass, tasks.fd, tid, !passed);
			spent++;
			continue;
		}
		if (tid >= start_tid && !cut_tid)
			cut_tid = tid;
		kept = row_before(pass, tid);
		if (kept && scan_add_copy(scan, ROWS, process, kept))
			count_row(pass, kept);
	}

	struct list *list = scan_add_part(scan, LISTS, process, error);

	if (!list)
		return spent;
	list->next_tid = cut_tid;
	list->passed = passed || !cut_tid;
	list->whole = !start_tid && !cut_tid;
	finish(pass, list);
	if (cut_tid)
		isotop_scan_explain(
			scan, "%s ran out inside a process, and a later cycle goes on there",
			left < pass->per_process ? "threads.budget" : "threads.per_process");
	return spent;
}

/* A thread's `stat` blocks while its process is stuck inside exec. */
static int64_t visit(struct isotop_scan *scan, size_t process, int64_t left, void *data)
{
	int64_t spent = 0;

	if (isotop_scan_enter(scan, process))
		spent = read_process(scan, process, left, data);
	else
		scan_add_part(scan, LISTS, process, -ETIMEDOUT);
	isotop_scan_leave(scan);
	return spent;
}

static bool all_slept(const struct pass *pass)
{
	for (size_t i = 0; i < pass->before_count; i++) {
		if (!strchr("SI", *pass->before[i].shown.state))
			return false;
	}
	return true;
}

/* While the clock of a process stands still, none of its threads has run, begun or ended. */
static bool wants(struct isotop_scan *scan, size_t process, void *data)
{
	const struct list *before = scan_part(scan, ISOTOP_SOURCE_THREADS, LISTS, process);
	struct pass *pass = data;

	begin(pass, process);
	if (scan_has_run(scan, process) || !before || !before->whole || !all_slept(pass))
		return true;
	for (size_t i = 0; i < pass->before_count; i++) {
		struct row *row = scan_add_copy(scan, ROWS, process, &pass->before[i]);

		if (!row)
			return false;
		take_rate(pass, row);
		count_row(pass, row);
	}

	struct list *list = isotop_scan_add(scan, LISTS, process);

	if (list) {
		list->passed = true;
		list->whole = true;
		finish(pass, list);
	}
	return false;
}

static int scan_threads(struct isotop_scan *scan, void *state)
{
	struct pass pass = {
		.scan = scan,
		.tids = VECTOR(int32_t),
		.per_process = isotop_scan_option_number(scan, "threads.per_process"),
	};
	const struct budget budget = {
		.option = "threads.budget",
		.amount = isotop_scan_option_number(scan, "threads.budget"),
		.visit = visit,
		.wants = wants,
		.data = &pass,
	};
	int error = budget_spend(scan, &budget);

	vector_free(&pass.tids);
	buffer_free(&pass.text);
	return error;
}

const struct isotop_thread_list *isotop_snapshot_thread_list(const struct isotop_snapshot *snapshot,
							     size_t process)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_THREADS, LISTS, process);
}

size_t isotop_snapshot_thread_count(const struct isotop_snapshot *snapshot)
{
	return snapshot_count(snapshot, ISOTOP_SOURCE_THREADS, ROWS);
}

const struct isotop_thread *isotop_snapshot_thread(const struct isotop_snapshot *snapshot,
						   size_t index)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_THREADS, ROWS, index);
}

static const struct isotop_column list_columns[] = {
	ISOTOP_COLUMN(isotop_thread_list, threads_listed, "", ISOTOP_AMOUNT,
		      "Its rows in the table threads"),
	{ 0 },
};

static const struct isotop_column row_columns[] = {
	ISOTOP_OWNER_COLUMNS(isotop_thread),
	ISOTOP_COLUMN(isotop_thread, tid, "", 0, "The thread; the main one has the process's pid"),
	ISOTOP_COLUMN(isotop_thread, thread_start_ticks, "ticks", 0, "When the thread started"),
	ISOTOP_COLUMN(isotop_thread, name, "", 0, "The thread's own name"),
	ISOTOP_COLUMN(isotop_thread, state, "", 0, "One letter, as for a process"),
	ISOTOP_COLUMN(isotop_thread, cpu_seconds, "seconds", ISOTOP_COUNTER, "Its CPU time"),
	ISOTOP_COLUMN_IN(isotop_thread, cpu_rate, cpu_percent, "percent", ISOTOP_AMOUNT,
			 "Of one core, since it was last read"),
	ISOTOP_COLUMN_IN(isotop_thread, last_cpu, last_cpu, "", 0, "The CPU that it last ran on"),
	{ 0 },
};

static const struct isotop_table tables[] = {
	[LISTS] = { .extends = "processes",
		    .columns = list_columns,
		    .row_size = sizeof(struct list) },
	[ROWS] = { .name = "threads",
		   .description = "One row for each thread",
		   .keys = "pid tid name",
		   .columns = row_columns,
		   .row_size = sizeof(struct row) },
	{ 0 },
};

static const struct isotop_option options[] = {
	{ .name = "threads.budget",
	  .default_value = "8192",
	  .description = "The most threads to read in one cycle",
	  .minimum = 1,
	  .maximum = INT32_MAX },
	{ .name = "threads.per_process",
	  .default_value = "1024",
	  .description = "The most threads of one process to read in one cycle",
	  .minimum = 1,
	  .maximum = INT32_MAX },
	{ 0 },
};

const struct isotop_source threads_source = {
	.name = "threads",
	.description = "Name, state and CPU use of each thread",
	.bit = ISOTOP_SOURCE_THREADS,
	.tables = tables,
	.options = options,
	.reads = "/proc/PID/task",
	.scan = scan_threads,
};
