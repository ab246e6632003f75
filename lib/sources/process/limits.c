/* The source `limits`: the resource limits of each process. */
#include "sources/process/limits.h"

#include "model/snapshot.h"
#include "scan/driver.h"
#include "util/text.h"

enum { LIMITS, LISTS };

static const struct resource {
	const char *label;
	const char *name;
	const char *unit;
} resources[] = {
	{ "Max cpu time", "cpu", "seconds" },
	{ "Max file size", "fsize", "bytes" },
	{ "Max data size", "data", "bytes" },
	{ "Max stack size", "stack", "bytes" },
	{ "Max core file size", "core", "bytes" },
	{ "Max resident set", "rss", "bytes" },
	{ "Max processes", "nproc", "processes" },
	{ "Max open files", "nofile", "files" },
	{ "Max locked memory", "memlock", "bytes" },
	{ "Max address space", "as", "bytes" },
	{ "Max file locks", "locks", "locks" },
	{ "Max pending signals", "sigpending", "signals" },
	{ "Max msgqueue size", "msgqueue", "bytes" },
	{ "Max nice priority", "nice", "levels" },
	{ "Max realtime priority", "rtprio", "levels" },
	{ "Max realtime timeout", "rttime", "microseconds" },
};

static enum isotop_state parse_value(const char **cursor, uint64_t *value)
{
	if (text_unsigned(cursor, value))
		return ISOTOP_STATE_KNOWN;
	return text_skip(cursor, "unlimited") ? ISOTOP_STATE_NONE : ISOTOP_STATE_UNREADABLE;
}

bool limit_parse(const char *line, struct isotop_limit *limit)
{
	for (size_t i = 0; i < COUNT_OF(resources); i++) {
		if (!text_skip(&line, resources[i].label))
			continue;
		limit->resource = resources[i].name;
		limit->unit = resources[i].unit;
		limit->soft_state = parse_value(&line, &limit->soft);
		limit->hard_state = parse_value(&line, &limit->hard);
		return true;
	}
	return false;
}

static int read_process(struct visit *visit)
{
	int error = procfs_read(visit->procfs, visit->pid, "limits", &visit->text);
	struct isotop_limit_list *list = error ? NULL : visit_part(visit);

	if (!list)
		return error ? error : -ENOMEM;
	for (const char *line = visit->text.text; line; line = text_next_line(line)) {
		struct isotop_limit limit = { 0 };

		if (!limit_parse(line, &limit))
			continue;

		struct isotop_limit *row = isotop_scan_add(visit->scan, LIMITS, visit->process);

		if (!row)
			return -ENOMEM;
		limit.reading = row->reading;
		limit.pid = row->pid;
		limit.start_ticks = row->start_ticks;
		*row = limit;
		list->limits_listed++;
	}
	return 0;
}

const struct isotop_limit_list *isotop_snapshot_limit_list(const struct isotop_snapshot *snapshot,
							   size_t process)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_LIMITS, LISTS, process);
}

size_t isotop_snapshot_limit_count(const struct isotop_snapshot *snapshot)
{
	return snapshot_count(snapshot, ISOTOP_SOURCE_LIMITS, LIMITS);
}

const struct isotop_limit *isotop_snapshot_limit(const struct isotop_snapshot *snapshot,
						 size_t index)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_LIMITS, LIMITS, index);
}

static const struct isotop_column limit_columns[] = {
	ISOTOP_OWNER_COLUMNS(isotop_limit),
	ISOTOP_COLUMN(isotop_limit, resource, "", 0, "As prlimit names it: nofile, nproc, as..."),
	ISOTOP_COLUMN_IN(isotop_limit, soft, soft, "", 0, "The limit in force; none if unlimited"),
	ISOTOP_COLUMN_IN(isotop_limit, hard, hard, "", 0,
			 "How far the process may raise it; none if unlimited"),
	ISOTOP_COLUMN(isotop_limit, unit, "", 0, "What the limits count"),
	{ 0 },
};

static const struct isotop_column list_columns[] = {
	ISOTOP_COLUMN(isotop_limit_list, limits_listed, "", ISOTOP_AMOUNT,
		      "Its rows in the table limits"),
	{ 0 },
};

static const struct isotop_table tables[] = {
	[LIMITS] = { .name = "limits",
		     .description = "One row for each process and resource",
		     .keys = "pid resource",
		     .default_columns = "pid process_name resource soft hard unit *",
		     .columns = limit_columns,
		     .row_size = sizeof(struct isotop_limit) },
	[LISTS] = { .extends = "processes",
		    .columns = list_columns,
		    .row_size = sizeof(struct isotop_limit_list) },
	{ 0 },
};

static const struct isotop_option options[] = {
	{ .name = "limits.budget",
	  .default_value = "16384",
	  .description = "The most processes to read the limits of in one cycle",
	  .minimum = 1,
	  .maximum = INT32_MAX },
	{ 0 },
};

/* Others can set the limits of a sleeping process, so each cycle reads them. Few rows change. */
static const struct driver driver = {
	.invalidated_by = CHANGE_POSSIBLE,
	.max_age_ms = 30000,
	.budget = "limits.budget",
	.read = read_process,
};

const struct isotop_source limits_source = {
	.name = "limits",
	.description = "The soft and hard resource limits of each process",
	.bit = ISOTOP_SOURCE_LIMITS,
	.tables = tables,
	.options = options,
	.reads = "/proc/PID/limits",
	.scan = driver_scan,
	.data = (void *)&driver,
};
