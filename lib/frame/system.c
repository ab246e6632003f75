/* The table `system`: memory, load, uptime, activity and pressure. */
#include <isotop/system.h>

#include "frame/cpu_balance.h"
#include "frame/kernel_stat.h"
#include "model/snapshot.h"
#include "model/state_group.h"
#include "os/pressure.h"
#include "scan/scan.h"
#include "util/fields.h"
#include "util/rate.h"
#include "util/text.h"

/* The mount table can be long, and `hidepid` seldom changes. */
#define RESTRICTION_AGE_NS (10 * NS_PER_SECOND)

struct system {
	bool restricted;
	int64_t restricted_ns;
	struct rate context_switches;
	struct rate forks;
	struct rate interrupts;
	struct rate softirqs;
	struct cpu_balance cpu_balance;
	struct buffer scratch;
};

/* The state of values that were to be parsed from a file whose read gave `error`. */
static uint8_t parsed_state(int error, bool parsed)
{
	return error_state(error || parsed ? error : -EBADMSG);
}

static void check_at_most(uint8_t *state, uint64_t value, uint64_t most)
{
	if (*state == ISOTOP_STATE_KNOWN && value > most)
		*state = ISOTOP_STATE_UNREADABLE;
}

/* meminfo counts these in pages. */
static void scale_huge_pages(struct isotop_system *row)
{
	check_at_most(&row->huge_pages_state, row->huge_pages_free_bytes,
		      row->huge_pages_total_bytes);
	if (__builtin_mul_overflow(row->huge_pages_total_bytes, row->huge_page_bytes,
				   &row->huge_pages_total_bytes))
		row->huge_pages_state = ISOTOP_STATE_UNREADABLE;
	row->huge_pages_free_bytes *= row->huge_page_bytes;
}

#define SIZE(key, name)                                     \
	{                                                   \
		key, &row->name##_bytes, &row->name##_state \
	}

static void parse_memory(const char *text, int error, struct isotop_system *row)
{
	/* The first PARTS_OF_MEMORY cannot be above the total. */
	enum { PARTS_OF_MEMORY = 13 };
	const struct field fields[] = {
		SIZE("MemFree", memory_free),
		SIZE("SReclaimable", memory_reclaimable),
		SIZE("MemAvailable", memory_available),
		SIZE("Buffers", memory_buffers),
		SIZE("Cached", memory_cached),
		SIZE("Shmem", memory_shared),
		SIZE("SwapCached", swap_cached),
		SIZE("Zswap", zswap),
		SIZE("Active", memory_active),
		SIZE("Inactive", memory_inactive),
		SIZE("Dirty", memory_dirty),
		SIZE("Writeback", memory_writeback),
		SIZE("Slab", memory_slab),
		SIZE("Zswapped", zswapped),
		SIZE("Committed_AS", memory_committed),
		SIZE("CommitLimit", memory_commit_limit),
		SIZE("MemTotal", memory_total),
		SIZE("SwapTotal", swap_total),
		SIZE("SwapFree", swap_free),
		{ "HugePages_Total", &row->huge_pages_total_bytes, &row->huge_pages_state },
		{ "HugePages_Free", &row->huge_pages_free_bytes, &row->huge_pages_state },
		{ "Hugepagesize", &row->huge_page_bytes, &row->huge_pages_state },
	};

	fields_parse(text, error_state(error), fields, COUNT_OF(fields));
	if (row->memory_total_state == ISOTOP_STATE_KNOWN && !row->memory_total_bytes)
		row->memory_total_state = ISOTOP_STATE_UNREADABLE;
	for (size_t i = 0; i < PARTS_OF_MEMORY && row->memory_total_state == ISOTOP_STATE_KNOWN;
	     i++)
		check_at_most(fields[i].state, *fields[i].value, row->memory_total_bytes);
	if (row->swap_total_state == ISOTOP_STATE_KNOWN)
		check_at_most(&row->swap_free_state, row->swap_free_bytes, row->swap_total_bytes);
	scale_huge_pages(row);
	row->memory_state = state_of_both(row->memory_total_state, row->memory_free_state);
	row->memory_caches_state = state_of_both(
		state_of_both(row->memory_buffers_state, row->memory_cached_state),
		state_of_both(row->memory_shared_state, row->memory_reclaimable_state));
	row->swap_state = state_of_both(row->swap_total_state, row->swap_free_state);
}

static void parse_load(const char *text, int error, struct isotop_system *row)
{
	uint64_t running;

	row->load_state = parsed_state(
		error, text_decimal(&text, &row->load_1) && text_decimal(&text, &row->load_5) &&
			       text_decimal(&text, &row->load_15) &&
			       text_unsigned(&text, &running) && text_skip(&text, "/") &&
			       text_unsigned(&text, &row->task_count));
	/* An emulated kernel that keeps no load writes zeros, for the tasks too. */
	if (row->load_state == ISOTOP_STATE_KNOWN && !row->task_count)
		row->load_state = ISOTOP_STATE_UNSUPPORTED;
}

static void parse_uptime(const char *text, int error, struct isotop_system *row)
{
	row->uptime_state = parsed_state(error, text_decimal(&text, &row->uptime_seconds));
}

/* One file of /proc/pressure. */
struct resource {
	struct pressure recent;
	struct pressure_history some;
	struct pressure_history full;
};

static struct resource read_pressure(struct isotop_scan *scan, struct system *system,
				     const char *path, const char *gap)
{
	int error =
		machine_files_read_proc(scan_sample(scan)->kernel->files, path, &system->scratch);
	const char *text = buffer_text(&system->scratch);
	enum isotop_state state = error_state(error);
	struct resource resource = { { 0, 0, state, state }, { state }, { state } };

	if (!error)
		resource = (struct resource){ pressure_parse(text),
					      pressure_parse_history(text, "some"),
					      pressure_parse_history(text, "full") };
	if (resource.recent.some_state != ISOTOP_STATE_KNOWN)
		scan_note_missing(scan, gap);
	return resource;
}

#define SET_HISTORY(row, resource, line)                                                  \
	((row)->resource##_pressure_##line##_60s_percent = (resource).line.percent_60s,   \
	 (row)->resource##_pressure_##line##_300s_percent = (resource).line.percent_300s, \
	 (row)->resource##_pressure_##line##_seconds = (resource).line.seconds,           \
	 (row)->resource##_##line##_history_state = (resource).line.state)

static void describe_pressure(struct isotop_scan *scan, struct system *system,
			      struct isotop_system *row)
{
	struct resource cpu = read_pressure(scan, system, "pressure/cpu", "cpu_pressure");
	struct resource memory = read_pressure(scan, system, "pressure/memory", "memory_pressure");
	struct resource io = read_pressure(scan, system, "pressure/io", "io_pressure");

	/* The kernel defines this only for a cgroup, and writes zeros for the machine. */
	cpu.recent.full_state = ISOTOP_STATE_UNSUPPORTED;
	SET_PRESSURE(row, cpu, cpu.recent);
	SET_PRESSURE(row, memory, memory.recent);
	SET_PRESSURE(row, io, io.recent);
	SET_HISTORY(row, cpu, some);
	SET_HISTORY(row, memory, some);
	SET_HISTORY(row, memory, full);
	SET_HISTORY(row, io, some);
	SET_HISTORY(row, io, full);
}

/* Returns the state of the rate. */
static uint8_t find_rate(const struct sample *sample, struct rate *kept, uint8_t state,
			 uint64_t counter, int64_t time_ns, double *per_second)
{
	struct rate baseline = *kept;

	if (state != ISOTOP_STATE_KNOWN)
		return state;
	state = rate_update(&baseline, counter, time_ns, per_second);
	if (sample->advances || !kept->time_ns)
		*kept = baseline;
	return state;
}

#define SET_COUNTER(counter, rate)                                                     \
	(row->counter = sample->kernel->counter,                                       \
	 row->counter##_state = sample->kernel->counter##_state,                       \
	 row->rate##_state = find_rate(sample, &system->counter, row->counter##_state, \
				       row->counter, row->reading.time_ns, &row->rate))

static void describe_activity(const struct sample *sample, struct system *system,
			      struct isotop_system *row)
{
	SET_COUNTER(context_switches, context_switch_rate);
	SET_COUNTER(forks, fork_rate);
	SET_COUNTER(interrupts, interrupt_rate);
	SET_COUNTER(softirqs, softirq_rate);
}

static bool lacks_syscall_io(const struct isotop_snapshot *snapshot)
{
	const struct isotop_process *process;
	bool lacking = false;

	for (size_t i = 0; (process = isotop_snapshot_process(snapshot, i)); i++) {
		if (process->syscall_io_state == ISOTOP_STATE_KNOWN)
			return false;
		lacking |= process->syscall_io_state == ISOTOP_STATE_UNSUPPORTED;
	}
	return lacking;
}

static int scan_system(struct isotop_scan *scan, void *state)
{
	static const struct {
		const char *path;
		void (*parse)(const char *text, int error, struct isotop_system *row);
	} files[] = { { "meminfo", parse_memory },
		      { "loadavg", parse_load },
		      { "uptime", parse_uptime } };
	struct system *system = state;
	const struct sample *sample = scan_sample(scan);
	struct isotop_system *row = isotop_scan_add(scan, 0, ISOTOP_NO_PROCESS);

	if (!row)
		return -ENOMEM;
	for (size_t i = 0; i < COUNT_OF(files); i++) {
		int error = machine_files_read_proc(sample->kernel->files, files[i].path,
						    &system->scratch);

		files[i].parse(buffer_text(&system->scratch), error, row);
	}
	describe_pressure(scan, system, row);
	describe_activity(sample, system, row);
	cpu_balance_describe(&system->cpu_balance, scan, row);
	row->tasks_running = sample->kernel->tasks_running;
	row->tasks_blocked = sample->kernel->tasks_blocked;
	row->tasks_state = sample->kernel->tasks_state;
	row->boot_time_unix = (double)sample->kernel->boot_time_unix;
	row->boot_time_state = sample->kernel->boot_time_state;
	row->process_count = isotop_snapshot_process_count(sample->snapshot);
	if (!system->restricted_ns ||
	    row->reading.time_ns - system->restricted_ns > RESTRICTION_AGE_NS) {
		system->restricted = procfs_is_restricted(scan_procfs(scan));
		system->restricted_ns = row->reading.time_ns;
	}
	row->restricted = system->restricted;
	if (lacks_syscall_io(sample->snapshot))
		scan_note_missing(scan, "syscall_io");
	return 0;
}

static int setup(struct isotop_scan *scan, void **state)
{
	*state = calloc(1, sizeof(struct system));
	return *state ? 0 : -ENOMEM;
}

static void teardown(void *state)
{
	struct system *system = state;

	buffer_free(&system->scratch);
	free(system);
}

const struct isotop_system *isotop_snapshot_system(const struct isotop_snapshot *snapshot)
{
	return snapshot_row_or_blank(snapshot, SOURCE_SYSTEM, 0);
}

#define COLUMN(...) ISOTOP_COLUMN_IN(isotop_system, __VA_ARGS__)
#define SIZE_IN(group, name, description) SIZE_IN_GROUP(isotop_system, group, name, 0, description)
#define PRESSURE(kind, description) COLUMN(kind, kind##_percent, "percent", 0, description)
#define BYTES(name, description) COLUMN(name, name##_bytes, "bytes", 0, description)
#define COUNTER(name, rate, description)                     \
	COLUMN(name, name, "", ISOTOP_COUNTER, description), \
		COLUMN(rate, rate, "1/s", 0, "The rate of " #name)
#define HISTORY(state, kind, when)                                                                 \
	COLUMN(state, kind##_60s_percent, "percent", 0, "Of the last 60 s, when " when),           \
		COLUMN(state, kind##_300s_percent, "percent", 0, "Of the last 300 s, when " when), \
		COLUMN(state, kind##_seconds, "seconds", ISOTOP_COUNTER,                           \
		       "All the time when " when)

static const struct isotop_column columns[] = {
	SIZE_IN(memory, memory_total, "Memory that the kernel can use"),
	COLUMN(memory_available, memory_available_bytes, "bytes", 0,
	       "What programs could get without swapping"),
	SIZE_IN(memory, memory_free, "Not used at all"),
	SIZE_IN(memory_caches, memory_buffers, "Cached blocks of devices"),
	SIZE_IN(memory_caches, memory_cached, "Cached files, shared memory included"),
	SIZE_IN(memory_caches, memory_shared, "Shared memory and tmpfs"),
	SIZE_IN(memory_caches, memory_reclaimable, "Kernel caches that can be freed"),
	SIZE_IN(swap, swap_total, "Swap space"),
	SIZE_IN(swap, swap_free, "Swap space not in use"),
	ISOTOP_COLUMN(isotop_system, process_count, "", 0, "Processes in this snapshot"),
	COLUMN(load, task_count, "", 0, "Threads on the machine, in view or not"),
	COLUMN(tasks, tasks_running, "", 0, "Threads that run or wait for a CPU"),
	COLUMN(tasks, tasks_blocked, "", 0, "Threads that wait for I/O"),
	COLUMN(load, load_1, "", 0, "Load average over a minute"),
	COLUMN(load, load_5, "", 0, "Load average over 5 minutes"),
	COLUMN(load, load_15, "", 0, "Load average over 15 minutes"),
	COLUMN(uptime, uptime_seconds, "seconds", 0, "Time since boot"),
	COLUMN(boot_time, boot_time_unix, "unix", 0, "When the machine booted"),
	PRESSURE(cpu_pressure_some, "Of the last 10 s, when some task waited for a CPU"),
	PRESSURE(cpu_pressure_full, "Unsupported: the kernel defines it only for a cgroup"),
	PRESSURE(memory_pressure_some, "Of the last 10 s, when some task waited for memory"),
	PRESSURE(memory_pressure_full, "Of the last 10 s, when all tasks waited for memory"),
	PRESSURE(io_pressure_some, "Of the last 10 s, when some task waited for I/O"),
	PRESSURE(io_pressure_full, "Of the last 10 s, when all tasks waited for I/O"),
	ISOTOP_COLUMN(isotop_system, restricted, "", 0,
		      "Whether hidepid keeps processes from this user"),
	BYTES(swap_cached, "Swapped out, and still in memory too"),
	BYTES(zswap, "Memory that zswap takes"),
	BYTES(zswapped, "The data in zswap, before compression"),
	BYTES(memory_active, "Recently used, and so freed last"),
	BYTES(memory_inactive, "Not recently used, and so freed first"),
	BYTES(memory_dirty, "Waiting to be written to files"),
	BYTES(memory_writeback, "Being written to files"),
	BYTES(memory_slab, "The kernel's own objects and caches"),
	BYTES(memory_committed, "Promised to programs, used or not"),
	BYTES(memory_commit_limit, "The most that strict overcommit would promise"),
	COLUMN(huge_pages, huge_pages_total_bytes, "bytes", 0, "The pool of huge pages"),
	COLUMN(huge_pages, huge_pages_free_bytes, "bytes", 0, "What is not in use of that pool"),
	COLUMN(huge_pages, huge_page_bytes, "bytes", 0, "The size of its pages"),
	COUNTER(context_switches, context_switch_rate, "Context switches since boot"),
	COUNTER(forks, fork_rate, "Processes and threads made since boot"),
	COUNTER(interrupts, interrupt_rate, "Hardware interrupts since boot"),
	COUNTER(softirqs, softirq_rate, "Soft interrupts since boot"),
	HISTORY(cpu_some_history, cpu_pressure_some, "some task waited for a CPU"),
	HISTORY(memory_some_history, memory_pressure_some, "some task waited for memory"),
	HISTORY(memory_full_history, memory_pressure_full, "all tasks waited for memory"),
	HISTORY(io_some_history, io_pressure_some, "some task waited for I/O"),
	HISTORY(io_full_history, io_pressure_full, "all tasks waited for I/O"),
	COLUMN(cpu_rate, cpu_busy_percent, "percent", 0,
	       "Of one core: the time that all CPUs ran anything, since the sample before"),
	COLUMN(cpu_rate, cpu_unattributed_percent, "percent", 0,
	       "The part of that in no total_cpu_percent: interrupts, processes out of view"),
	GROUP_STATE(isotop_system, memory),
	GROUP_STATE(isotop_system, memory_caches),
	GROUP_STATE(isotop_system, swap),
	{ 0 },
};

static const struct isotop_table tables[] = {
	{ .name = "system",
	  .description = "The machine as a whole",
	  .columns = columns,
	  .row_size = sizeof(struct isotop_system),
	  .flags = ISOTOP_TABLE_SINGLE | ISOTOP_TABLE_METRICS },
	{ 0 },
};

const struct isotop_source system_source = {
	.name = "system",
	.bit = SOURCE_SYSTEM,
	.flags = ISOTOP_ON_BY_DEFAULT | SOURCE_INTERNAL | SOURCE_INLINE,
	.tables = tables,
	.setup = setup,
	.scan = scan_system,
	.teardown = teardown,
};
