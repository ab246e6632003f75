/*
 * The source `thread_detail`: what takes further files of each thread that `threads` lists.
 *
 * A visit keeps what it reads of a thread in a private item. The parts are made from those items
 * after all visits, one for each row of `threads`, so that they line up with those rows even for a
 * process that a budget or a stuck read has left out of this cycle.
 */
#include <isotop/thread_detail.h>
#include <isotop/threads.h>
#include <stdio.h>

#include "model/snapshot.h"
#include "scan/driver.h"
#include "sources/process/task_files.h"
#include "util/text.h"

enum { TOTALS, DETAILS };
enum counter { VOLUNTARY, INVOLUNTARY, READ_BYTES, WRITE_BYTES, CPU_WAIT_NS, COUNTER_COUNT };

/* The private state of a process. */
struct switch_totals {
	struct task_counter counters[INVOLUNTARY + 1];
};

struct thread_item {
	int32_t tid;
	uint32_t wait_channel_state;
	uint64_t start_ticks;
	int64_t time_ns;
	struct task_counter counters[COUNTER_COUNT];
	struct io_priority io_priority;
	char wait_channel[64];
};

static const struct isotop_thread *listed_thread(struct isotop_scan *scan, size_t process,
						 size_t index)
{
	return isotop_scan_row(scan, ISOTOP_SOURCE_THREADS, "threads", process, index);
}

static int read_file(struct visit *visit, int32_t tid, const char *name)
{
	char path[48];

	snprintf(path, sizeof(path), "task/%d/%s", tid, name);
	return procfs_read(visit->procfs, visit->pid, path, &visit->text);
}

/* A file that is absent or refused costs only its own columns. */
static int read_files(struct visit *visit, struct thread_item *item)
{
	struct task_counter *counters = item->counters;
	int error = read_file(visit, item->tid, "status");

	if (error_is_exit(error) || error_is_exhaustion(error))
		return error;
	counters[VOLUNTARY].state = counters[INVOLUNTARY].state =
		error ? error_state(error) :
			task_parse_switches(visit->text.text, &counters[VOLUNTARY].value,
					    &counters[INVOLUNTARY].value);

	if (error_is_exhaustion(error = read_file(visit, item->tid, "schedstat")))
		return error;
	counters[CPU_WAIT_NS].state =
		error ? error_state(error) :
			task_parse_cpu_wait(visit->text.text, &counters[CPU_WAIT_NS].value);

	if (error_is_exhaustion(error = read_file(visit, item->tid, "io")))
		return error;

	const char *io = buffer_text(&visit->text);
	bool refused = error_is_refusal(error);
	bool parsed = text_field(io, "read_bytes", &counters[READ_BYTES].value) &&
		      text_field(io, "write_bytes", &counters[WRITE_BYTES].value);

	counters[READ_BYTES].state = counters[WRITE_BYTES].state =
		error ? error_state(error) :
			task_keys_state(parsed, io, KEYS("read_bytes", "write_bytes"));

	if (error_is_exhaustion(error = read_file(visit, item->tid, "wchan")))
		return error;
	item->wait_channel_state =
		error ? error_state(error) : task_parse_wait_channel(&visit->text, refused);
	snprintf(item->wait_channel, sizeof(item->wait_channel), "%s", buffer_text(&visit->text));
	return 0;
}

static int read_thread(struct visit *visit, const struct isotop_thread *thread)
{
	const struct thread_item *last = visit_last_item(visit, thread->tid);
	struct switch_totals *totals = visit->state;
	struct thread_item item = { thread->tid, .start_ticks = thread->thread_start_ticks };

	if (last && last->start_ticks == item.start_ticks)
		item = *last;

	const uint64_t before[] = { item.counters[VOLUNTARY].value,
				    item.counters[INVOLUNTARY].value };
	/* While the clock of its process stands still, a sleeping thread's files stay the same. */
	bool slept = item.time_ns && visit->changes == CHANGE_AGE && strchr("SI", *thread->state);
	int error = slept ? 0 : read_files(visit, &item);

	if (error_is_exhaustion(error))
		return error;
	/* It has ended since it was listed, and keeps its last figures. */
	if (error && !item.time_ns)
		item.wait_channel_state = ISOTOP_STATE_NONE;
	item.time_ns = isotop_now_ns();
	item.io_priority = task_read_io_priority(visit->procfs, item.tid);
	for (size_t i = 0; i < COUNTER_COUNT; i++) {
		if (!item.counters[i].state)
			item.counters[i].state = ISOTOP_STATE_UNREADABLE;
		task_counter_date(&item.counters[i], item.time_ns);
	}
	for (size_t i = 0; !error && i < COUNT_OF(before); i++) {
		task_counter_add(&totals->counters[i], before[i], item.counters[i].value);
		if (item.counters[i].state != ISOTOP_STATE_KNOWN)
			totals->counters[i].state = item.counters[i].state;
	}
	return vector_append(&visit->items, &item);
}

static int read_process(struct visit *visit)
{
	const struct isotop_reading *list =
		driver_find(visit->scan, ISOTOP_SOURCE_THREADS, visit->process).part;
	struct task_counter *totals = ((struct switch_totals *)visit->state)->counters;
	struct isotop_switch_totals *part = visit_part(visit);
	const struct isotop_thread *thread;
	int error = part ? 0 : -ENOMEM;

	totals[VOLUNTARY].state = totals[INVOLUNTARY].state = ISOTOP_STATE_KNOWN;
	for (size_t i = 0; !error && (thread = listed_thread(visit->scan, visit->process, i));
	     i++) {
		if (visit_takes(visit, thread->tid))
			error = read_thread(visit, thread);
	}
	if (error)
		return error;
	/* Threads that are read for the first time in a later visit would look like a burst. */
	if (visit->first_pass)
		totals[VOLUNTARY].rate = totals[INVOLUNTARY].rate = (struct rate){ 0 };
	task_counter_date(&totals[VOLUNTARY], part->reading.time_ns);
	task_counter_date(&totals[INVOLUNTARY], part->reading.time_ns);
	part->reading.partial = list->partial;
	part->total_voluntary_switches = totals[VOLUNTARY].value;
	part->total_involuntary_switches = totals[INVOLUNTARY].value;
	part->total_voluntary_switch_rate = totals[VOLUNTARY].per_second;
	part->total_involuntary_switch_rate = totals[INVOLUNTARY].per_second;
	part->total_switches_state = (uint8_t)totals[VOLUNTARY].state;
	part->total_switch_rate_state = (uint8_t)totals[VOLUNTARY].rate_state;
	return 0;
}

static void describe(const struct thread_item *item, struct isotop_thread_detail *part)
{
	const struct task_counter *counters = item->counters;

	*part = (struct isotop_thread_detail){
		.reading = { .state = ISOTOP_STATE_KNOWN, .time_ns = item->time_ns },
		.read_bytes = counters[READ_BYTES].value,
		.write_bytes = counters[WRITE_BYTES].value,
		.read_rate = counters[READ_BYTES].per_second,
		.write_rate = counters[WRITE_BYTES].per_second,
		.voluntary_switches = counters[VOLUNTARY].value,
		.involuntary_switches = counters[INVOLUNTARY].value,
		.voluntary_switch_rate = counters[VOLUNTARY].per_second,
		.involuntary_switch_rate = counters[INVOLUNTARY].per_second,
		.cpu_wait_seconds = (double)counters[CPU_WAIT_NS].value / (double)NS_PER_SECOND,
		.cpu_wait_percent = 100 * counters[CPU_WAIT_NS].per_second / (double)NS_PER_SECOND,
		.wait_channel = item->wait_channel,
		.io_class = item->io_priority.class_name,
		.io_priority = item->io_priority.level,
		.io_state = (uint8_t)counters[READ_BYTES].state,
		.io_rate_state = (uint8_t)counters[READ_BYTES].rate_state,
		.switches_state = (uint8_t)counters[VOLUNTARY].state,
		.switch_rate_state = (uint8_t)counters[VOLUNTARY].rate_state,
		.cpu_wait_state = (uint8_t)counters[CPU_WAIT_NS].state,
		.cpu_wait_rate_state = (uint8_t)counters[CPU_WAIT_NS].rate_state,
		.wait_channel_state = (uint8_t)item->wait_channel_state,
		.io_class_state = (uint8_t)item->io_priority.class_state,
		.io_priority_state = (uint8_t)item->io_priority.level_state,
	};
}

static int add_details(struct isotop_scan *scan, size_t process)
{
	struct driven read = driver_find(scan, ISOTOP_SOURCE_THREAD_DETAIL, process);
	const struct thread_item *items = read.items;
	const struct isotop_thread *thread;
	size_t next = 0;

	if (!read.item_count || !driver_amend(scan, process))
		return 0;
	for (size_t i = 0; (thread = listed_thread(scan, process, i)); i++) {
		struct isotop_thread_detail *part = isotop_scan_add(scan, DETAILS, process);

		if (!part)
			return -ENOMEM;
		while (next + 1 < read.item_count && items[next].tid < thread->tid)
			next++;
		if (items[next].tid == thread->tid &&
		    items[next].start_ticks == thread->thread_start_ticks)
			describe(&items[next], part);
		else
			part->reading.state = ISOTOP_STATE_PENDING;
	}
	return 0;
}

static int add_all_details(struct isotop_scan *scan, void *data)
{
	int error = 0;

	for (size_t i = 0; !error && i < isotop_scan_process_count(scan); i++)
		error = add_details(scan, i);
	return error;
}

static enum isotop_state select_listed(struct isotop_scan *scan, size_t process, void *data)
{
	const struct isotop_reading *list = driver_find(scan, ISOTOP_SOURCE_THREADS, process).part;

	return list ? list->state : ISOTOP_STATE_PENDING;
}

const struct isotop_switch_totals *
isotop_snapshot_switch_totals(const struct isotop_snapshot *snapshot, size_t process)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_THREAD_DETAIL, TOTALS, process);
}

const struct isotop_thread_detail *
isotop_snapshot_thread_detail(const struct isotop_snapshot *snapshot, size_t thread)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_THREAD_DETAIL, DETAILS, thread);
}

#define TOTAL(...) ISOTOP_COLUMN_IN(isotop_switch_totals, __VA_ARGS__)
#define DETAIL(...) ISOTOP_COLUMN_IN(isotop_thread_detail, __VA_ARGS__)

static const struct isotop_column total_columns[] = {
	TOTAL(total_switches, total_voluntary_switches, "", ISOTOP_COUNTER,
	      "Context switches in which one of its threads went to sleep"),
	TOTAL(total_switches, total_involuntary_switches, "", ISOTOP_COUNTER,
	      "Context switches in which one of its threads was preempted"),
	TOTAL(total_switch_rate, total_voluntary_switch_rate, "1/s", ISOTOP_AMOUNT,
	      "How often its threads go to sleep"),
	TOTAL(total_switch_rate, total_involuntary_switch_rate, "1/s", ISOTOP_AMOUNT,
	      "How often its threads are preempted"),
	{ 0 },
};

static const struct isotop_column detail_columns[] = {
	DETAIL(io, read_bytes, "bytes", ISOTOP_COUNTER, "What it has had read from storage"),
	DETAIL(io, write_bytes, "bytes", ISOTOP_COUNTER, "What it has had written to storage"),
	DETAIL(io_rate, read_rate, "bytes/s", ISOTOP_AMOUNT, "How fast it reads from storage"),
	DETAIL(io_rate, write_rate, "bytes/s", ISOTOP_AMOUNT, "How fast it writes to storage"),
	DETAIL(switches, voluntary_switches, "", ISOTOP_COUNTER,
	       "Context switches in which it went to sleep"),
	DETAIL(switches, involuntary_switches, "", ISOTOP_COUNTER,
	       "Context switches in which it was preempted"),
	DETAIL(switch_rate, voluntary_switch_rate, "1/s", ISOTOP_AMOUNT,
	       "How often it goes to sleep"),
	DETAIL(switch_rate, involuntary_switch_rate, "1/s", ISOTOP_AMOUNT,
	       "How often it is preempted"),
	DETAIL(cpu_wait, cpu_wait_seconds, "seconds", ISOTOP_COUNTER,
	       "Time that it was ready to run, and had no CPU"),
	DETAIL(cpu_wait_rate, cpu_wait_percent, "percent", ISOTOP_AMOUNT,
	       "That wait as a share of the time since it was last read"),
	DETAIL(wait_channel, wait_channel, "", 0, "The kernel function that it sleeps in"),
	DETAIL(io_class, io_class, "", 0, "realtime, best-effort, idle, or none to follow nice"),
	DETAIL(io_priority, io_priority, "", 0, "Within its I/O class, from 0, the highest, to 7"),
	{ 0 },
};

static const struct isotop_table tables[] = {
	[TOTALS] = { .extends = "processes",
		     .columns = total_columns,
		     .row_size = sizeof(struct isotop_switch_totals) },
	[DETAILS] = { .extends = "threads",
		      .columns = detail_columns,
		      .row_size = sizeof(struct isotop_thread_detail) },
	{ 0 },
};

static const struct isotop_option options[] = {
	{ .name = "thread_detail.budget",
	  .default_value = "8192",
	  .description = "The most threads to read the detail of in one cycle",
	  .minimum = 1,
	  .maximum = INT32_MAX },
	{ 0 },
};

/* A visit adds no keyed row, so the key's offset only says that the budget counts threads. */
static const struct driver driver = {
	.invalidated_by = CHANGE_RAN,
	.budget = "thread_detail.budget",
	.state_size = sizeof(struct switch_totals),
	.item_size = sizeof(struct thread_item),
	.keyed_table = DETAILS,
	.key_offset = sizeof(struct isotop_reading),
	.select = select_listed,
	.read = read_process,
	.finish = add_all_details,
};

const struct isotop_source thread_detail_source = {
	.name = "thread_detail",
	.description = "I/O, context switches, run-queue wait and wait channel of each thread",
	.bit = ISOTOP_SOURCE_THREAD_DETAIL,
	.needs = ISOTOP_SOURCE_THREADS,
	.tables = tables,
	.options = options,
	.scan = driver_scan,
	.data = (void *)&driver,
};
