#include "sources/machine/cgroup_figures.h"

#include "os/pressure.h"
#include "sources/machine/cgroup_io.h"
#include "util/map.h"
#include "util/text.h"

#define NO_LIMIT UINT64_MAX
/* v1 has no word for no limit, and writes the largest count of pages as bytes. */
#define V1_LARGEST_LIMIT (UINT64_C(1) << 62)
/* The inode of the v2 hierarchy's own root, whatever a cgroup namespace calls "/". */
#define V2_ROOT_INODE 1

struct reader {
	const struct procfs *procfs;
	struct cgroup_folder folders[CGROUP_HIERARCHIES];
	struct buffer text;
	int fatal;
};

/* A limit as any controller writes it: "max", "-1", a number, or "quota period". */
static bool parse_limit(const char *text, uint64_t *limit, uint64_t *period)
{
	*limit = NO_LIMIT;
	if (!text_skip(&text, "max") && !text_skip(&text, "-1") && !text_unsigned(&text, limit))
		return false;
	if (*limit >= V1_LARGEST_LIMIT)
		*limit = NO_LIMIT;
	text_unsigned(&text, period);
	return true;
}

/* A controller is read from its v1 hierarchy if that has the cgroup, and else from v2. */
static bool is_v1(const struct reader *reader, enum cgroup_hierarchy controller)
{
	return reader->folders[controller].fd >= 0;
}

static const struct cgroup_folder *folder_of(const struct reader *reader,
					     enum cgroup_hierarchy controller)
{
	return &reader->folders[is_v1(reader, controller) ? controller : CGROUP_UNIFIED];
}

static int read_at(struct reader *reader, int folder, const char *name)
{
	int error = folder < 0 ? folder : file_read(folder, name, &reader->text);

	/* A file that was open when its cgroup was removed gives ENODEV. */
	if (error == -ENODEV && folder >= 0)
		reader->fatal = -ENOENT;
	else if (error_is_exhaustion(error))
		reader->fatal = error;
	return error;
}

static int read_file(struct reader *reader, enum cgroup_hierarchy controller, const char *v1_name,
		     const char *v2_name)
{
	return read_at(reader, folder_of(reader, controller)->fd,
		       is_v1(reader, controller) ? v1_name : v2_name);
}

/* The number after a key in the file that was just read, or with no key, at its start. */
static uint8_t take_number(const struct reader *reader, int error, const char *key, uint64_t *out)
{
	const char *cursor = buffer_text(&reader->text);

	if (!error && key && !(cursor = text_find_key(cursor, key)))
		return ISOTOP_STATE_UNSUPPORTED;
	return error_state(error || text_unsigned(&cursor, out) ? error : -EBADMSG);
}

/* One level's limit: as it is written, or for the CPU in millionths of a core. */
static int read_own_limit(struct reader *reader, int folder, enum cgroup_hierarchy controller,
			  const char *name, uint64_t *limit)
{
	uint64_t period = 0;
	int error = read_at(reader, folder, name);

	if (error || !parse_limit(buffer_text(&reader->text), limit, &period))
		return error ? error : -EBADMSG;
	/* On a 32-bit kernel that largest count of pages is only some 8 TiB. */
	if (controller == CGROUP_MEMORY && is_v1(reader, controller) &&
	    *limit == INT32_MAX * reader->procfs->page_bytes)
		*limit = NO_LIMIT;
	if (controller != CGROUP_CPU || *limit == NO_LIMIT)
		return 0;
	if (!period && take_number(reader, read_at(reader, folder, "cpu.cfs_period_us"), NULL,
				   &period) == ISOTOP_STATE_UNSUPPORTED)
		return -EOPNOTSUPP;
	if (!period || __builtin_mul_overflow(*limit, 1000000, limit))
		return -EBADMSG;
	*limit /= period;
	return 0;
}

static uint8_t read_limit(struct reader *reader, enum cgroup_hierarchy controller,
			  const char *v1_name, const char *v2_name, uint64_t *tightest)
{
	const struct cgroup_folder *start = folder_of(reader, controller);
	bool v1 = is_v1(reader, controller);
	CLEANUP(close_fd) int above = -1;
	int folder = start->fd;

	/* The controller is in a v1 hierarchy that lacks this cgroup, so v2 knows nothing of it. */
	if (!v1 && reader->folders[controller].fd != -ENODEV)
		return error_state(reader->folders[controller].fd);
	*tightest = NO_LIMIT;
	for (size_t left = start->depth;; left--) {
		uint64_t limit = NO_LIMIT;
		int error =
			read_own_limit(reader, folder, controller, v1 ? v1_name : v2_name, &limit);

		/* The root has no such file, nor has a level for which the controller is off. */
		if (error && (error != -ENOENT || folder < 0))
			return error_state(error);
		*tightest = LEAST(*tightest, limit);
		if (left == 0)
			return *tightest == NO_LIMIT ? ISOTOP_STATE_NONE : ISOTOP_STATE_KNOWN;
		folder = file_open_directory(folder, "..");
		close_fd(&above);
		above = folder;
	}
}

static void read_memory(struct reader *reader, struct isotop_cgroup *row)
{
	int error = read_file(reader, CGROUP_MEMORY, "memory.usage_in_bytes", "memory.current");

	row->memory_state = take_number(reader, error, NULL, &row->memory_bytes);
	error = read_file(reader, CGROUP_MEMORY, "memory.max_usage_in_bytes", "memory.peak");
	row->memory_peak_state = take_number(reader, error, NULL, &row->memory_peak_bytes);
	error = read_file(reader, CGROUP_MEMORY, "memory.oom_control", "memory.events");
	row->oom_kills_state = take_number(reader, error, "oom_kill", &row->oom_kills);
	row->memory_limit_state = read_limit(reader, CGROUP_MEMORY, "memory.limit_in_bytes",
					     "memory.max", &row->memory_limit_bytes);
}

static void read_cpu(struct reader *reader, struct cgroup_figures *figures)
{
	struct isotop_cgroup *row = &figures->shown;
	bool v1 = is_v1(reader, CGROUP_CPUACCT);
	int error = read_file(reader, CGROUP_CPUACCT, "cpuacct.usage", "cpu.stat");
	uint64_t time = 0;

	row->cpu_state = take_number(reader, error, v1 ? NULL : "usage_usec", &time);
	figures->cpu_ns = v1 ? time : time * 1000;
	row->cpu_seconds = (double)figures->cpu_ns / NS_PER_SECOND;

	if (v1 || is_v1(reader, CGROUP_CPU))
		error = read_file(reader, CGROUP_CPU, "cpu.stat", "cpu.stat");
	v1 = is_v1(reader, CGROUP_CPU);
	row->throttling_state =
		take_number(reader, error, v1 ? "throttled_time" : "throttled_usec", &time);
	if (row->throttling_state == ISOTOP_STATE_KNOWN)
		row->throttling_state = take_number(reader, 0, "nr_periods", &row->quota_periods);
	if (row->throttling_state == ISOTOP_STATE_KNOWN)
		row->throttling_state =
			take_number(reader, 0, "nr_throttled", &row->throttled_periods);
	figures->throttled_ns = v1 ? time : time * 1000;
	row->throttled_seconds = (double)figures->throttled_ns / NS_PER_SECOND;

	uint64_t millionths = 0;

	row->cpu_quota_state =
		read_limit(reader, CGROUP_CPU, "cpu.cfs_quota_us", "cpu.max", &millionths);
	row->cpu_quota_percent = (double)millionths / 1e4;
}

static void read_io(struct reader *reader, struct isotop_cgroup *row)
{
	int error = read_file(reader, CGROUP_BLKIO, "blkio.throttle.io_service_bytes_recursive",
			      "io.stat");
	struct io_bytes sum = { 0 };

	if (!error)
		error = cgroup_io_sum(buffer_text(&reader->text), reader->procfs->sys_fd, &sum);
	if (error_is_exhaustion(error))
		reader->fatal = error;
	row->read_bytes = sum.read;
	row->write_bytes = sum.written;
	/* v1 can leave I/O uncounted, and then says only "Total 0", which is no measurement. */
	if (!error && is_v1(reader, CGROUP_BLKIO) && !strchr(buffer_text(&reader->text), ':'))
		error = -EOPNOTSUPP;
	row->io_state = error_state(error);
}

static void read_pids(struct reader *reader, struct isotop_cgroup *row)
{
	int error = read_file(reader, CGROUP_PIDS, "pids.current", "pids.current");

	row->pids_state = take_number(reader, error, NULL, &row->pids);
	row->pids_limit_state =
		read_limit(reader, CGROUP_PIDS, "pids.max", "pids.max", &row->pids_limit);
}

static struct pressure read_pressure(struct reader *reader, const char *name)
{
	int error = read_at(reader, reader->folders[CGROUP_UNIFIED].fd, name);

	return error ? (struct pressure){ 0, 0, error_state(error), error_state(error) } :
		       pressure_parse(buffer_text(&reader->text));
}

static void read_pressures(struct reader *reader, struct isotop_cgroup *row)
{
	struct pressure cpu = read_pressure(reader, "cpu.pressure");
	struct pressure memory = read_pressure(reader, "memory.pressure");
	struct pressure io = read_pressure(reader, "io.pressure");

	SET_PRESSURE(row, cpu, cpu);
	SET_PRESSURE(row, memory, memory);
	SET_PRESSURE(row, io, io);
	/* The root has the machine's figures, where this one is undefined and written as 0. */
	if (reader->folders[CGROUP_UNIFIED].inode == V2_ROOT_INODE)
		row->cpu_pressure_full_state = ISOTOP_STATE_UNSUPPORTED;
}

/* 0 if any hierarchy has the cgroup. Otherwise every folder is given the reason why not. */
static int open_folders(struct reader *reader, const struct cgroup_mounts *mounts,
			const struct procfs *procfs, const char *path)
{
	int verdict = -ENOENT;

	for (unsigned i = 0; i < CGROUP_HIERARCHIES; i++) {
		reader->folders[i] = cgroup_mounts_open(mounts, procfs, i, path);

		int fd = reader->folders[i].fd;

		if (error_is_exhaustion(fd))
			reader->fatal = fd;
		else if (fd >= 0)
			verdict = 0;
		else if (verdict == -ENOENT && error_state(fd) == ISOTOP_STATE_UNREADABLE)
			verdict = fd;
	}
	for (size_t i = 0; verdict && i < CGROUP_HIERARCHIES; i++)
		reader->folders[i].fd = verdict;
	return verdict;
}

int cgroup_figures_read(const struct cgroup_mounts *mounts, const struct procfs *procfs,
			const char *path, struct cgroup_figures *figures)
{
	struct reader reader = { .procfs = procfs };
	uint64_t inodes[CGROUP_HIERARCHIES];
	int error = open_folders(&reader, mounts, procfs, path);

	*figures = (struct cgroup_figures){
		.shown.reading = { .state = ISOTOP_STATE_KNOWN, .time_ns = isotop_now_ns() },
	};
	read_cpu(&reader, figures);
	read_io(&reader, &figures->shown);
	read_memory(&reader, &figures->shown);
	read_pids(&reader, &figures->shown);
	read_pressures(&reader, &figures->shown);
	for (size_t i = 0; i < CGROUP_HIERARCHIES; i++) {
		inodes[i] = reader.folders[i].inode;
		close_fd(&reader.folders[i].fd);
	}
	figures->identity = hash_bytes(inodes, sizeof(inodes));
	buffer_free(&reader.text);
	return reader.fatal ? reader.fatal : error;
}
