/* What the driver has read, for dependants and for a source's `finish`. */
#include "scan/driver_internal.h"

static const struct tracked *find_tracked(const struct isotop_scan *scan, uint64_t source,
					  size_t process, const void **notes)
{
	static const struct tracked unread;
	const struct isotop_identity *identity = isotop_scan_process(scan, process);
	const struct progress *progress = source == scan->source->bit ?
						  scan->progress :
						  scan->input_progress[source_slot(source)];
	size_t index = progress && identity ? identity_set_find(progress->scanned, identity->pid,
								identity->start_ticks, process) :
					      ISOTOP_NO_PROCESS;

	if (index == ISOTOP_NO_PROCESS)
		return &unread;
	if (notes && progress->notes_of)
		*notes = progress->notes_of[index];
	return &progress->tracked[index];
}

struct driven driver_find(const struct isotop_scan *scan, uint64_t source, size_t process)
{
	const void *notes = NULL;
	const struct tracked *entry = find_tracked(scan, source, process, &notes);
	const struct isotop_source *declared = schema_source(scan->context->schema, source);
	const struct process_state *state = entry->state;
	size_t count;

	if (!entry->record)
		return (struct driven){ .gone = entry->gone };
	return (struct driven){
		.part = record_rows(entry->record, &declared->tables[source_part_number(declared)],
				    &count),
		.state = state ? state->bytes : NULL,
		.items = state ? state->bytes + state->items_offset : NULL,
		.item_count = state ? state->item_count : 0,
		.notes = notes,
		.fingerprint = entry->vouched ? entry->marks.fingerprint : 0,
		.read_ns = entry->read_ns,
		.cut = entry->cursor != 0,
	};
}

const void *driver_rows(const struct isotop_scan *scan, uint64_t source, size_t table,
			size_t process, size_t *count)
{
	return record_rows(find_tracked(scan, source, process, NULL)->record,
			   schema_table_of(scan->context->schema, source, table), count);
}

void *driver_amend(struct isotop_scan *scan, size_t process)
{
	struct draft *draft = &scan->drafts[process];

	if (!draft->first && draft->record)
		scan_copy_record(scan, process, draft->record, 0);
	return draft->part;
}
