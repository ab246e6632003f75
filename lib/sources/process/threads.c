/* The source `threads`: the threads of each process, the busiest processes first. */
#include <isotop/threads.h>

#include "model/snapshot.h"
#include "os/proc_stat.h"
#include "scan/driver.h"
#include "util/rate.h"

enum { LISTS, ROWS };

/* The private item of each row. */
struct baseline {
	int32_t tid;
	uint32_t original; /* Found in the first pass. Later ones do not hold up a complete
			      snapshot. */
	uint64_t start_ticks;
	uint64_t cpu_ticks;
	struct rate rate;
};

static int compare_tids(const void *left, const void *right)
{
	return COMPARE(*(const int32_t *)left, *(const int32_t *)right);
}

static int take_rate(struct visit *visit, struct isotop_thread *row, struct baseline baseline)
{
	double ticks_per_second;

	row->reading.time_ns = isotop_now_ns();
	row->cpu_rate_state = rate_update(&baseline.rate, baseline.cpu_ticks, row->reading.time_ns,
					  &ticks_per_second);
	row->cpu_percent = 100 * ticks_per_second * procfs_seconds(visit->procfs, 1);
	return vector_append(&visit->items, &baseline);
}

/* A thread that has ended, or whose file makes no sense, is left out. */
static int read_thread(struct visit *visit, int folder, int32_t tid)
{
	int error = file_read_record(folder, proc_path(tid, "stat").text, &visit->text);
	struct proc_stat stat;

	if (error || !proc_stat_parse(visit->text.text, &stat))
		return error_is_exit(error) ? 0 : error;

	const struct baseline *last = visit_last_item(visit, tid);
	struct baseline baseline = { tid, visit->first_pass, stat.start_ticks };
	struct isotop_thread *row = visit_add(visit, tid);

	if (!row)
		return -ENOMEM;
	if (last && last->start_ticks == stat.start_ticks)
		baseline = *last;
	baseline.cpu_ticks = stat.user_ticks + stat.system_ticks;
	row->thread_start_ticks = stat.start_ticks;
	row->name = isotop_scan_string(visit->scan, stat.name, strlen(stat.name));
	row->state = isotop_scan_string(visit->scan, &stat.state, 1);
	row->cpu_seconds = procfs_seconds(visit->procfs, baseline.cpu_ticks);
	row->last_cpu = stat.last_cpu;
	row->last_cpu_state = stat.last_cpu < 0 ? ISOTOP_STATE_UNSUPPORTED : ISOTOP_STATE_KNOWN;
	return take_rate(visit, row, baseline);
}

/* The kernel lists threads by age, which is not the order of their ids once those wrap. */
static int list_tids(struct directory *tasks, struct vector *tids)
{
	struct directory_entry entry;

	while (directory_next(tasks, &entry)) {
		if (entry.number > 0 && vector_append(tids, &entry.number) < 0)
			return -ENOMEM;
	}
	vector_sort(tids, compare_tids);
	return tasks->error;
}

static int read_threads(struct visit *visit, struct isotop_thread_list *list)
{
	CLEANUP(directory_close) struct directory tasks;
	CLEANUP(vector_free) struct vector tids = VECTOR(int32_t);
	int64_t per_process = isotop_scan_option_number(visit->scan, "threads.per_process");

	if (per_process <= visit->most_items) {
		visit->most_items = per_process;
		visit->limited_by = "threads.per_process";
	}
	directory_open(&tasks, visit->procfs->fd, proc_path(visit->pid, "task").text);

	int error = list_tids(&tasks, &tids);

	for (size_t i = 0; !error && i < tids.count; i++) {
		int32_t tid = *(const int32_t *)vector_at(&tids, i);

		if (visit_takes(visit, tid))
			error = read_thread(visit, tasks.fd, tid);
	}
	/* Threads that began behind the cursor wait for the next pass. */
	list->reading.partial = visit->start_key && visit->rows.count < tids.count;
	visit->again = visit->start_key != 0;
	return error;
}

/* While the clock of a process stands still, none of its threads has run, begun or ended. */
static bool all_slept(const struct visit *visit)
{
	size_t count;
	const struct isotop_thread *rows = visit_last_rows(visit, &count);

	for (size_t i = 0; i < count; i++) {
		if (!strchr("SI", *rows[i].state))
			return false;
	}
	return count && visit->changes == CHANGE_AGE;
}

static int repeat_threads(struct visit *visit)
{
	size_t count;
	const struct isotop_thread *rows = visit_last_rows(visit, &count);
	const struct baseline *baselines = visit_last_items(visit, &count);
	int error = 0;

	for (size_t i = 0; !error && i < count; i++) {
		struct isotop_thread *row = visit_add(visit, rows[i].tid);

		if (!row)
			return -ENOMEM;
		*row = rows[i];
		error = take_rate(visit, row, baselines[i]);
	}
	return error;
}

static int read_process(struct visit *visit)
{
	struct isotop_thread_list *list = visit_part(visit);

	if (!list)
		return -ENOMEM;

	int error = all_slept(visit) ? repeat_threads(visit) : read_threads(visit, list);

	if (error || isotop_scan_cancelled(visit->scan))
		return error;
	list->threads_listed = (uint32_t)visit->rows.count;
	for (size_t i = 0; i < visit->rows.count; i++) {
		const struct isotop_thread *row = *(void **)vector_at(&visit->rows, i);

		list->reading.resuming |=
			((struct baseline *)vector_at(&visit->items, i))->original &&
			row->cpu_rate_state == ISOTOP_STATE_PENDING;
	}
	return 0;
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
		    .row_size = sizeof(struct isotop_thread_list) },
	[ROWS] = { .name = "threads",
		   .description = "One row for each thread",
		   .keys = "pid tid name",
		   .columns = row_columns,
		   .row_size = sizeof(struct isotop_thread) },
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

/* A row has a rate since the last cycle, so each cycle dates it anew, if without a read. */
static const struct driver driver = {
	.invalidated_by = CHANGE_RAN,
	.budget = "threads.budget",
	.item_size = sizeof(struct baseline),
	.keyed_table = ROWS,
	.key_offset = offsetof(struct isotop_thread, tid),
	.read = read_process,
};

const struct isotop_source threads_source = {
	.name = "threads",
	.description = "Name, state and CPU use of each thread",
	.bit = ISOTOP_SOURCE_THREADS,
	.tables = tables,
	.options = options,
	.reads = "/proc/PID/task",
	.scan = driver_scan,
	.data = (void *)&driver,
};
