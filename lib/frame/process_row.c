/* From what was read of a process to its rates and its row, and the columns of that row. */
#include <math.h>
#include <stdio.h>
#include <sys/sysmacros.h>

#include "frame/process.h"
#include "frame/process_table.h"

#define SMOOTHING_SECONDS 1.5
#define PERCENT_PER_NS (100.0 / (double)NS_PER_SECOND)

static enum isotop_state counter_state(const struct process *process, enum counter counter)
{
	if (counter >= IO_COUNTERS)
		return ISOTOP_STATE_KNOWN;
	if (counter == COUNTER_CANCELLED_WRITE_BYTES)
		return process->io_states.cancelled;
	return counter <= COUNTER_WRITE_BYTES ? process->io_states.storage :
						process->io_states.calls;
}

/* For this sample, whether or not the baseline has advanced with it. NaN while pending. */
static double rate_of(const struct process *process, enum counter counter)
{
	struct rate next = process->baselines[counter];
	double per_second = NAN;

	if (counter_state(process, counter) == ISOTOP_STATE_KNOWN)
		rate_update(&next, process->counters[counter], process->checked_ns, &per_second);
	return per_second;
}

static void smooth(struct process *process, const struct rate *before)
{
	const struct rate *now = &process->baselines[COUNTER_CPU_NS];
	double percent = now->per_second * PERCENT_PER_NS;

	if (!before->time_ns || isnan(before->per_second) || isnan(percent)) {
		process->smoothed_percent = percent;
	} else if (process->smoothed_percent != percent) {
		double kept =
			exp(-seconds_from_ns(now->time_ns - before->time_ns) / SMOOTHING_SECONDS);
		double gap = (process->smoothed_percent - percent) * kept;

		process->smoothed_percent = fabs(gap) < 1e-4 ? percent : percent + gap;
	}
}

void process_wake(struct process *process)
{
	for (size_t i = 0; process->resting && i < ALL_COUNTERS; i++) {
		if (process->baselines[i].time_ns)
			process->baselines[i].time_ns = process->rested_ns;
	}
	process->resting = false;
}

static bool can_rest(const struct process *process)
{
	for (enum counter counter = 0; counter < ALL_COUNTERS; counter++) {
		const struct rate *baseline = &process->baselines[counter];

		if (counter_state(process, counter) == ISOTOP_STATE_KNOWN &&
		    (baseline->per_second != 0 || baseline->time_ns != process->checked_ns))
			return false;
	}
	return process->smoothed_percent == 0;
}

static void update_rates(struct process *process, bool advances)
{
	const struct rate cpu_before = process->baselines[COUNTER_CPU_NS];

	for (enum counter counter = 0; counter < ALL_COUNTERS; counter++) {
		struct rate *baseline = &process->baselines[counter];
		struct rate next = *baseline;
		double per_second;

		if (counter_state(process, counter) != ISOTOP_STATE_KNOWN) {
			*baseline = (struct rate){ 0 };
			continue;
		}
		rate_update(&next, process->counters[counter], process->checked_ns, &per_second);
		if (advances || isnan(per_second))
			*baseline = next;
	}
	smooth(process, &cpu_before);
	process->identity.cpu_percent = rate_of(process, COUNTER_CPU_NS) * PERCENT_PER_NS;
}

void process_measure_from(struct process *process, int64_t since_ns)
{
	for (enum counter counter = 0; counter < ALL_COUNTERS; counter++)
		process->baselines[counter] = (struct rate){ 0, since_ns, NAN };
}

void process_measure(struct process *process, bool advances)
{
	if (!process->resting) {
		update_rates(process, advances);
		process->resting = can_rest(process);
		process->rested_ns = process->checked_ns;
	} else if (advances && process->checked_ns - process->rested_ns >= RATE_SHORTEST_NS) {
		process->rested_ns = process->checked_ns;
	}
}

double process_total_percent(const struct process *process)
{
	if (process->resting)
		return 0;

	double rate = rate_of(process, COUNTER_CPU_NS) + rate_of(process, COUNTER_CHILDREN_CPU_NS);

	return isnan(rate) ? 0 : rate * PERCENT_PER_NS;
}

/* The state of the rates of `count` counters from `first` on. */
static enum isotop_state rate_state(const struct process *process, const double *rates,
				    enum counter first, size_t count)
{
	if (counter_state(process, first) != ISOTOP_STATE_KNOWN)
		return counter_state(process, first);
	for (size_t i = first; i < first + count; i++) {
		if (isnan(rates[i]))
			return ISOTOP_STATE_PENDING;
	}
	return ISOTOP_STATE_KNOWN;
}

static void describe_rates(const struct process *process, struct isotop_process *row)
{
	double rates[ALL_COUNTERS];

	for (enum counter counter = 0; counter < ALL_COUNTERS; counter++)
		rates[counter] = rate_of(process, counter);
	row->cpu_rate_state = rate_state(process, rates, COUNTER_CPU_NS, 1);
	if (row->cpu_rate_state == ISOTOP_STATE_KNOWN) {
		row->cpu_percent = rates[COUNTER_CPU_NS] * PERCENT_PER_NS;
		row->cpu_percent_smoothed = process->smoothed_percent;
	}
	row->children_cpu_rate_state =
		row->cpu_rate_state == ISOTOP_STATE_KNOWN ?
			rate_state(process, rates, COUNTER_CHILDREN_CPU_NS, 1) :
			row->cpu_rate_state;
	if (row->children_cpu_rate_state == ISOTOP_STATE_KNOWN) {
		row->children_cpu_percent = rates[COUNTER_CHILDREN_CPU_NS] * PERCENT_PER_NS;
		row->total_cpu_percent = row->cpu_percent + row->children_cpu_percent;
	}
	row->fault_rate_state = rate_state(process, rates, COUNTER_MINOR_FAULTS, 2);
	if (row->fault_rate_state == ISOTOP_STATE_KNOWN) {
		row->minor_fault_rate = rates[COUNTER_MINOR_FAULTS];
		row->major_fault_rate = rates[COUNTER_MAJOR_FAULTS];
	}
	row->io_rate_state = rate_state(process, rates, COUNTER_READ_BYTES, 2);
	if (row->io_rate_state == ISOTOP_STATE_KNOWN) {
		row->read_rate = rates[COUNTER_READ_BYTES];
		row->write_rate = rates[COUNTER_WRITE_BYTES];
	}
	row->cancelled_write_rate_state =
		rate_state(process, rates, COUNTER_CANCELLED_WRITE_BYTES, 1);
	if (row->cancelled_write_rate_state == ISOTOP_STATE_KNOWN)
		row->cancelled_write_rate = rates[COUNTER_CANCELLED_WRITE_BYTES];
	row->syscall_io_rate_state = rate_state(process, rates, COUNTER_SYSCALL_READ_BYTES, 4);
	if (row->syscall_io_rate_state == ISOTOP_STATE_KNOWN) {
		row->syscall_read_rate = rates[COUNTER_SYSCALL_READ_BYTES];
		row->syscall_write_rate = rates[COUNTER_SYSCALL_WRITE_BYTES];
		row->read_call_rate = rates[COUNTER_READ_CALLS];
		row->write_call_rate = rates[COUNTER_WRITE_CALLS];
	}
}

static void describe_io(const struct process *process, struct isotop_process *row)
{
	const uint64_t *counters = process->counters;

	row->io_state = process->io_states.storage;
	if (row->io_state == ISOTOP_STATE_KNOWN) {
		row->read_bytes = counters[COUNTER_READ_BYTES];
		row->write_bytes = counters[COUNTER_WRITE_BYTES];
	}
	row->cancelled_write_state = process->io_states.cancelled;
	if (row->cancelled_write_state == ISOTOP_STATE_KNOWN)
		row->cancelled_write_bytes = counters[COUNTER_CANCELLED_WRITE_BYTES];
	row->syscall_io_state = process->io_states.calls;
	if (row->syscall_io_state == ISOTOP_STATE_KNOWN) {
		row->syscall_read_bytes = counters[COUNTER_SYSCALL_READ_BYTES];
		row->syscall_write_bytes = counters[COUNTER_SYSCALL_WRITE_BYTES];
		row->read_calls = counters[COUNTER_READ_CALLS];
		row->write_calls = counters[COUNTER_WRITE_CALLS];
	}
}

/* The numbers are those of the kernel's devices.txt. */
static const char *terminal_name(uint32_t device, struct process_text *text)
{
	unsigned kind = major(device);
	unsigned unit = minor(device);
	char *name = text->terminal;
	size_t size = sizeof(text->terminal);

	if (kind == 5 && unit == 1)
		return "console";
	if (kind >= 136 && kind <= 143)
		snprintf(name, size, "pts/%u", (kind - 136) * 256 + unit);
	else if (kind == 4 && unit < 64)
		snprintf(name, size, "tty%u", unit);
	else if (kind == 4)
		snprintf(name, size, "ttyS%u", unit - 64);
	else
		snprintf(name, size, "%u:%u", kind, unit);
	return name;
}

static void describe_stat(const struct proc_stat *stat, const struct procfs *procfs,
			  struct process_text *text, struct isotop_process *row)
{
	row->stat_state = ISOTOP_STATE_KNOWN;
	row->ppid = stat->ppid;
	row->process_group = stat->process_group;
	row->session = stat->session;
	row->name = memcpy(text->name, stat->name, sizeof(text->name));
	row->state = memcpy(text->state, (char[]){ stat->state, 0 }, 2);
	row->cpu_user_seconds = procfs_seconds(procfs, stat->user_ticks);
	row->cpu_system_seconds = procfs_seconds(procfs, stat->system_ticks);
	row->children_cpu_seconds =
		procfs_seconds(procfs, stat->children_user_ticks + stat->children_system_ticks);
	row->children_user_seconds = procfs_seconds(procfs, stat->children_user_ticks);
	row->children_system_seconds = procfs_seconds(procfs, stat->children_system_ticks);
	row->children_minor_faults = stat->children_minor_faults;
	row->children_major_faults = stat->children_major_faults;
	row->rss_bytes = stat->rss_pages * procfs->page_bytes;
	row->virtual_bytes = stat->virtual_bytes;
	row->minor_faults = stat->minor_faults;
	row->major_faults = stat->major_faults;
	row->thread_count = stat->thread_count;
	row->nice = stat->nice;
	row->priority = stat->priority;
	row->kernel_thread = stat->kernel_thread;
	row->terminal_state = stat->terminal ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_NONE;
	if (stat->terminal) {
		row->terminal = terminal_name(stat->terminal, text);
		row->foreground_group = stat->foreground_group;
	}
	row->scheduling_state = stat->last_cpu >= 0 ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_UNSUPPORTED;
	if (stat->last_cpu >= 0) {
		row->last_cpu = stat->last_cpu;
		row->policy = policy_name(stat->policy, text->policy);
	}
}

static void describe_sizes(const struct proc_statm *statm, const struct procfs *procfs,
			   struct isotop_process *row)
{
	row->sizes_state = statm->state;
	if (row->sizes_state == ISOTOP_STATE_KNOWN) {
		row->shared_bytes = statm->shared_pages * procfs->page_bytes;
		row->text_bytes = statm->text_pages * procfs->page_bytes;
		row->data_bytes = statm->data_pages * procfs->page_bytes;
	}
}

void process_describe(const struct process *process, const struct process_reader *reader,
		      const struct kernel_stat *kernel, struct process_text *text,
		      struct isotop_process *row)
{
	const struct procfs *procfs = reader->procfs;

	row->pid = process->pid;
	row->start_ticks = process->stat.start_ticks;
	row->reading.state = ISOTOP_STATE_KNOWN;
	row->reading.time_ns = process->read_ns;
	row->cpu_seconds = (double)process->counters[COUNTER_CPU_NS] / (double)NS_PER_SECOND;
	row->uid_state = process->uid_state;
	if (row->uid_state == ISOTOP_STATE_KNOWN)
		row->uid = process->uid;
	row->started_state = kernel->boot_time_state;
	if (row->started_state == ISOTOP_STATE_KNOWN)
		row->started_unix = (double)kernel->boot_time_unix +
				    procfs_seconds(procfs, process->stat.start_ticks);
	describe_stat(&process->stat, procfs, text, row);
	if (!(reader->skipped & SKIP_SIZES))
		describe_sizes(&process->statm, procfs, row);
	describe_io(process, row);
	describe_rates(process, row);
}

#define COLUMN(...) ISOTOP_COLUMN_IN(isotop_process, __VA_ARGS__)

static const struct isotop_column columns[] = {
	ISOTOP_COLUMN(isotop_process, pid, "", 0, "The process"),
	ISOTOP_COLUMN(isotop_process, start_ticks, "ticks", 0,
		      "Its start time, which completes its identity"),
	COLUMN(stat, ppid, "", 0, "Its parent; 0 if that is out of view"),
	COLUMN(stat, process_group, "", 0, "Its process group"),
	COLUMN(stat, session, "", 0, "Its session"),
	COLUMN(terminal, terminal, "", 0,
	       "Its controlling terminal, or major:minor for a rare one"),
	COLUMN(stat, name, "", 0, "Its name, which the kernel cuts at 15 bytes"),
	COLUMN(stat, state, "", 0, "R running, S sleeping, D blocked, T stopped, Z zombie, I idle"),
	COLUMN(uid, uid, "", 0, "Its effective user"),
	COLUMN(stat, kernel_thread, "", 0, "Whether it is a thread of the kernel"),
	COLUMN(stat, thread_count, "", ISOTOP_AMOUNT, "Its threads"),
	COLUMN(stat, nice, "", 0, "From -20, the most favoured, to 19"),
	COLUMN(stat, priority, "", 0, "The scheduler's priority; negative for real time"),
	COLUMN(scheduling, policy, "", 0, "other, fifo, rr, batch, idle, deadline or ext"),
	COLUMN(scheduling, last_cpu, "", 0, "The CPU that its main thread last ran on"),
	COLUMN(started, started_unix, "unix", 0, "When it started, to the second"),
	COLUMN(stat, cpu_seconds, "seconds", ISOTOP_COUNTER, "CPU time of all its threads"),
	COLUMN(stat, cpu_user_seconds, "seconds", ISOTOP_COUNTER, "CPU time in user mode"),
	COLUMN(stat, cpu_system_seconds, "seconds", ISOTOP_COUNTER, "CPU time in the kernel"),
	COLUMN(stat, children_cpu_seconds, "seconds", ISOTOP_COUNTER,
	       "CPU time of the children that it has waited for"),
	COLUMN(cpu_rate, cpu_percent, "percent", ISOTOP_AMOUNT,
	       "Of one core, since the sample before, also if it was born since"),
	COLUMN(cpu_rate, cpu_percent_smoothed, "percent", ISOTOP_AMOUNT,
	       "The same, smoothed with a time constant of 1.5 s"),
	COLUMN(stat, rss_bytes, "bytes", ISOTOP_AMOUNT, "Resident memory, shared pages included"),
	COLUMN(stat, virtual_bytes, "bytes", ISOTOP_AMOUNT, "Address space"),
	COLUMN(sizes, shared_bytes, "bytes", ISOTOP_AMOUNT,
	       "The part of rss_bytes that is files or shared memory: top's SHR"),
	COLUMN(sizes, text_bytes, "bytes", ISOTOP_AMOUNT,
	       "Address space of its program's code, without libraries: top's CODE"),
	COLUMN(sizes, data_bytes, "bytes", ISOTOP_AMOUNT,
	       "Address space of its private data and stack: top's DATA"),
	COLUMN(stat, minor_faults, "", ISOTOP_COUNTER, "Page faults that needed no I/O"),
	COLUMN(stat, major_faults, "", ISOTOP_COUNTER, "Page faults that needed I/O"),
	COLUMN(fault_rate, minor_fault_rate, "1/s", ISOTOP_AMOUNT, "The rate of minor_faults"),
	COLUMN(fault_rate, major_fault_rate, "1/s", ISOTOP_AMOUNT, "The rate of major_faults"),
	COLUMN(io, read_bytes, "bytes", ISOTOP_COUNTER,
	       "Read from storage, by it and the children that it has waited for"),
	COLUMN(io, write_bytes, "bytes", ISOTOP_COUNTER, "Written to storage, likewise"),
	COLUMN(io_rate, read_rate, "bytes/s", ISOTOP_AMOUNT,
	       "The rate of read_bytes, less what a child has already shown"),
	COLUMN(io_rate, write_rate, "bytes/s", ISOTOP_AMOUNT, "The rate of write_bytes, likewise"),
	COLUMN(syscall_io, syscall_read_bytes, "bytes", ISOTOP_COUNTER,
	       "Returned by read(2) and its kin, cached or not"),
	COLUMN(syscall_io, syscall_write_bytes, "bytes", ISOTOP_COUNTER,
	       "Taken by write(2) and its kin"),
	COLUMN(syscall_io, read_calls, "", ISOTOP_COUNTER, "Calls of read(2) and its kin"),
	COLUMN(syscall_io, write_calls, "", ISOTOP_COUNTER, "Calls of write(2) and its kin"),
	COLUMN(syscall_io_rate, syscall_read_rate, "bytes/s", ISOTOP_AMOUNT,
	       "The rate of syscall_read_bytes"),
	COLUMN(syscall_io_rate, syscall_write_rate, "bytes/s", ISOTOP_AMOUNT,
	       "The rate of syscall_write_bytes"),
	COLUMN(syscall_io_rate, read_call_rate, "1/s", ISOTOP_AMOUNT, "The rate of read_calls"),
	COLUMN(syscall_io_rate, write_call_rate, "1/s", ISOTOP_AMOUNT, "The rate of write_calls"),
	COLUMN(cancelled_write, cancelled_write_bytes, "bytes", ISOTOP_COUNTER,
	       "Dirty pages that it truncated or deleted before they reached storage"),
	COLUMN(cancelled_write_rate, cancelled_write_rate, "bytes/s", ISOTOP_AMOUNT,
	       "The rate of cancelled_write_bytes, less what a child has already shown"),
	COLUMN(terminal, foreground_group, "", 0,
	       "The process group in its terminal's foreground; 0 if none is in view"),
	COLUMN(stat, children_user_seconds, "seconds", ISOTOP_COUNTER,
	       "The part of children_cpu_seconds in user mode"),
	COLUMN(stat, children_system_seconds, "seconds", ISOTOP_COUNTER,
	       "The part of children_cpu_seconds in the kernel"),
	COLUMN(stat, children_minor_faults, "", ISOTOP_COUNTER,
	       "The minor_faults of the children that it has waited for"),
	COLUMN(stat, children_major_faults, "", ISOTOP_COUNTER,
	       "The major_faults of the children that it has waited for"),
	COLUMN(children_cpu_rate, children_cpu_percent, "percent", ISOTOP_AMOUNT,
	       "The CPU of the children that it reaped in the interval, less what they had shown"),
	COLUMN(children_cpu_rate, total_cpu_percent, "percent", ISOTOP_AMOUNT,
	       "cpu_percent plus children_cpu_percent; over all rows, nothing counts twice"),
	{ 0 },
};

static const struct isotop_table tables[] = {
	{ .name = "processes",
	  .description = "One row for each process",
	  .keys = "pid name",
	  .default_columns =
		  "pid user state cpu_percent children_cpu_percent rss_bytes read_rate write_rate name * command",
	  .columns = columns,
	  .row_size = sizeof(struct isotop_process) },
	{ 0 },
};

const struct isotop_source processes_source = {
	.name = "processes",
	.bit = SOURCE_PROCESSES,
	.flags = SOURCE_INTERNAL,
	.tables = tables,
	.options = process_table_options,
};
