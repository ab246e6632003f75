/* Adding rows to a scan, and reading those of earlier scans. */
#include "model/packed_rows.h"
#include "model/row.h"
#include "scan/scan_internal.h"

static struct draft *find_draft(const struct isotop_scan *scan, size_t process)
{
	size_t count = identity_set_count(scan->scanned);

	if (process == ISOTOP_NO_PROCESS)
		return &scan->drafts[count];
	return process < count ? &scan->drafts[process] : NULL;
}

static void set_owner(void *row, const struct isotop_column *owner,
		      const struct isotop_identity *identity)
{
	*(int32_t *)row_cell(row, owner) = identity ? identity->pid : INT32_MIN;
	*(uint64_t *)row_cell(row, owner + 1) = identity ? identity->start_ticks : UINT64_MAX;
	if (owner->state_offset)
		*row_state(row, owner) = identity ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_NONE;
}

/* A zeroed row, or the part that the process already has. */
static void *add_row(struct isotop_scan *scan, size_t table, size_t process)
{
	struct draft *draft = find_draft(scan, process);

	if (!draft || table >= scan->table_count) {
		scan->error = -ERANGE;
		return NULL;
	}

	const struct isotop_table *declared = &scan->source->tables[table];
	bool is_part = table_is_process_part(declared);

	if (is_part && draft->part)
		return draft->part;

	struct draft_row *row = arena_alloc(&scan->arena, sizeof(*row) + declared->row_size);

	if (!row)
		return NULL;
	row->table = table;
	*(draft->last ? &draft->last->next : &draft->first) = row;
	draft->last = row;
	if (is_part)
		draft->part = row->bytes;
	return row->bytes;
}

void *isotop_scan_add(struct isotop_scan *scan, size_t table, size_t process)
{
	struct isotop_reading *row = add_row(scan, table, process);

	if (!row || row->state != ISOTOP_STATE_OFF)
		return row;

	const struct isotop_column *owner = scan->source->tables[table].layout->owner;

	row->state = ISOTOP_STATE_KNOWN;
	row->time_ns = scan->opened_ns ? scan->opened_ns : isotop_now_ns();
	if (owner)
		set_owner(row, owner, isotop_scan_process(scan, process));
	return row;
}

void *scan_add_copy(struct isotop_scan *scan, size_t table, size_t process, const void *row)
{
	void *copy = add_row(scan, table, process);

	return copy ? memcpy(copy, row, scan->source->tables[table].row_size) : NULL;
}

const char *isotop_scan_string(struct isotop_scan *scan, const char *text, size_t length)
{
	return arena_string(&scan->arena, text, length);
}

const char *scan_copy_string(struct isotop_scan *scan, const char *text)
{
	return isotop_scan_string(scan, text, strlen(text));
}

struct record *scan_record(const struct isotop_scan *scan, uint64_t source, size_t process)
{
	const struct result *result = source ? scan->inputs[source_slot(source)] : NULL;
	const struct isotop_identity *identity = isotop_scan_process(scan, process);
	size_t index = ISOTOP_NO_PROCESS;

	if (result && identity)
		index = identity_set_find(result->scanned, identity->pid, identity->start_ticks,
					  process);
	else if (result && process == ISOTOP_NO_PROCESS)
		index = identity_set_count(result->scanned);
	return index == ISOTOP_NO_PROCESS ? NULL : result->records[index];
}

static bool is_hosts(uint64_t source)
{
	return source >= ISOTOP_SOURCE_HOST(0);
}

/* A part goes by the name of the table that it extends. */
static const struct isotop_table *find_input(const struct isotop_scan *scan, uint64_t source,
					     const char *name)
{
	if (!name || (source & (source - 1)) ||
	    !(source & (scan->source->bit | scan->source->needs | scan->source->optional_needs)))
		return NULL;
	for (const struct isotop_table *table =
		     schema_source(scan->context->schema, source)->tables;
	     table->columns; table++) {
		if ((is_hosts(source) || !(table->flags & ISOTOP_TABLE_HIDDEN)) &&
		    strcmp(table->extends ? table->extends : table->name, name) == 0)
			return table;
	}
	return NULL;
}

/* Whether the table that a part extends has been scanned again since the part was. */
static bool is_outdated(const struct isotop_scan *scan, const struct isotop_layout *part)
{
	const struct result *base = part->base ? scan->inputs[part->base->layout->slot] : NULL;

	return base && !(part->base->layout->source->flags & SOURCE_INTERNAL) &&
	       base->began_ns != scan->inputs[part->slot]->base_began_ns[part->number];
}

const void *isotop_scan_row(struct isotop_scan *scan, uint64_t source, const char *table,
			    size_t process, size_t index)
{
	const struct isotop_table *found = find_input(scan, source, table);

	if (!found) {
		if (!scan->error) {
			isotop_scan_explain(
				scan,
				"it asked for '%s' of a source that it does not need, or that has no such table",
				table ? table : "");
			scan->error = -EINVAL;
		}
		return NULL;
	}

	struct record *record = scan_record(scan, source, process);

	if (index >= record_count(record, found) ||
	    (source != scan->source->bit && is_outdated(scan, found->layout)))
		return NULL;

	const void *row = record_expanded_row(record, found, index);

	if (!row)
		scan->error = -ENOMEM;
	return row;
}

const void *isotop_scan_rows(const struct isotop_scan *scan, uint64_t source, size_t table,
			     size_t process, size_t *count)
{
	const struct record *record = scan_record(scan, source, process);
	const struct isotop_source *declared =
		record ? schema_source(scan->context->schema, source) : NULL;

	*count = 0;
	if (!declared || table >= source_table_count(declared) ||
	    (is_hosts(scan->source->bit) && !is_hosts(source)))
		return NULL;
	return record_rows(record, &declared->tables[table], count);
}

const void *scan_part(const struct isotop_scan *scan, uint64_t source, size_t table, size_t process)
{
	size_t count;

	return isotop_scan_rows(scan, source, table, process, &count);
}

bool isotop_scan_keep(struct isotop_scan *scan, size_t process)
{
	struct record *before = scan_record(scan, scan->source->bit, process);
	struct draft *draft = find_draft(scan, process);

	if (before && !draft->record)
		draft->record = record_ref(before);
	return before != NULL;
}

void scan_copy_record(struct isotop_scan *scan, size_t process, const struct record *record,
		      int64_t time_ns)
{
	for (size_t table = 0; table < scan->table_count; table++) {
		const struct isotop_table *declared = &scan->source->tables[table];
		struct packed_cursor cursor = { 0 };

		if (!time_ns && (declared->flags & ISOTOP_TABLE_HIDDEN))
			continue;
		for (size_t i = 0; i < record_count(record, declared); i++) {
			struct isotop_reading *copy = add_row(scan, table, process);

			if (!copy)
				return;
			if (table_is_packed(declared))
				packed_rows_next(record, declared, &cursor, copy);
			else
				memcpy(copy, record_row(record, declared, i), declared->row_size);
			if (time_ns)
				copy->time_ns = time_ns;
		}
	}
}
