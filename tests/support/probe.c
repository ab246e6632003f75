#include "support/probe.h"

#include "support/support.h"

enum { PART, ROWS };

static struct probe probes[16];
static size_t probe_count;

static void hold_while(struct probe *probe, int32_t pid)
{
	bool held = false;

	while (pid ? probe->hold_pid == pid || probe->hold_pid == -1 : probe->hold) {
		probe->blocked += !held;
		held = true;
		usleep(1000);
	}
	probe->blocked -= held;
}

static int read_process(struct isotop_scan *scan, size_t process, uint64_t number,
			const struct isotop_identity *peer)
{
	struct probe_part *part = isotop_scan_add(scan, PART, process);
	char label[32];

	if (!part)
		return -ENOMEM;
	snprintf(label, sizeof(label), "pid %d", isotop_scan_process(scan, process)->pid);
	part->scan = number;
	part->label = isotop_scan_string(scan, label, strlen(label));
	part->peer_state = peer ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_NONE;
	if (!peer)
		return 0;

	struct probe_row *row = isotop_scan_add(scan, ROWS, process);

	if (!row)
		return -ENOMEM;
	row->peer_pid = part->peer_pid = peer->pid;
	row->peer_start_ticks = part->peer_start_ticks = peer->start_ticks;
	return 0;
}

static int scan_probe(struct isotop_scan *scan, void *state)
{
	struct probe *probe = state;
	const struct isotop_identity *peer =
		isotop_scan_process(scan, isotop_scan_find_process(scan, probe->peer));
	int number = ++probe->scans;
	int error = probe->scan_error;

	hold_while(probe, 0);
	for (size_t i = 0;
	     !error && i < isotop_scan_process_count(scan) && !isotop_scan_cancelled(scan); i++) {
		if (!isotop_scan_enter(scan, i))
			continue;
		hold_while(probe, isotop_scan_process(scan, i)->pid);
		error = read_process(scan, i, (uint64_t)number, peer);
	}
	return error;
}

static int setup(struct isotop_scan *scan, void **state)
{
	struct probe *probe = *state;
	int error = probe->setup_error;

	if (error)
		isotop_scan_explain(scan, "the test has unplugged it");
	else
		probe->setups++;
	return error;
}

static void teardown(void *state)
{
	((struct probe *)state)->teardowns++;
}

struct probe *probe_add(struct isotop_options *options, const char *name, uint64_t flags,
			uint64_t needs)
{
	struct isotop_column part_columns[] = {
		ISOTOP_COLUMN(probe_part, scan, "", 0, ""),
		ISOTOP_COLUMN(probe_part, label, "", 0, ""),
		ISOTOP_COLUMN_IN(probe_part, peer, peer_pid, "", ISOTOP_PEER, ""),
		ISOTOP_COLUMN_IN(probe_part, peer, peer_start_ticks, "ticks", 0, ""),
		{ 0 },
	};
	const struct isotop_column row_columns[] = {
		ISOTOP_OWNER_COLUMNS(probe_row),
		ISOTOP_COLUMN(probe_row, peer_pid, "", ISOTOP_PEER, ""),
		ISOTOP_COLUMN(probe_row, peer_start_ticks, "ticks", 0, ""),
		{ 0 },
	};
	const struct isotop_table tables[] = {
		[PART] = { .extends = "processes",
			   .columns = part_columns,
			   .row_size = sizeof(struct probe_part) },
		[ROWS] = { .name = name,
			   .columns = row_columns,
			   .row_size = sizeof(struct probe_row) },
		{ 0 },
	};
	struct probe *probe = &probes[probe_count];

	*probe = (struct probe){ .bit = ISOTOP_SOURCE_HOST(probe_count) };
	probe_count++;
	for (struct isotop_column *column = part_columns; column->name; column++)
		column->name = test_format("%s_%s", name, column->name);

	const struct isotop_source source = { .name = name,
					      .bit = probe->bit,
					      .needs = needs,
					      .flags = flags,
					      .tables = tables,
					      .setup = setup,
					      .scan = scan_probe,
					      .teardown = teardown,
					      .data = probe };

	if (isotop_options_add_source(options, &source) < 0)
		test_stop(isotop_options_error(options), __FILE__, __LINE__);
	return probe;
}

const struct probe_part *probe_part(const struct isotop_snapshot *snapshot, const char *name,
				    int32_t pid)
{
	const struct isotop_table *processes =
		isotop_schema_find_table(isotop_snapshot_schema(snapshot), "processes");
	const struct isotop_column *column =
		isotop_table_find_column(processes, test_format("%s_scan", name));

	require(column);
	return isotop_snapshot_row(snapshot, column->holder, index_of(snapshot, pid));
}

void probes_let_go(void)
{
	for (size_t i = 0; i < probe_count; i++) {
		probes[i].hold = false;
		probes[i].hold_pid = 0;
	}
}

void probes_forget(void)
{
	for (size_t i = 0; i < probe_count; i++)
		wait_until(probes[i].teardowns == probes[i].setups);
	probe_count = 0;
}
