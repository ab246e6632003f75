/* The source `threads`: the threads of each process, the busiest processes first. */
#include <isotop/threads.h>
#include <sched.h>
#include <sys/resource.h>

#include "model/snapshot.h"
#include "os/proc_stat.h"
#include "scan/driver.h"
#include "sources/process/task_files.h"

enum { LISTS, ROWS };

/* The private item of each row. */
struct baseline {
	int32_t tid;
	/* Found in the first pass. Later threads do not hold up a complete snapshot. */
	uint32_t original;
	uint64_t start_ticks;
	uint64_t cpu_ticks;
	uint64_t policy;
	struct rate rate;
	struct rate minor_faults;
	struct rate major_faults;
};

static int take_rate(struct visit *visit, struct isotop_thread *row, struct baseline baseline)
{
	double ticks_per_second;

	row->reading.time_ns = isotop_now_ns();
	row->cpu_rate_state = rate_update(&baseline.rate, baseline.cpu_ticks, row->reading.time_ns,
					  &ticks_per_second);
	row->cpu_percent = 100 * ticks_per_second * procfs_seconds(visit->procfs, 1);
	row->fault_rate_state = rate_update(&baseline.minor_faults, row->minor_faults,
					    row->reading.time_ns, &row->minor_fault_rate);
	if (rate_update(&baseline.major_faults, row->major_faults, row->reading.time_ns,
			&row->major_fault_rate) != ISOTOP_STATE_KNOWN)
		row->fault_rate_state = ISOTOP_STATE_PENDING;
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
	row->name = scan_copy_string(visit->scan, stat.name);
	row->state = isotop_scan_string(visit->scan, &stat.state, 1);
	row->cpu_seconds = procfs_seconds(visit->procfs, baseline.cpu_ticks);
	row->last_cpu = stat.last_cpu;
	row->last_cpu_state = stat.last_cpu < 0 ? ISOTOP_STATE_UNSUPPORTED : ISOTOP_STATE_KNOWN;
	row->cpu_user_seconds = procfs_seconds(visit->procfs, stat.user_ticks);
	row->cpu_system_seconds = procfs_seconds(visit->procfs, stat.system_ticks);
	row->minor_faults = stat.minor_faults;
	row->major_faults = stat.major_faults;
	row->nice = stat.nice;
	row->priority = stat.priority;

	char room[POLICY_NAME_SIZE];
	const char *policy = policy_name(stat.policy, room);

	row->policy = scan_copy_string(visit->scan, policy);
	row->policy_state = row->last_cpu_state;
	baseline.policy = stat.policy;
	return take_rate(visit, row, baseline);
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

	int error = task_list_tids(&tasks, &tids);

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

/* Others can change these while a thread sleeps. The system calls cost far less than its `stat`. */
static bool is_scheduled_alike(const struct isotop_thread *row, const struct baseline *baseline)
{
	long policy = syscall(SYS_sched_getscheduler, row->tid) & ~SCHED_RESET_ON_FORK;

	/* The priority of a real-time thread does not follow from its nice value. */
	return policy == (long)baseline->policy && policy != SCHED_FIFO && policy != SCHED_RR &&
	       20 - syscall(SYS_getpriority, PRIO_PROCESS, row->tid) == row->nice;
}

/* While the clock of a process stands still, none of its threads has run, begun or ended. */
static bool all_slept(const struct visit *visit)
{
	size_t count;
	const struct isotop_thread *rows = visit_last_rows(visit, &count);

	if (visit->changes != CHANGE_AGE || !visit->procfs->own_namespace)
		return false;
	for (size_t i = 0; i < count; i++) {
		if (!strchr("SI", *rows[i].state) ||
		    !is_scheduled_alike(&rows[i], visit_last_item(visit, rows[i].tid)))
			return false;
	}
	return count > 0;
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
	ISOTOP_COLUMN(isotop_thread, cpu_user_seconds, "seconds", ISOTOP_COUNTER,
		      "Its CPU time in user mode"),
	ISOTOP_COLUMN(isotop_thread, cpu_system_seconds, "seconds", ISOTOP_COUNTER,
		      "Its CPU time in the kernel"),
	ISOTOP_COLUMN(isotop_thread, nice, "", 0, "From -20, the most favoured, to 19"),
	ISOTOP_COLUMN(isotop_thread, priority, "", 0, "The kernel's priority, as for a process"),
	ISOTOP_COLUMN_IN(isotop_thread, policy, policy, "", 0,
			 "other, fifo, rr, batch, idle, deadline or ext"),
	ISOTOP_COLUMN(isotop_thread, minor_faults, "", ISOTOP_COUNTER,
		      "Page faults that needed no I/O"),
	ISOTOP_COLUMN(isotop_thread, major_faults, "", ISOTOP_COUNTER,
		      "Page faults that needed I/O"),
	ISOTOP_COLUMN_IN(isotop_thread, fault_rate, minor_fault_rate, "1/s", ISOTOP_AMOUNT,
			 "Minor faults since it was last read"),
	ISOTOP_COLUMN_IN(isotop_thread, fault_rate, major_fault_rate, "1/s", ISOTOP_AMOUNT,
			 "Major faults since it was last read"),
	{ 0 },
};

static const struct isotop_table tables[] = {
	[LISTS] = { .extends = "processes",
		    .columns = list_columns,
		    .row_size = sizeof(struct isotop_thread_list) },
	[ROWS] = { .name = "threads",
		   .description = "One row for each thread",
		   .keys = "pid tid name",
		   .default_columns = "pid tid name state cpu_seconds cpu_percent last_cpu nice *",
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
	.description = "Name, state, CPU use, faults and scheduling of each thread",
	.bit = ISOTOP_SOURCE_THREADS,
	.tables = tables,
	.options = options,
	.reads = "/proc/PID/task",
	.scan = driver_scan,
	.data = (void *)&driver,
};
