/* The source `oom_kills`: how often the kernel has killed for memory. */
#include <isotop/oom_kills.h>

#include "model/snapshot.h"
#include "scan/scan.h"
#include "util/text.h"

static int scan_oom_kills(struct isotop_scan *scan, void *state)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	int error = file_read(isotop_scan_proc_fd(scan), "vmstat", &text);
	uint64_t count;

	if (error) {
		isotop_scan_explain(scan, "cannot read /proc/vmstat: %s", error_text(error));
		return error;
	}
	if (!text_field(text.text, "oom_kill", &count)) {
		isotop_scan_explain(scan, "/proc/vmstat has no count oom_kill");
		return -EOPNOTSUPP;
	}

	struct isotop_oom_kills *part = isotop_scan_add(scan, 0, ISOTOP_NO_PROCESS);

	if (!part)
		return -ENOMEM;
	part->oom_kills = count;
	return 0;
}

const struct isotop_oom_kills *isotop_snapshot_oom_kills(const struct isotop_snapshot *snapshot)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_OOM_KILLS, 0, 0);
}

static const struct isotop_column columns[] = {
	ISOTOP_COLUMN(isotop_oom_kills, oom_kills, "", ISOTOP_COUNTER,
		      "Processes killed for memory since boot, also for a cgroup's limit"),
	{ 0 },
};

static const struct isotop_table tables[] = {
	{ .extends = "system", .columns = columns, .row_size = sizeof(struct isotop_oom_kills) },
	{ 0 },
};

const struct isotop_source oom_kills_source = {
	.name = "oom_kills",
	.description = "How many processes the kernel has killed for memory",
	.bit = ISOTOP_SOURCE_OOM_KILLS,
	.tables = tables,
	.scan = scan_oom_kills,
};
