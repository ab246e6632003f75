/* The table `cpus`, from /proc/stat, /proc/schedstat and sysfs. */
#include <stdio.h>

#include <isotop/cpus.h>

#include "frame/kernel_stat.h"
#include "model/snapshot.h"
#include "scan/scan.h"
#include "util/map.h"
#include "util/rate.h"
#include "util/text.h"

/* A real CPU gains ticks even while it idles. */
#define LONGEST_STANDSTILL_NS NS_PER_SECOND

/* One CPU, from when it comes online until it goes offline. */
struct cpu {
	uint64_t ticks[CPU_FIELD_COUNT];
	int64_t ticks_ns;
	double percent[CPU_FIELD_COUNT];
	bool measured;
	bool lacks_clock;
	struct rate waited_ns;
	int64_t capacity;
	const char *kind;
};

struct cpus {
	struct map online; /* By number. */
	bool lacks_run_queue;
	bool kinds_known;
	struct machine_files *files;
	struct buffer schedstat;
	struct buffer scratch;
};

static void measure_usage(struct cpu *cpu, const uint64_t *ticks, int64_t now_ns)
{
	uint64_t gained[CPU_FIELD_COUNT];
	double total = 0;

	/* iowait can step back, and idle with it. That is no time spent. */
	for (size_t i = 0; i < CPU_FIELD_COUNT; i++) {
		gained[i] = ticks[i] > cpu->ticks[i] ? ticks[i] - cpu->ticks[i] : 0;
		total += i < CPU_TIME_COUNT ? (double)gained[i] : 0;
	}
	if (cpu->ticks_ns && (total == 0 || now_ns - cpu->ticks_ns < RATE_SHORTEST_NS))
		return;
	cpu->measured = cpu->ticks_ns != 0;
	for (size_t i = 0; cpu->measured && i < CPU_FIELD_COUNT; i++)
		cpu->percent[i] = 100 * (double)gained[i] / total;
	memcpy(cpu->ticks, ticks, sizeof(cpu->ticks));
	cpu->ticks_ns = now_ns;
}

/* Whether the ticks are the constants of an emulated kernel. Ask after measure_usage(). */
static bool stands_still(const struct cpu *cpu, int64_t now_ns)
{
	static const uint64_t zeros[CPU_TIME_COUNT];

	return now_ns - cpu->ticks_ns > LONGEST_STANDSTILL_NS ||
	       memcmp(cpu->ticks, zeros, sizeof(zeros)) == 0;
}

static void describe_usage(const struct cpu *cpu, struct isotop_cpu *row)
{
	row->usage_state = cpu->measured ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_PENDING;
	row->user_percent = cpu->percent[CPU_USER];
	row->nice_percent = cpu->percent[CPU_NICE];
	row->system_percent = cpu->percent[CPU_SYSTEM];
	row->irq_percent = cpu->percent[CPU_IRQ];
	row->softirq_percent = cpu->percent[CPU_SOFTIRQ];
	row->steal_percent = cpu->percent[CPU_STEAL];
	row->iowait_percent = cpu->percent[CPU_IOWAIT];
	row->idle_percent = cpu->percent[CPU_IDLE];
	row->busy_percent = row->user_percent + row->nice_percent + row->system_percent +
			    row->irq_percent + row->softirq_percent + row->steal_percent;
	row->guest_percent = LEAST(cpu->percent[CPU_GUEST] + cpu->percent[CPU_GUEST_NICE],
				   row->user_percent + row->nice_percent);
}

/* Call it once `usage_state` is set. */
static void describe_times(const struct procfs *procfs, const struct cpu_ticks *cpu,
			   struct isotop_cpu *row)
{
	double *const seconds[CPU_FIELD_COUNT] = {
		&row->user_seconds,	  &row->nice_seconds,	&row->system_seconds,
		&row->idle_seconds,	  &row->iowait_seconds, &row->irq_seconds,
		&row->softirq_seconds,	  &row->steal_seconds,	&row->guest_seconds,
		&row->guest_nice_seconds,
	};

	for (size_t i = 0; i < CPU_FIELD_COUNT; i++)
		*seconds[i] = procfs_seconds(procfs, cpu->ticks[i]);
	row->time_state =
		row->usage_state == ISOTOP_STATE_PENDING ? ISOTOP_STATE_KNOWN : row->usage_state;
	row->guest_time_state = row->time_state;
	row->guest_usage_state = row->usage_state;
	if (cpu->valid && !cpu->has_guest)
		row->guest_time_state = row->guest_usage_state = ISOTOP_STATE_UNSUPPORTED;
}

/* The eighth number of a CPU's line. CPUs come in order, so the search goes on from `*line`. */
static bool parse_run_queue(const char **line, uint32_t number, uint64_t *waited_ns)
{
	char key[16];

	snprintf(key, sizeof(key), "cpu%u", number);

	const char *cursor = text_find_key(*line, key);

	for (int field = 0; field < 8; field++) {
		if (!cursor || !text_unsigned(&cursor, waited_ns))
			return false;
	}
	*line = cursor;
	return true;
}

static int read_cpu_file(struct cpus *cpus, uint32_t number, const char *name, int64_t *out)
{
	char path[96];

	snprintf(path, sizeof(path), "devices/system/cpu/cpu%u/%s", number, name);

	int error = machine_files_read_sys(cpus->files, path, &cpus->scratch);
	const char *cursor = buffer_text(&cpus->scratch);

	return error || text_signed(&cursor, out) ? error : -EBADMSG;
}

static void describe_clock(struct cpus *cpus, struct cpu *cpu, struct isotop_cpu *row)
{
	int64_t kilohertz = 0;
	int error = cpu->lacks_clock ?
			    -ENOENT :
			    read_cpu_file(cpus, row->cpu, "cpufreq/scaling_cur_freq", &kilohertz);

	cpu->lacks_clock = error == -ENOENT;
	row->cpu_clock_state = error_state(!error && kilohertz <= 0 ? -EBADMSG : error);
	row->clock_hz = (uint64_t)kilohertz * 1000;
}

/* Intel lists its efficiency cores, in two files. Returns how many of those there are. */
static int find_listed_kinds(struct cpus *cpus)
{
	static const char *const lists[] = { "devices/cpu_atom/cpus", "devices/cpu_lowpower/cpus" };
	int found = 0;
	const void *key;
	struct cpu *cpu;

	for (size_t i = 0; i < COUNT_OF(lists); i++) {
		int error = machine_files_read_sys(cpus->files, lists[i], &cpus->scratch);

		if (error == -ETIMEDOUT || error_is_exhaustion(error))
			return error;
		for (size_t position = 0;
		     !error && (cpu = map_next(&cpus->online, &position, &key));) {
			if (text_range_list_has(cpus->scratch.text, *(const uint32_t *)key))
				cpu->kind = "efficiency";
			else if (!found)
				cpu->kind = "performance";
		}
		found += !error;
	}
	return found;
}

/* Elsewhere the efficiency cores are those of the least capacity. */
static int find_kinds_by_capacity(struct cpus *cpus)
{
	int64_t least = INT64_MAX;
	int64_t most = 0;
	const void *key;
	struct cpu *cpu;

	for (size_t position = 0; (cpu = map_next(&cpus->online, &position, &key));) {
		int error =
			read_cpu_file(cpus, *(const uint32_t *)key, "cpu_capacity", &cpu->capacity);

		if (error == -ETIMEDOUT || error_is_exhaustion(error))
			return error;
		if (!error) {
			least = LEAST(least, cpu->capacity);
			most = GREATEST(most, cpu->capacity);
		}
	}
	for (size_t position = 0; (cpu = map_next(&cpus->online, &position, NULL));) {
		if (least < most && cpu->capacity)
			cpu->kind = cpu->capacity == least ? "efficiency" : "performance";
	}
	return 0;
}

/* After a read that could succeed later, the next sample tries again. */
static void find_kinds(struct cpus *cpus)
{
	int listed = find_listed_kinds(cpus);

	cpus->kinds_known = listed > 0 || (listed == 0 && find_kinds_by_capacity(cpus) == 0);
}

/* A CPU that has been offline starts afresh. */
static int follow_hotplug(struct cpus *cpus, const struct vector *listed)
{
	struct map online = MAP(uint32_t, struct cpu);
	const struct cpu_ticks *ticks = listed->items;
	bool same = listed->count == cpus->online.count;

	for (size_t i = 0; same && i < listed->count; i++)
		same = map_find(&cpus->online, &ticks[i].cpu) != NULL;
	if (same)
		return 0;
	for (size_t i = 0; i < listed->count; i++) {
		const struct cpu *before = map_find(&cpus->online, &ticks[i].cpu);
		struct cpu *cpu = map_insert(&online, &ticks[i].cpu);

		if (!cpu) {
			map_free(&online);
			return -ENOMEM;
		}
		if (before)
			*cpu = *before;
	}
	map_free(&cpus->online);
	cpus->online = online;
	cpus->kinds_known = false;
	return 0;
}

static void describe(struct isotop_scan *scan, struct cpus *cpus, const struct cpu_ticks *ticks,
		     const char **schedstat, struct isotop_cpu *row)
{
	struct cpu *kept = map_find(&cpus->online, &ticks->cpu);
	struct cpu cpu = *kept;
	uint64_t waited_ns;

	row->cpu = ticks->cpu;
	row->usage_state = ISOTOP_STATE_UNREADABLE;
	if (ticks->valid) {
		measure_usage(&cpu, ticks->ticks, row->reading.time_ns);
		describe_usage(&cpu, row);
		if (stands_still(&cpu, row->reading.time_ns))
			row->usage_state = ISOTOP_STATE_UNSUPPORTED;
	}
	describe_times(scan_procfs(scan), ticks, row);
	if (*schedstat && parse_run_queue(schedstat, ticks->cpu, &waited_ns)) {
		row->run_queue_state = rate_update(&cpu.waited_ns, waited_ns, row->reading.time_ns,
						   &row->run_queue_wait_rate);
		row->run_queue_wait_rate /= (double)NS_PER_SECOND;
	}
	describe_clock(cpus, &cpu, row);
	row->core_kind = cpu.kind;
	row->core_kind_state = cpu.kind ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_UNSUPPORTED;
	if (!cpus->kinds_known)
		row->core_kind_state = ISOTOP_STATE_UNREADABLE;
	if (scan_sample(scan)->advances || !kept->ticks_ns)
		*kept = cpu;
}

static int scan_cpus(struct isotop_scan *scan, void *state)
{
	struct cpus *cpus = state;
	const struct vector *listed = &scan_sample(scan)->kernel->cpus;
	bool any_clock = false;
	bool any_kind = false;

	cpus->files = scan_sample(scan)->kernel->files;
	if (follow_hotplug(cpus, listed) < 0)
		return -ENOMEM;
	if (!cpus->kinds_known)
		find_kinds(cpus);

	int error = cpus->lacks_run_queue ?
			    -ENOENT :
			    machine_files_read_proc(cpus->files, "schedstat", &cpus->schedstat);
	const char *schedstat = error ? NULL : cpus->schedstat.text;

	cpus->lacks_run_queue = error == -ENOENT;
	for (size_t i = 0; i < listed->count; i++) {
		const struct cpu_ticks *ticks = vector_at(listed, i);
		struct isotop_cpu *row = isotop_scan_add(scan, 0, ISOTOP_NO_PROCESS);

		if (!row)
			return -ENOMEM;
		row->run_queue_state = error_state(error ? error : -EBADMSG);
		describe(scan, cpus, ticks, &schedstat, row);
		any_clock |= row->cpu_clock_state == ISOTOP_STATE_KNOWN;
		any_kind |= row->core_kind != NULL;
	}
	if (!listed->count)
		scan_note_missing(scan, "cpus");
	if (!any_clock)
		scan_note_missing(scan, "cpu_clock");
	if (error)
		scan_note_missing(scan, "run_queue");
	if (!any_kind)
		scan_note_missing(scan, "core_kinds");
	return 0;
}

static int setup(struct isotop_scan *scan, void **state)
{
	struct cpus *cpus = malloc(sizeof(*cpus));

	if (!cpus)
		return -ENOMEM;
	*cpus = (struct cpus){ .online = MAP(uint32_t, struct cpu) };
	*state = cpus;
	return 0;
}

static void teardown(void *state)
{
	struct cpus *cpus = state;

	map_free(&cpus->online);
	buffer_free(&cpus->schedstat);
	buffer_free(&cpus->scratch);
	free(cpus);
}

size_t isotop_snapshot_cpu_count(const struct isotop_snapshot *snapshot)
{
	return snapshot_count(snapshot, SOURCE_CPUS, 0);
}

const struct isotop_cpu *isotop_snapshot_cpu(const struct isotop_snapshot *snapshot, size_t index)
{
	return snapshot_row(snapshot, SOURCE_CPUS, 0, index);
}

#define COLUMN(...) ISOTOP_COLUMN_IN(isotop_cpu, __VA_ARGS__)
#define TIME(state, name, description) COLUMN(state, name, "seconds", ISOTOP_COUNTER, description)

static const struct isotop_column columns[] = {
	ISOTOP_COLUMN(isotop_cpu, cpu, "", 0, "The kernel's number for the CPU"),
	COLUMN(usage, busy_percent, "percent", ISOTOP_AMOUNT,
	       "Neither idle nor waiting for I/O, since the sample before"),
	COLUMN(usage, user_percent, "percent", ISOTOP_AMOUNT, "In user mode, guests included"),
	COLUMN(usage, nice_percent, "percent", ISOTOP_AMOUNT, "In user mode with a positive nice"),
	COLUMN(usage, system_percent, "percent", ISOTOP_AMOUNT, "In the kernel"),
	COLUMN(usage, irq_percent, "percent", ISOTOP_AMOUNT, "In interrupts"),
	COLUMN(usage, softirq_percent, "percent", ISOTOP_AMOUNT, "In soft interrupts"),
	COLUMN(usage, steal_percent, "percent", ISOTOP_AMOUNT, "Taken by the hypervisor"),
	COLUMN(usage, iowait_percent, "percent", ISOTOP_AMOUNT, "Idle while a task waited for I/O"),
	COLUMN(usage, idle_percent, "percent", ISOTOP_AMOUNT, "Otherwise idle"),
	COLUMN(cpu_clock, clock_hz, "hertz", 0, "Its clock speed"),
	COLUMN(run_queue, run_queue_wait_rate, "seconds/s", ISOTOP_AMOUNT,
	       "Time that tasks waited for it"),
	COLUMN(core_kind, core_kind, "", 0, "performance or efficiency, where cores differ"),
	COLUMN(guest_usage, guest_percent, "percent", ISOTOP_AMOUNT,
	       "The part of user_percent and nice_percent that ran virtual machines"),
	TIME(time, user_seconds, "Time in user mode since boot, guests included"),
	TIME(time, nice_seconds, "Time in user mode with a positive nice"),
	TIME(time, system_seconds, "Time in the kernel"),
	TIME(time, irq_seconds, "Time in interrupts"),
	TIME(time, softirq_seconds, "Time in soft interrupts"),
	TIME(time, steal_seconds, "Time taken by the hypervisor"),
	TIME(time, iowait_seconds, "Time idle while a task waited for I/O"),
	TIME(time, idle_seconds, "Time otherwise idle"),
	TIME(guest_time, guest_seconds, "The part of user_seconds that ran virtual machines"),
	TIME(guest_time, guest_nice_seconds, "The same part of nice_seconds"),
	{ 0 },
};

static const struct isotop_table tables[] = {
	{ .name = "cpus",
	  .description = "One row for each CPU that is online",
	  .keys = "cpu",
	  .default_columns =
		  "cpu busy_percent user_percent nice_percent system_percent irq_percent "
		  "softirq_percent steal_percent iowait_percent idle_percent clock_hz "
		  "run_queue_wait_rate core_kind *",
	  .columns = columns,
	  .row_size = sizeof(struct isotop_cpu) },
	{ 0 },
};

const struct isotop_source cpus_source = {
	.name = "cpus",
	.bit = SOURCE_CPUS,
	.flags = ISOTOP_ON_BY_DEFAULT | SOURCE_INTERNAL | SOURCE_INLINE,
	.tables = tables,
	.setup = setup,
	.scan = scan_cpus,
	.teardown = teardown,
};
