/* The source `irq_affinity`: the CPUs that serve each interrupt. */
#include <isotop/interrupts.h>

#include "model/snapshot.h"
#include "scan/scan.h"

static int read_list(struct isotop_scan *scan, int folder, int32_t number, const char *name,
		     struct buffer *text, const char **list)
{
	int error = file_read_record(folder, proc_path(number, name).text, text);

	if (!error)
		*list = isotop_scan_string(scan, text->text, strcspn(text->text, "\n"));
	return error;
}

static int add_interrupt(struct isotop_scan *scan, int folder, const struct directory_entry *entry,
			 struct buffer *text)
{
	const char *allowed = "";
	const char *effective = "";
	int error = read_list(scan, folder, entry->number, "smp_affinity_list", text, &allowed);

	if (!error)
		error = read_list(scan, folder, entry->number, "effective_affinity_list", text,
				  &effective);

	/* Where the kernel keeps no effective mask, every CPU that is allowed serves. */
	if (error == -ENOENT && *allowed)
		effective = allowed;
	else if (error)
		return error;

	struct isotop_irq_affinity *row = isotop_scan_add(scan, 0, ISOTOP_NO_PROCESS);

	if (!row)
		return -ENOMEM;
	row->name = scan_copy_string(scan, entry->name);
	row->allowed_cpus = allowed;
	row->cpus = effective;
	row->cpus_state = *effective ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_NONE;
	return 0;
}

static int scan_irq_affinity(struct isotop_scan *scan, void *state)
{
	CLEANUP(directory_close) struct directory folder;
	CLEANUP(buffer_free) struct buffer text = { 0 };
	struct directory_entry entry;
	int failure = -ENOENT;
	bool any = false;

	directory_open(&folder, isotop_scan_proc_fd(scan), "irq");
	while (directory_next(&folder, &entry) && !isotop_scan_cancelled(scan)) {
		int error =
			entry.number < 0 ? -ENOENT : add_interrupt(scan, folder.fd, &entry, &text);

		if (error_is_exhaustion(error))
			return error;
		if (error && error != -ENOENT)
			failure = error;
		any |= !error;
	}
	if (folder.error)
		failure = folder.error;
	if (!any || failure != -ENOENT)
		isotop_scan_explain(scan, "cannot read /proc/irq/N/smp_affinity_list: %s",
				    error_text(failure));
	return any ? 0 : failure;
}

size_t isotop_snapshot_irq_affinity_count(const struct isotop_snapshot *snapshot)
{
	return snapshot_count(snapshot, ISOTOP_SOURCE_IRQ_AFFINITY, 0);
}

const struct isotop_irq_affinity *
isotop_snapshot_irq_affinity(const struct isotop_snapshot *snapshot, size_t index)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_IRQ_AFFINITY, 0, index);
}

static const struct isotop_column columns[] = {
	ISOTOP_COLUMN(isotop_irq_affinity, name, "", 0, "The interrupt's number"),
	ISOTOP_COLUMN_IN(isotop_irq_affinity, cpus, cpus, "", 0,
			 "The CPUs that serve it, as in 0-3,8; none while it is not in use"),
	ISOTOP_COLUMN(isotop_irq_affinity, allowed_cpus, "", 0, "The CPUs that may serve it"),
	{ 0 },
};

static const struct isotop_table tables[] = {
	{ .name = "irq_affinity",
	  .description = "One row for each interrupt that has a number",
	  .columns = columns,
	  .row_size = sizeof(struct isotop_irq_affinity) },
	{ 0 },
};

const struct isotop_source irq_affinity_source = {
	.name = "irq_affinity",
	.description = "The CPUs that serve each interrupt",
	.bit = ISOTOP_SOURCE_IRQ_AFFINITY,
	.tables = tables,
	.scan = scan_irq_affinity,
};
