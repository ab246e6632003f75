/*
 * The source `delays`: the time that each process has waited for a CPU, for I/O and for swap.
 *
 * The kernel adds a wait to its counter when the wait ends, and the thread then runs. So the files
 * are read only for a process whose CPU clock has moved; the rates of the others are dated anew.
 */
#include <isotop/delays.h>

#include "model/snapshot.h"
#include "os/proc_stat.h"
#include "scan/driver.h"
#include "scan/stuck.h"
#include "sources/process/swap_wait.h"
#include "sources/process/task_files.h"

/* The private state of a process, in nanoseconds. */
struct waits {
	struct task_counter cpu;
	struct task_counter io;
	struct task_counter swap;
};

/* The private item of each thread. */
struct thread_waits {
	int32_t tid;
	uint32_t padding;
	uint64_t cpu_ns;
	uint64_t io_ns;
};

/* One cycle. The errors say why a kind of wait cannot be read for any process. */
struct pass {
	int cpu_error;
	int io_error;
	int swap_error;
	struct swap_waits swap;
};

static int read_cpu_wait(struct visit *visit, int folder, struct thread_waits *thread)
{
	int error =
		file_read_record(folder, proc_path(thread->tid, "schedstat").text, &visit->text);

	if (error)
		return error;
	return task_parse_cpu_wait(visit->text.text, &thread->cpu_ns) == ISOTOP_STATE_KNOWN ?
		       0 :
		       -EBADMSG;
}

static int read_io_wait(struct visit *visit, int folder, struct thread_waits *thread)
{
	int error = file_read_record(folder, proc_path(thread->tid, "stat").text, &visit->text);
	struct proc_stat stat;

	if (error || !proc_stat_parse(visit->text.text, &stat))
		return error ? error : -EBADMSG;
	thread->io_ns = stat.io_wait_ticks * (uint64_t)visit->procfs->tick_ns;
	return 0;
}

/* A thread that has ended is no failure. */
static int note_failure(struct task_counter *total, int error)
{
	if (error && !error_is_exit(error))
		total->state = ISOTOP_STATE_UNREADABLE;
	return error_is_exhaustion(error) ? error : 0;
}

static int read_thread(struct visit *visit, int folder, int32_t tid)
{
	const struct pass *pass = visit->data;
	const struct thread_waits *known = visit_last_item(visit, tid);
	const struct thread_waits last = known ? *known : (struct thread_waits){ tid };
	struct thread_waits thread = last;
	struct waits *waits = visit->state;
	int error = 0;

	if (!pass->cpu_error)
		error = note_failure(&waits->cpu, read_cpu_wait(visit, folder, &thread));
	if (!error && !pass->io_error)
		error = note_failure(&waits->io, read_io_wait(visit, folder, &thread));
	task_counter_add(&waits->cpu, last.cpu_ns, thread.cpu_ns);
	task_counter_add(&waits->io, last.io_ns, thread.io_ns);
	return error ? error : vector_append(&visit->items, &thread);
}

static int read_waits(struct visit *visit)
{
	CLEANUP(directory_close) struct directory tasks;
	CLEANUP(vector_free) struct vector tids = VECTOR(int32_t);
	struct pass *pass = visit->data;
	struct waits *waits = visit->state;

	directory_open(&tasks, visit->procfs->fd, proc_path(visit->pid, "task").text);
	waits->cpu.state = error_state(pass->cpu_error);
	waits->io.state = error_state(pass->io_error);

	int error = task_list_tids(&tasks, &tids);

	for (size_t i = 0; !error && i < tids.count; i++) {
		scan_show_progress(visit->scan);
		error = read_thread(visit, tasks.fd, *(const int32_t *)vector_at(&tids, i));
	}
	/* The driver drops the items of a failed read, so the totals start again with them. */
	if (error) {
		*waits = (struct waits){ 0 };
		return error;
	}
	error = pass->swap_error ? pass->swap_error :
				   swap_waits_read(&pass->swap, visit->pid, &waits->swap.value);
	waits->swap.state = error_state(error);
	return 0;
}

static int keep_waits(struct visit *visit)
{
	size_t count;
	const struct thread_waits *threads = visit_last_items(visit, &count);
	int error = 0;

	for (size_t i = 0; !error && i < count; i++)
		error = vector_append(&visit->items, &threads[i]);
	return error;
}

static void describe(struct task_counter *wait, int64_t time_ns, double *seconds, double *percent,
		     uint8_t *state, uint8_t *rate_state)
{
	task_counter_date(wait, time_ns);
	*seconds = (double)wait->value / (double)NS_PER_SECOND;
	*percent = 100 * wait->per_second / (double)NS_PER_SECOND;
	*state = (uint8_t)wait->state;
	*rate_state = (uint8_t)wait->rate_state;
}

static int read_process(struct visit *visit)
{
	const struct pass *pass = visit->data;
	struct waits *waits = visit->state;
	/* The sysctl can have been switched while the process slept. */
	bool holds = visit->changes == CHANGE_AGE && waits->io.state == error_state(pass->io_error);
	int error = holds ? keep_waits(visit) : read_waits(visit);
	struct isotop_delays *part = error ? NULL : visit_part(visit);

	if (!part)
		return error ? error : -ENOMEM;

	int64_t now_ns = isotop_now_ns();

	describe(&waits->cpu, now_ns, &part->cpu_wait_seconds, &part->cpu_wait_percent,
		 &part->cpu_wait_state, &part->cpu_wait_rate_state);
	describe(&waits->io, now_ns, &part->io_wait_seconds, &part->io_wait_percent,
		 &part->io_wait_state, &part->io_wait_rate_state);
	describe(&waits->swap, now_ns, &part->swap_wait_seconds, &part->swap_wait_percent,
		 &part->swap_wait_state, &part->swap_wait_rate_state);
	return 0;
}

/* A kernel has the file for every task or for none, so the first living process tells. */
static int check_schedstat(struct isotop_scan *scan)
{
	int proc = isotop_scan_proc_fd(scan);

	for (size_t i = 0; i < isotop_scan_process_count(scan); i++) {
		int32_t pid = isotop_scan_process(scan, i)->pid;

		if (faccessat(proc, proc_path(pid, "schedstat").text, F_OK, 0) == 0)
			return 0;
		if (errno == ENOENT && procfs_has_process(scan_procfs(scan), pid)) {
			isotop_scan_explain(scan, "this kernel has no /proc/PID/schedstat");
			return -ENOSYS;
		}
	}
	return 0;
}

static int check_accounting(struct isotop_scan *scan)
{
	int64_t on;
	int error = file_read_number(isotop_scan_proc_fd(scan), "sys/kernel/task_delayacct", &on);

	if (error)
		isotop_scan_explain(scan,
				    "no waits for I/O and swap: cannot read the sysctl "
				    "kernel.task_delayacct: %s",
				    error_text(error));
	else if (!on)
		isotop_scan_explain(scan, "no waits for I/O and swap: delay accounting is off; "
					  "set the sysctl kernel.task_delayacct to 1");
	return error || on ? error : -EOPNOTSUPP;
}

static int open_swap(struct isotop_scan *scan, struct swap_waits *swap)
{
	if (!scan_procfs(scan)->own_namespace) {
		isotop_scan_explain(scan,
				    "no waits for swap: the proc root is another pid namespace's");
		return -EOPNOTSUPP;
	}

	int error = swap_waits_open(swap);

	if (error)
		isotop_scan_explain(scan, "no waits for swap: cannot ask taskstats: %s",
				    error_is_refusal(error) ? "that takes CAP_NET_ADMIN" :
							      error_text(error));
	return error;
}

static int scan_delays(struct isotop_scan *scan, void *state)
{
	static const struct driver driver = {
		.invalidated_by = CHANGE_RAN,
		.budget = "delays.budget",
		.state_size = sizeof(struct waits),
		.item_size = sizeof(struct thread_waits),
		.read = read_process,
	};
	struct pass pass = { .cpu_error = check_schedstat(scan) };

	pass.io_error = check_accounting(scan);
	pass.swap_error = pass.io_error ? pass.io_error : open_swap(scan, &pass.swap);

	int error = driver_run(scan, &driver, &pass);

	swap_waits_close(&pass.swap);
	return error;
}

const struct isotop_delays *isotop_snapshot_delays(const struct isotop_snapshot *snapshot,
						   size_t process)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_DELAYS, 0, process);
}

#define COLUMN(...) ISOTOP_COLUMN_IN(isotop_delays, __VA_ARGS__)

static const struct isotop_column columns[] = {
	COLUMN(cpu_wait, cpu_wait_seconds, "seconds", ISOTOP_COUNTER,
	       "Time that its threads were ready to run, and had no CPU"),
	COLUMN(cpu_wait_rate, cpu_wait_percent, "percent", ISOTOP_AMOUNT,
	       "That wait as a share of the time since it was last read"),
	COLUMN(io_wait, io_wait_seconds, "seconds", ISOTOP_COUNTER,
	       "Time that its threads waited for block I/O"),
	COLUMN(io_wait_rate, io_wait_percent, "percent", ISOTOP_AMOUNT,
	       "That wait as a share of the time since it was last read"),
	COLUMN(swap_wait, swap_wait_seconds, "seconds", ISOTOP_COUNTER,
	       "Time that its threads waited for pages from swap"),
	COLUMN(swap_wait_rate, swap_wait_percent, "percent", ISOTOP_AMOUNT,
	       "That wait as a share of the time since it was last read"),
	{ 0 },
};

static const struct isotop_table tables[] = {
	{ .extends = "processes", .columns = columns, .row_size = sizeof(struct isotop_delays) },
	{ 0 },
};

static const struct isotop_option options[] = {
	{ .name = "delays.budget",
	  .default_value = "16384",
	  .description = "The most processes to read the waits of in one cycle",
	  .minimum = 1,
	  .maximum = INT32_MAX },
	{ 0 },
};

const struct isotop_source delays_source = {
	.name = "delays",
	.description = "Time spent waiting for a CPU, for I/O and for swap",
	.bit = ISOTOP_SOURCE_DELAYS,
	.tables = tables,
	.options = options,
	.reads = "/proc/PID/task",
	.scan = scan_delays,
};
