/* The source `cgroups`: which cgroups to read, and their rates. */
#include <sys/stat.h>

#include "model/snapshot.h"
#include "os/task.h"
#include "scan/rate_table.h"
#include "sources/machine/cgroup_figures.h"
#include "sources/process/commands.h"

/* A cgroup is wanted once for each process in it, and once if it had any in the last cycle. */
struct wanted_cgroup {
	struct cgroup_name path;
	bool for_process;
};

struct cgroup_scan {
	struct isotop_scan *scan;
	struct cgroup_mounts mounts;
	struct vector wanted;
	struct buffer text;
	struct buffer packed;
	struct rate_round rates;
	const struct isotop_cgroup *before; /* The rows of the last cycle. */
	size_t before_count;
	size_t out_of_view;
};

static void cgroup_scan_free(struct cgroup_scan *cgroups)
{
	rate_round_end(&cgroups->rates);
	cgroup_mounts_free(&cgroups->mounts);
	vector_free(&cgroups->wanted);
	buffer_free(&cgroups->text);
	buffer_free(&cgroups->packed);
}

static int compare_names(struct cgroup_name a, struct cgroup_name b)
{
	int order = memcmp(a.text, b.text, LEAST(a.length, b.length));

	return order ? order : COMPARE(a.length, b.length);
}

static int compare_paths(const void *left, const void *right)
{
	return compare_names(((const struct wanted_cgroup *)left)->path,
			     ((const struct wanted_cgroup *)right)->path);
}

static int compare_path(const void *path, const void *row)
{
	return strcmp(path, ((const struct isotop_cgroup *)row)->path);
}

/* On v1 a process can be in a different cgroup for each controller. */
static int want_cgroups_in(struct cgroup_scan *cgroups, const char *packed)
{
	struct wanted_cgroup entry = { .for_process = true };

	for (unsigned hierarchies; (hierarchies = cgroup_unpack(&packed, &entry.path));) {
		if ((hierarchies & cgroups->mounts.hierarchies) &&
		    vector_append(&cgroups->wanted, &entry) < 0)
			return -ENOMEM;
	}
	return 0;
}

/* A main thread that has ended is in "/" on v1, and is left behind by a move on v2. */
static int read_membership(const struct procfs *procfs, int32_t pid, struct buffer *text)
{
	struct stat threads;

	/* This folder has two links, and one more for each thread. */
	if (fstatat(procfs->fd, proc_path(pid, "task").text, &threads, 0) < 0 ||
	    threads.st_nlink <= 3)
		return procfs_read(procfs, pid, "cgroup", text);

	CLEANUP(task_close) struct task task;
	int error = task_open(&task, procfs, pid, text);

	return error ? error : file_read_record(task.fd, "cgroup", text);
}

static int want_cgroups_of(struct cgroup_scan *cgroups, size_t process)
{
	struct isotop_scan *scan = cgroups->scan;
	const char *membership = commands_membership(scan, process);

	if (!membership) {
		struct cgroup_membership in;

		if (!isotop_scan_enter(scan, process))
			return 0;

		int error = read_membership(
			scan_procfs(scan), isotop_scan_process(scan, process)->pid, &cgroups->text);

		isotop_scan_leave(scan);
		if (error)
			return error;
		if (!cgroup_parse_membership(cgroups->text.text, &in))
			return -EBADMSG;
		cgroup_pack(&in, &cgroups->packed);
		if (cgroups->packed.failed)
			return -ENOMEM;
		membership = isotop_scan_string(scan, cgroups->packed.text, cgroups->packed.length);
	}
	return want_cgroups_in(cgroups, membership);
}

static int list_wanted(struct cgroup_scan *cgroups)
{
	struct isotop_scan *scan = cgroups->scan;
	size_t unreadable = 0;

	for (size_t i = 0; i < isotop_scan_process_count(scan) && !isotop_scan_cancelled(scan);
	     i++) {
		int error = want_cgroups_of(cgroups, i);

		if (error_is_exhaustion(error))
			return error;
		unreadable += error && !error_is_exit(error);
	}
	if (unreadable)
		isotop_scan_explain(scan, "cannot read /proc/PID/cgroup of %zu process%s",
				    unreadable, unreadable == 1 ? "" : "es");
	for (size_t i = 0; i < cgroups->before_count; i++) {
		const struct isotop_cgroup *row = &cgroups->before[i];
		const struct wanted_cgroup entry = { { row->path, strlen(row->path) }, false };

		if (row->process_count && vector_append(&cgroups->wanted, &entry) < 0)
			return -ENOMEM;
	}
	vector_sort(&cgroups->wanted, compare_paths);
	return 0;
}

static int add_rates(struct rate_round *rates, struct cgroup_figures *figures)
{
	struct isotop_cgroup *row = &figures->shown;
	const uint64_t key[] = { hash_bytes(row->path, strlen(row->path)), figures->identity };
	const struct rated_counter counters[] = {
		{ &figures->cpu_ns, &row->cpu_percent, &row->cpu_rate_state, 100.0 / NS_PER_SECOND,
		  row->cpu_state },
		{ &figures->throttled_ns, &row->throttled_rate, &row->throttling_rate_state,
		  1.0 / NS_PER_SECOND, row->throttling_state },
		{ &row->read_bytes, &row->read_rate, &row->io_rate_state, 1, row->io_state },
		{ &row->write_bytes, &row->write_rate, &row->io_rate_state, 1, row->io_state },
	};

	return rate_round_update(rates, key, sizeof(key), row->reading.time_ns, counters,
				 COUNT_OF(counters));
}

static void describe_path(struct isotop_scan *scan, const char *path, struct isotop_cgroup *row)
{
	struct cgroup_membership in =
		cgroup_membership_of((struct cgroup_name){ path, strlen(path) });

	row->path = path;
	row->unit_state = commands_set_name(scan, cgroup_unit(&in), &row->unit);
	row->container_state = commands_set_name(scan, cgroup_container(&in), &row->container_id);
}

static int add_cgroup(struct cgroup_scan *cgroups, struct cgroup_name name, size_t process_count)
{
	struct isotop_scan *scan = cgroups->scan;
	const char *path = isotop_scan_string(scan, name.text, name.length);
	struct cgroup_figures figures;
	int error = cgroup_figures_read(&cgroups->mounts, scan_procfs(scan), path, &figures);

	if (error == -ENOENT)
		return 0;
	if (error_is_exhaustion(error))
		return error;
	if (error == -EXDEV)
		cgroups->out_of_view++;
	else if (error)
		isotop_scan_explain(scan, "cannot open the folder of a cgroup: %s",
				    error_text(error));
	describe_path(scan, path, &figures.shown);
	figures.shown.process_count = process_count;
	error = add_rates(&cgroups->rates, &figures);
	if (error)
		return error;
	return scan_add_copy(scan, 0, ISOTOP_NO_PROCESS, &figures.shown) ? 0 : -ENOMEM;
}

static int add_cgroups(struct cgroup_scan *cgroups)
{
	const struct wanted_cgroup *wanted = cgroups->wanted.items;
	size_t process_count = 0;
	int error = 0;

	for (size_t i = 0; !error && i < cgroups->wanted.count; i++) {
		process_count += wanted[i].for_process;
		if (i + 1 < cgroups->wanted.count && compare_paths(&wanted[i], &wanted[i + 1]) == 0)
			continue;
		error = isotop_scan_cancelled(cgroups->scan) ?
				-ECANCELED :
				add_cgroup(cgroups, wanted[i].path, process_count);
		process_count = 0;
	}
	if (cgroups->out_of_view)
		isotop_scan_explain(cgroups->scan,
				    "no mount shows %zu of the cgroups: run in the host's cgroup "
				    "namespace, with its cgroup file system mounted",
				    cgroups->out_of_view);
	return error;
}

static int scan_cgroups(struct isotop_scan *scan, void *state)
{
	CLEANUP(cgroup_scan_free)
	struct cgroup_scan cgroups = { .scan = scan,
				       .mounts = CGROUP_MOUNTS,
				       .rates = rate_round_begin(scan, state),
				       .wanted = VECTOR(struct wanted_cgroup) };
	int error = cgroup_mounts_read(&cgroups.mounts, scan_procfs(scan));

	if (error) {
		isotop_scan_explain(scan, "cannot read /proc/self/mountinfo: %s",
				    error_text(error));
		return error;
	}
	if (!cgroups.mounts.hierarchies) {
		isotop_scan_explain(scan, "no cgroup file system is mounted");
		return -ENODEV;
	}
	cgroups.before = isotop_scan_rows(scan, ISOTOP_SOURCE_CGROUPS, 0, ISOTOP_NO_PROCESS,
					  &cgroups.before_count);
	error = list_wanted(&cgroups);
	return error ? error : add_cgroups(&cgroups);
}

size_t isotop_snapshot_cgroup_count(const struct isotop_snapshot *snapshot)
{
	return snapshot_count(snapshot, ISOTOP_SOURCE_CGROUPS, 0);
}

const struct isotop_cgroup *isotop_snapshot_cgroup(const struct isotop_snapshot *snapshot,
						   size_t index)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_CGROUPS, 0, index);
}

const struct isotop_cgroup *isotop_snapshot_find_cgroup(const struct isotop_snapshot *snapshot,
							const char *path)
{
	/* The rows belong to no process, so they are one array. */
	const struct isotop_cgroup *first = isotop_snapshot_cgroup(snapshot, 0);

	return first && path ? bsearch(path, first, isotop_snapshot_cgroup_count(snapshot),
				       sizeof(*first), compare_path) :
			       NULL;
}

#define COLUMN(...) ISOTOP_COLUMN_IN(isotop_cgroup, __VA_ARGS__)
#define PRESSURE(kind, description) COLUMN(kind, kind##_percent, "percent", 0, description)

static const struct isotop_column columns[] = {
	ISOTOP_COLUMN(isotop_cgroup, path, "", 0, "Its path, as /proc/PID/cgroup has it"),
	ISOTOP_COLUMN(isotop_cgroup, process_count, "", 0, "Sampled processes directly in it"),
	COLUMN(memory, memory_bytes, "bytes", 0, "Memory charged to it, cached files included"),
	COLUMN(memory_limit, memory_limit_bytes, "bytes", 0,
	       "The tightest memory limit on it or an ancestor"),
	COLUMN(memory_peak, memory_peak_bytes, "bytes", 0, "The most that memory_bytes has been"),
	COLUMN(oom_kills, oom_kills, "", ISOTOP_COUNTER, "Its processes killed for memory"),
	COLUMN(cpu, cpu_seconds, "seconds", ISOTOP_COUNTER, "CPU time of all that have been in it"),
	COLUMN(cpu_rate, cpu_percent, "percent", 0, "Of one core, since the cycle before"),
	COLUMN(cpu_quota, cpu_quota_percent, "percent", 0,
	       "The tightest quota on it or an ancestor, of one core"),
	COLUMN(throttling, quota_periods, "", ISOTOP_COUNTER,
	       "Periods of its own quota that it ran in"),
	COLUMN(throttling, throttled_periods, "", ISOTOP_COUNTER,
	       "Those in which the quota ran out"),
	COLUMN(throttling, throttled_seconds, "seconds", ISOTOP_COUNTER,
	       "Time that its quota held it back, summed over CPUs"),
	COLUMN(throttling_rate, throttled_rate, "seconds/s", 0, "The rate of throttled_seconds"),
	COLUMN(io, read_bytes, "bytes", ISOTOP_COUNTER, "Read from all block devices"),
	COLUMN(io, write_bytes, "bytes", ISOTOP_COUNTER, "Written to all block devices"),
	COLUMN(io_rate, read_rate, "bytes/s", 0, "The rate of read_bytes"),
	COLUMN(io_rate, write_rate, "bytes/s", 0, "The rate of write_bytes"),
	COLUMN(pids, pids, "", 0, "Its processes and their threads"),
	COLUMN(pids_limit, pids_limit, "", 0, "The tightest limit on pids on it or an ancestor"),
	PRESSURE(cpu_pressure_some, "Of the last 10 s, when one of its tasks waited for a CPU"),
	PRESSURE(cpu_pressure_full, "Of the last 10 s, when all its tasks waited for a CPU"),
	PRESSURE(memory_pressure_some, "Of the last 10 s, when one of its tasks waited for memory"),
	PRESSURE(memory_pressure_full, "Of the last 10 s, when all its tasks waited for memory"),
	PRESSURE(io_pressure_some, "Of the last 10 s, when one of its tasks waited for I/O"),
	PRESSURE(io_pressure_full, "Of the last 10 s, when all its tasks waited for I/O"),
	COLUMN(unit, unit, "", ISOTOP_INFO, "The unit of the system's systemd that it belongs to"),
	COLUMN(container, container_id, "", ISOTOP_INFO, "The container that it belongs to"),
	{ 0 },
};

static const struct isotop_table tables[] = {
	{ .name = "cgroups",
	  .description = "The cgroups of the sampled processes, and those of the cycle before",
	  .flags = ISOTOP_TABLE_METRICS,
	  .keys = "path",
	  .default_columns = "path cpu_percent memory_bytes memory_limit_bytes pids oom_kills "
			     "read_rate write_rate *",
	  .columns = columns,
	  .row_size = sizeof(struct isotop_cgroup) },
	{ 0 },
};

const struct isotop_source cgroups_source = {
	.name = "cgroups",
	.description = "Memory, CPU, I/O, pressure and limits of cgroups",
	.bit = ISOTOP_SOURCE_CGROUPS,
	.optional_needs = ISOTOP_SOURCE_COMMANDS,
	.flags = ISOTOP_ON_BY_DEFAULT,
	.tables = tables,
	.setup = rate_table_setup,
	.scan = scan_cgroups,
	.teardown = rate_table_teardown,
};
