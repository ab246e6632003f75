/* A source of one's own, which counts each process's memory mappings; then the top ten as JSON. */
#include "example.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* The library never starts a name with "x_", so a later release cannot take these. */
struct mappings {
	struct isotop_reading reading;
	uint64_t x_mapping_count;
};

static bool count_lines(int proc, int32_t pid, uint64_t *lines)
{
	char text[4096];
	ssize_t length;

	snprintf(text, sizeof(text), "%d/maps", pid);

	int fd = openat(proc, text, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return false;
	while ((length = read(fd, text, sizeof(text))) > 0) {
		for (ssize_t i = 0; i < length; i++)
			*lines += text[i] == '\n';
	}
	close(fd);
	return length == 0;
}

static int scan_mappings(struct isotop_scan *scan, void *state)
{
	for (size_t i = 0; i < isotop_scan_process_count(scan) && !isotop_scan_cancelled(scan);
	     i++) {
		struct mappings *part = isotop_scan_add(scan, 0, i);

		if (!part)
			return -ENOMEM;
		/* The read waits for the process's mmap lock. If it hangs, later scans skip it. */
		if (!isotop_scan_enter(scan, i) ||
		    !count_lines(isotop_scan_proc_fd(scan), isotop_scan_process(scan, i)->pid,
				 &part->x_mapping_count))
			part->reading.state = ISOTOP_STATE_UNREADABLE;
		isotop_scan_leave(scan);
	}
	return 0;
}

static const struct isotop_column columns[] = {
	ISOTOP_COLUMN(mappings, x_mapping_count, "", ISOTOP_AMOUNT, "Its memory mappings"),
	{ 0 },
};

static const struct isotop_table tables[] = {
	{ .extends = "processes", .columns = columns, .row_size = sizeof(struct mappings) },
	{ 0 },
};

static const struct isotop_source source = {
	.name = "x_mappings",
	.description = "How near each process is to vm.max_map_count",
	.bit = ISOTOP_SOURCE_HOST(0),
	.tables = tables,
	.reads = "/proc/PID/maps",
	.scan = scan_mappings,
};

int main(void)
{
	struct isotop_options *options;
	struct isotop_collector *collector;
	struct isotop_snapshot *snapshot;
	struct isotop_query *query;
	char *json;

	check(isotop_options_new(&options), "options");
	check(isotop_options_add_source(options, &source), "source");

	/* From here on the column is like any other. Naming it in a query demands its source. */
	check(isotop_query_new(isotop_options_schema(options), &query), "query");
	check(isotop_query_set(query, "columns", "pid,name,x_mapping_count"), "columns");
	check(isotop_query_set(query, "sort", "x_mapping_count"), "sort");
	check(isotop_query_set(query, "top", "10"), "top");
	check(isotop_query_configure(query, options), "demand");

	check(isotop_collector_new(options, &collector), "collector");
	check(isotop_collector_settle(collector, 0, 10000, &snapshot), "snapshot");
	check(isotop_snapshot_to_json(snapshot, query, &json), "JSON");
	fputs(json, stdout);

	isotop_text_free(json);
	isotop_snapshot_unref(snapshot);
	isotop_collector_free(collector);
	isotop_query_free(query);
	isotop_options_free(options);
	return 0;
}
