/* Packing a finished scan into a result. */
#include "core/row.h"
#include "core/scan_internal.h"
#include "sys/privilege.h"

/* The string in a cell if it needs a copy: not if it is empty, or the row above has the same. */
static const char *string_to_copy(const struct isotop_column *column, const void *row,
				  const void *above)
{
	if (column->type != ISOTOP_TYPE_STRING)
		return NULL;

	const char *text = *(const char **)row_cell(row, column);

	return *text && (!above || text != *(const char **)row_cell(above, column)) ? text : NULL;
}

static bool has_twin(const struct isotop_table *table, const void *row)
{
	uint64_t start_ticks;
	int32_t pid;

	return table->extends && row_identity(row, table->layout->peer, &pid, &start_ticks);
}

/* Poison the draft's rows, and add up what they will take. Returns the bytes of their strings. */
static size_t measure(const struct isotop_scan *scan, const struct draft *draft, size_t *row_bytes)
{
	const void *above[ISOTOP_MAX_TABLES] = { 0 };
	size_t string_bytes = 0;

	for (struct draft_row *row = draft->first; row; row = row->next) {
		const struct isotop_table *table = &scan->source->tables[row->table];

		row_poison_unknown(table, row->bytes);
		row_bytes[row->table] +=
			(size_t)table->row_size * (has_twin(table, row->bytes) ? 2 : 1);
		for (const struct isotop_column *column = table->columns; column->name; column++) {
			const char *text = string_to_copy(column, row->bytes, above[row->table]);

			string_bytes += text ? strlen(text) + 1 : 0;
		}
		above[row->table] = row->bytes;
	}
	return string_bytes;
}

static void pack_row(struct record *record, const struct isotop_table *table, const void *row,
		     const void *above, char **strings)
{
	size_t index = record->spans[table->layout->number].count++;
	char *packed = memcpy(record_row(record, table, index), row, table->row_size);

	for (const struct isotop_column *column = table->columns; column->name; column++) {
		if (column->type != ISOTOP_TYPE_STRING)
			continue;

		const char **cell = row_cell(packed, column);

		if (string_to_copy(column, row, above)) {
			const char *copy = *strings;

			*strings = stpcpy(*strings, *cell) + 1;
			*cell = copy;
		} else {
			*cell = **cell ?
					*(const char **)row_cell(packed - table->row_size, column) :
					"";
		}
	}
	if (has_twin(table, packed)) {
		void *twin = memcpy(packed + table->row_size, packed, table->row_size);

		*row_state(twin, table->layout->peer) = ISOTOP_STATE_NONE;
		row_poison_unknown(table, twin);
	}
}

static void pack_rows(const struct isotop_scan *scan, const struct draft *draft,
		      struct record *record, char *strings)
{
	const void *above[ISOTOP_MAX_TABLES] = { 0 };

	for (const struct draft_row *row = draft->first; row; row = row->next) {
		const struct isotop_table *table = &scan->source->tables[row->table];
		const struct isotop_reading *reading = (const void *)row->bytes;

		pack_row(record, table, row->bytes, above[row->table], &strings);
		above[row->table] = row->bytes;
		record->oldest_ns = LEAST(record->oldest_ns, reading->time_ns);
		record->visited_ns = GREATEST(record->visited_ns, reading->time_ns);
		if (row->bytes == draft->part) {
			record->unreadable =
				row_has_state(table, row->bytes, ISOTOP_STATE_UNREADABLE);
			record->resuming = reading->resuming;
		}
	}
}

static struct record *pack(const struct isotop_scan *scan, size_t index)
{
	const struct draft *draft = &scan->drafts[index];
	const struct isotop_identity *identity = isotop_scan_process(scan, index);
	size_t row_bytes[ISOTOP_MAX_TABLES] = { 0 };
	size_t string_bytes = measure(scan, draft, row_bytes);
	size_t head_bytes =
		(sizeof(struct record) + scan->table_count * sizeof(struct span) + 7) / 8 * 8;
	size_t size = head_bytes + string_bytes;

	for (size_t i = 0; i < scan->table_count; i++)
		size += row_bytes[i];

	struct record *record = size <= UINT32_MAX ? malloc(size) : NULL;

	if (!record)
		return NULL;
	*record = (struct record){
		.references = 1,
		.name_hash = identity ? identity->name_hash : 0,
		.cpu_ns = draft->cpu_ns,
		.visited_ns = scan->began_ns,
		.oldest_ns = INT64_MAX,
	};

	size_t offset = head_bytes;

	for (size_t i = 0; i < scan->table_count; offset += row_bytes[i++])
		record->spans[i] = (struct span){ (uint32_t)offset, 0 };
	pack_rows(scan, draft, record, (char *)record + offset);
	return record;
}

static void explain_unreadable(struct isotop_scan *scan, size_t count)
{
	const struct isotop_source *source = scan->source;

	if (!count || !source->reads)
		return;
	isotop_scan_explain(scan, "cannot read %s of %zu process%s", source->reads, count,
			    count == 1 ? "" : "es");
	if (source->capabilities) {
		buffer_add(&scan->reason, ": ");
		capability_advise(source->capabilities, &scan->reason);
	}
}

static struct result *pack_result(struct isotop_scan *scan)
{
	struct result *result = result_new(ISOTOP_STATE_KNOWN, scan->roster);
	size_t unreadable = 0;

	if (!result)
		return NULL;
	result->oldest_ns = scan->began_ns;
	for (size_t i = 0; i <= roster_count(scan->roster); i++) {
		struct record *record =
			scan->drafts[i].first ? pack(scan, i) : scan->drafts[i].kept;

		if (scan->drafts[i].first && !record) {
			result_unref(result);
			return NULL;
		}
		if (!record)
			continue;
		if (record == scan->drafts[i].kept)
			reference_take(&record->references);
		result->records[i] = record;
		result->oldest_ns = LEAST(result->oldest_ns, record->oldest_ns);
		unreadable += record->unreadable;
		for (size_t table = 0; table < scan->table_count; table++)
			result->row_counts[table] += record->spans[table].count;
	}
	for (size_t i = 0; i < scan->table_count; i++) {
		const struct isotop_table *base = scan->source->tables[i].layout->base;
		const struct result *input = base ? scan->inputs[base->layout->slot] : NULL;

		result->base_began_ns[i] = input ? input->began_ns : 0;
	}
	explain_unreadable(scan, unreadable);
	return result;
}

struct result *scan_seal(struct isotop_scan *scan, int error)
{
	struct result *result = error ? NULL : pack_result(scan);

	if (error == -EAGAIN) {
		result = result_new(ISOTOP_STATE_PENDING, NULL);
	} else if (!result) {
		error = error ? error : -ENOMEM;
		result = result_new(error_state(error), NULL);
		if (!scan->reason.length || error_is_exhaustion(error))
			isotop_scan_explain(scan, "the scan failed: %s", error_text(error));
	}
	if (!result)
		return NULL;
	result->began_ns = scan->began_ns;
	result->latency_ns = GREATEST(isotop_now_ns() - scan->began_ns, 1);
	result->turn_owed = scan->turn_owed;
	result->reason = scan->reason;
	result->notes = scan->notes;
	scan->reason = (struct buffer){ 0 };
	scan->notes = VECTOR(struct note);
	return result;
}
