/* The table `system`: memory, load, uptime and pressure. */
#include <isotop/system.h>

#include "frame/cpu_balance.h"
#include "frame/kernel_stat.h"
#include "model/snapshot.h"
#include "os/pressure.h"
#include "scan/scan.h"
#include "util/text.h"

/* The mount table can be long, and `hidepid` seldom changes. */
#define RESTRICTION_AGE_NS (10 * NS_PER_SECOND)

struct system {
	bool restricted;
	int64_t restricted_ns;
	struct cpu_balance cpu_balance;
	struct buffer scratch;
};

/* The state of values that were to be parsed from a file whose read gave `error`. */
static uint8_t parsed_state(int error, bool parsed)
{
	return error_state(error || parsed ? error : -EBADMSG);
}

/* The state of one key of meminfo, whose value cannot be above `most`. */
static uint8_t parse_size(const char *text, int error, const char *key, uint64_t most,
			  uint64_t *bytes)
{
	if (!error && !text_find_key(text, key))
		return ISOTOP_STATE_UNSUPPORTED;
	return parsed_state(error, text_field(text, key, bytes) && *bytes <= most);
}

/* The state of two values together: that of the first which is not known. */
static uint8_t both(uint8_t first, uint8_t second)
{
	return first == ISOTOP_STATE_KNOWN ? second : first;
}

static void parse_memory(const char *text, int error, struct isotop_system *row)
{
	uint64_t memory = UINT64_MAX;
	uint64_t swap = UINT64_MAX;

	row->memory_total_state =
		parse_size(text, error, "MemTotal", UINT64_MAX, &row->memory_total_bytes);
	if (row->memory_total_state == ISOTOP_STATE_KNOWN && row->memory_total_bytes)
		memory = row->memory_total_bytes;
	else if (row->memory_total_state == ISOTOP_STATE_KNOWN)
		row->memory_total_state = ISOTOP_STATE_UNREADABLE;
	row->memory_state = both(row->memory_total_state, parse_size(text, error, "MemFree", memory,
								     &row->memory_free_bytes));
	row->memory_available_state =
		parse_size(text, error, "MemAvailable", memory, &row->memory_available_bytes);
	row->memory_buffers_state =
		parse_size(text, error, "Buffers", memory, &row->memory_buffers_bytes);
	row->memory_cached_state =
		parse_size(text, error, "Cached", memory, &row->memory_cached_bytes);
	row->memory_shared_state =
		parse_size(text, error, "Shmem", memory, &row->memory_shared_bytes);
	row->memory_caches_state =
		both(both(row->memory_buffers_state, row->memory_cached_state),
		     both(row->memory_shared_state, parse_size(text, error, "SReclaimable", memory,
							       &row->memory_reclaimable_bytes)));
	row->swap_total_state =
		parse_size(text, error, "SwapTotal", UINT64_MAX, &row->swap_total_bytes);
	if (row->swap_total_state == ISOTOP_STATE_KNOWN)
		swap = row->swap_total_bytes;
	row->swap_state = both(row->swap_total_state,
			       parse_size(text, error, "SwapFree", swap, &row->swap_free_bytes));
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

static struct pressure read_pressure(struct isotop_scan *scan, struct system *system,
				     const char *path, const char *gap)
{
	int error =
		machine_files_read_proc(scan_sample(scan)->kernel->files, path, &system->scratch);
	struct pressure pressure =
		error ? (struct pressure){ 0, 0, error_state(error), error_state(error) } :
			pressure_parse(system->scratch.text);

	if (pressure.some_state != ISOTOP_STATE_KNOWN)
		scan_note_missing(scan, gap);
	return pressure;
}

static void describe_pressure(struct isotop_scan *scan, struct system *system,
			      struct isotop_system *row)
{
	struct pressure cpu = read_pressure(scan, system, "pressure/cpu", "cpu_pressure");
	struct pressure memory = read_pressure(scan, system, "pressure/memory", "memory_pressure");
	struct pressure io = read_pressure(scan, system, "pressure/io", "io_pressure");

	/* The kernel defines this only for a cgroup, and writes zeros for the machine. */
	cpu.full_state = ISOTOP_STATE_UNSUPPORTED;
	SET_PRESSURE(row, cpu, cpu);
	SET_PRESSURE(row, memory, memory);
	SET_PRESSURE(row, io, io);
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
/* A size that has a state of its own. The schema has always named that state after a group. */
#define SIZE_IN(group, name, description)                                            \
	{                                                                            \
#name "_bytes", "bytes", description, #group, ISOTOP_TYPE_UINT64, 0, \
			offsetof(struct isotop_system, name##_bytes),                \
			offsetof(struct isotop_system, name##_state)                 \
	}
#define PRESSURE(kind, description) COLUMN(kind, kind##_percent, "percent", 0, description)

static const struct isotop_column columns[] = {
	SIZE_IN(memory, memory_total, "Memory that the kernel can use"),
	COLUMN(memory_available, memory_available_bytes, "bytes", 0,
	       "What programs could get without swapping"),
	COLUMN(memory, memory_free_bytes, "bytes", 0, "Not used at all"),
	SIZE_IN(memory_caches, memory_buffers, "Cached blocks of devices"),
	SIZE_IN(memory_caches, memory_cached, "Cached files, shared memory included"),
	SIZE_IN(memory_caches, memory_shared, "Shared memory and tmpfs"),
	COLUMN(memory_caches, memory_reclaimable_bytes, "bytes", 0,
	       "Kernel caches that can be freed"),
	SIZE_IN(swap, swap_total, "Swap space"),
	COLUMN(swap, swap_free_bytes, "bytes", 0, "Swap space not in use"),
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
	COLUMN(cpu_rate, cpu_busy_percent, "percent", 0,
	       "Of one core: the time that all CPUs ran anything, since the sample before"),
	COLUMN(cpu_rate, cpu_unattributed_percent, "percent", 0,
	       "The part of that in no total_cpu_percent: interrupts, processes out of view"),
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
