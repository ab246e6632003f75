/* The sources `interrupts` and `softirqs`: two files of one form, with a count for each CPU. */
#include <isotop/interrupts.h>

#include "model/snapshot.h"
#include "scan/rate_table.h"
#include "scan/scan.h"
#include "sources/machine/interrupt_line.h"
#include "sources/machine/sysfs.h"
#include "util/text.h"

struct cell_key {
	uint64_t name;
	uint64_t devices; /* A number that is given to another device starts afresh. */
	int64_t cpu;
};

struct counting {
	struct isotop_scan *scan;
	/* Adds a row of the source's own type. */
	int (*add)(struct isotop_scan *scan, const struct isotop_interrupt *row);
	struct rate_round *rates;
	const char *present; /* The CPUs that get rows, as in "0-3,8"; NULL for all. */
	struct vector cpus;
	struct vector counts;
	int64_t time_ns;
};

static enum isotop_state copy_text(struct isotop_scan *scan, struct excerpt excerpt,
				   const char **out)
{
	*out = excerpt.length ? isotop_scan_string(scan, excerpt.text, excerpt.length) : "";
	return excerpt.length ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_NONE;
}

static int add_line(struct counting *counting, const struct interrupt_line *line)
{
	struct isotop_scan *scan = counting->scan;
	struct isotop_interrupt row = {
		.reading = { .state = ISOTOP_STATE_KNOWN, .time_ns = counting->time_ns },
		.cpu_state = line->machine_wide ? ISOTOP_STATE_NONE : ISOTOP_STATE_KNOWN,
	};
	int error = 0;

	copy_text(scan, line->name, &row.name);
	row.chip_state = copy_text(scan, line->chip, &row.chip);
	row.devices_state = copy_text(scan, line->devices, &row.devices);
	row.description_state = copy_text(scan, line->description, &row.description);

	struct cell_key key = { hash_bytes(row.name, strlen(row.name)),
				hash_bytes(row.devices, strlen(row.devices)) };

	for (size_t i = 0; !error && i < counting->counts.count; i++) {
		key.cpu = row.cpu =
			line->machine_wide ? -1 : *(int32_t *)vector_at(&counting->cpus, i);
		if (counting->present && !line->machine_wide &&
		    !text_range_list_has(counting->present, (uint64_t)row.cpu))
			continue;

		const struct rated_counter counter = { &row.count, &row.rate, &row.rate_state,
						       .wraps_at_32_bits = true };

		row.count = *(uint64_t *)vector_at(&counting->counts, i);
		row.rate_state = ISOTOP_STATE_OFF;
		error = rate_round_update(counting->rates, &key, sizeof(key), counting->time_ns,
					  &counter, 1);
		if (!error)
			error = counting->add(scan, &row);
	}
	return error;
}

static int add_lines(struct counting *counting, const char *text)
{
	int error = interrupt_header_parse(text, &counting->cpus);

	while (!error && (text = text_next_line(text)) && !isotop_scan_cancelled(counting->scan)) {
		struct interrupt_line line;

		error = interrupt_line_parse(text, counting->cpus.count, &line, &counting->counts);
		if (!error)
			error = add_line(counting, &line);
		else if (error == -EBADMSG)
			error = 0;
	}
	return error;
}

static int scan_file(struct isotop_scan *scan, struct rate_table *table, const char *name,
		     const char *present,
		     int (*add)(struct isotop_scan *, const struct isotop_interrupt *))
{
	CLEANUP(rate_round_end) struct rate_round rates = rate_round_begin(scan, table);
	CLEANUP(buffer_free) struct buffer text = { 0 };
	int error = file_read(isotop_scan_proc_fd(scan), name, &text);
	struct counting counting = {
		.scan = scan,
		.add = add,
		.rates = &rates,
		.present = present,
		.cpus = VECTOR(int32_t),
		.counts = VECTOR(uint64_t),
		.time_ns = isotop_now_ns(),
	};

	if (!error)
		error = add_lines(&counting, text.text);
	if (error == -EBADMSG)
		isotop_scan_explain(scan, "/proc/%s lists no CPUs: a container may have masked it",
				    name);
	else if (error)
		isotop_scan_explain(scan, "cannot read /proc/%s: %s", name, error_text(error));
	vector_free(&counting.cpus);
	vector_free(&counting.counts);
	return error;
}

static int add_interrupt(struct isotop_scan *scan, const struct isotop_interrupt *row)
{
	return scan_add_copy(scan, 0, ISOTOP_NO_PROCESS, row) ? 0 : -ENOMEM;
}

static int add_softirq(struct isotop_scan *scan, const struct isotop_interrupt *row)
{
	const struct isotop_softirq softirq = { row->reading,	row->name, row->count,
						row->rate,	row->cpu,  row->cpu_state,
						row->rate_state };

	return scan_add_copy(scan, 0, ISOTOP_NO_PROCESS, &softirq) ? 0 : -ENOMEM;
}

static int scan_interrupts(struct isotop_scan *scan, void *state)
{
	return scan_file(scan, state, "interrupts", NULL, add_interrupt);
}

/* The file has a column for every CPU that could ever be plugged in, which can be hundreds more. */
static int scan_softirqs(struct isotop_scan *scan, void *state)
{
	CLEANUP(buffer_free) struct buffer present = { 0 };
	int root = sysfs_root(scan);
	int error =
		root < 0 ? root : file_read_record(root, "devices/system/cpu/present", &present);

	if (error_is_exhaustion(error))
		return error;
	return scan_file(scan, state, "softirqs", error || !present.length ? NULL : present.text,
			 add_softirq);
}

size_t isotop_snapshot_interrupt_count(const struct isotop_snapshot *snapshot)
{
	return snapshot_count(snapshot, ISOTOP_SOURCE_INTERRUPTS, 0);
}

const struct isotop_interrupt *isotop_snapshot_interrupt(const struct isotop_snapshot *snapshot,
							 size_t index)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_INTERRUPTS, 0, index);
}

size_t isotop_snapshot_softirq_count(const struct isotop_snapshot *snapshot)
{
	return snapshot_count(snapshot, ISOTOP_SOURCE_SOFTIRQS, 0);
}

const struct isotop_softirq *isotop_snapshot_softirq(const struct isotop_snapshot *snapshot,
						     size_t index)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_SOFTIRQS, 0, index);
}

static const struct isotop_column interrupt_columns[] = {
	ISOTOP_COLUMN(isotop_interrupt, name, "", 0, "Its number, or a word such as LOC"),
	ISOTOP_COLUMN_IN(isotop_interrupt, cpu, cpu, "", 0,
			 "The CPU; none for a count of the whole machine"),
	ISOTOP_COLUMN(isotop_interrupt, count, "", ISOTOP_COUNTER, "How often it has come"),
	ISOTOP_COLUMN_IN(isotop_interrupt, rate, rate, "1/s", ISOTOP_AMOUNT,
			 "How often it came since the cycle before"),
	ISOTOP_COLUMN_IN(isotop_interrupt, chip, chip, "", 0, "The interrupt controller"),
	ISOTOP_COLUMN_IN(isotop_interrupt, devices, devices, "", 0, "The devices that raise it"),
	ISOTOP_COLUMN_IN(isotop_interrupt, description, description, "", 0,
			 "The kernel's words for one that has no number"),
	{ 0 },
};

static const struct isotop_column softirq_columns[] = {
	ISOTOP_COLUMN(isotop_softirq, name, "", 0, "The kind of work, such as NET_RX"),
	ISOTOP_COLUMN_IN(isotop_softirq, cpu, cpu, "", 0, "The CPU"),
	ISOTOP_COLUMN(isotop_softirq, count, "", ISOTOP_COUNTER, "How often it has run"),
	ISOTOP_COLUMN_IN(isotop_softirq, rate, rate, "1/s", ISOTOP_AMOUNT,
			 "How often it ran since the cycle before"),
	{ 0 },
};

static const struct isotop_table interrupt_tables[] = {
	{ .name = "interrupts",
	  .description = "One row for each hardware interrupt and CPU",
	  .keys = "name cpu",
	  .columns = interrupt_columns,
	  .row_size = sizeof(struct isotop_interrupt) },
	{ 0 },
};

static const struct isotop_table softirq_tables[] = {
	{ .name = "softirqs",
	  .description = "One row for each kind of softirq and CPU",
	  .keys = "name cpu",
	  .columns = softirq_columns,
	  .row_size = sizeof(struct isotop_softirq) },
	{ 0 },
};

const struct isotop_source interrupts_source = {
	.name = "interrupts",
	.description = "Hardware interrupts on each CPU, with their rates",
	.bit = ISOTOP_SOURCE_INTERRUPTS,
	.tables = interrupt_tables,
	.setup = rate_table_setup,
	.scan = scan_interrupts,
	.teardown = rate_table_teardown,
};

const struct isotop_source softirqs_source = {
	.name = "softirqs",
	.description = "The kernel's deferred work on each CPU, with its rates",
	.bit = ISOTOP_SOURCE_SOFTIRQS,
	.tables = softirq_tables,
	.setup = rate_table_setup,
	.scan = scan_softirqs,
	.teardown = rate_table_teardown,
};
