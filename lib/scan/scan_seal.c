/* Packing a finished scan into a result. */
#include "model/packed_rows.h"
#include "model/row.h"
#include "os/privilege.h"
#include "scan/scan_internal.h"

/* The string in a cell if it needs a copy: not if it is empty, or the row above has the same. */
static const char *string_to_copy(const struct isotop_column *column, const void *row,
				  const void *above)
{
	const char *text = *(const char **)row_cell(row, column);

	if (!*text || (above && strcmp(text, *(const char **)row_cell(above, column)) == 0))
		return NULL;
	return text;
}

static bool has_twin(const struct isotop_table *table, const void *row)
{
	uint64_t start_ticks;
	int32_t pid;

	return table->extends && row_identity(row, table->layout->peer, &pid, &start_ticks);
}

/*
 * Add up what the draft's rows will take, and the strings of a packed table. Returns the bytes of
 * the other strings.
 */
static size_t measure(const struct isotop_scan *scan, const struct draft *draft, size_t *row_bytes,
		      size_t *packed_bytes)
{
	const void *above[ISOTOP_MAX_TABLES] = { 0 };
	size_t string_bytes = 0;

	for (struct draft_row *row = draft->first; row; row = row->next) {
		const struct isotop_table *table = &scan->source->tables[row->table];

		if (table_is_packed(table)) {
			row_bytes[row->table] = table->row_size;
			*packed_bytes += strlen(*packed_cell(table, row->bytes)) + 1;
			continue;
		}
		row_bytes[row->table] +=
			(size_t)table->row_size * (has_twin(table, row->bytes) ? 2 : 1);
		for (const struct isotop_column *const *column = table->layout->strings; *column;
		     column++) {
			const char *text = string_to_copy(*column, row->bytes, above[row->table]);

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

	for (size_t i = 0; table->layout->strings[i]; i++) {
		const struct isotop_column *column = table->layout->strings[i];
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

/* Each row of a packed table replaces the one before, and adds its string to the list. */
static void pack_listed_string(struct record *record, const struct isotop_table *table,
			       const void *row, const char *list, char **list_end)
{
	void *stored = memcpy(record_row(record, table, 0), row, table->row_size);

	record->spans[table->layout->number].count++;
	*list_end = stpcpy(*list_end, *packed_cell(table, row)) + 1;
	*packed_cell(table, stored) = list;
}

static void pack_rows(const struct isotop_scan *scan, const struct draft *draft,
		      struct record *record, char *list, char *strings)
{
	char *list_end = list;
	const void *above[ISOTOP_MAX_TABLES] = { 0 };

	for (const struct draft_row *row = draft->first; row; row = row->next) {
		const struct isotop_table *table = &scan->source->tables[row->table];
		const struct isotop_reading *reading = (const void *)row->bytes;

		if (table_is_packed(table))
			pack_listed_string(record, table, row->bytes, list, &list_end);
		else
			pack_row(record, table, row->bytes, above[row->table], &strings);
		above[row->table] = row->bytes;
		record->oldest_ns = LEAST(record->oldest_ns, reading->time_ns);
		if (row->bytes == draft->part) {
			record->unreadable =
				row_has_state(table, row->bytes, ISOTOP_STATE_UNREADABLE);
			record->resuming = reading->resuming;
		}
	}
}

static struct record *pack(const struct isotop_scan *scan, const struct draft *draft)
{
	size_t row_bytes[ISOTOP_MAX_TABLES] = { 0 };
	size_t packed_bytes = 0;
	size_t string_bytes = measure(scan, draft, row_bytes, &packed_bytes);
	size_t offset =
		(sizeof(struct record) + scan->table_count * sizeof(struct span) + 7) / 8 * 8;
	size_t expansion_offset = packed_bytes ? offset : 0;

	offset += packed_bytes ? sizeof(uint64_t) : 0;

	size_t size = offset + packed_bytes + string_bytes;

	for (size_t i = 0; i < scan->table_count; i++)
		size += row_bytes[i];

	struct record *record = size <= UINT32_MAX ? malloc(size) : NULL;

	if (!record)
		return NULL;
	*record = (struct record){ .references = 1,
				   .expansion_offset = (uint16_t)expansion_offset,
				   .oldest_ns = INT64_MAX };
	if (expansion_offset)
		atomic_init(record_expansion(record), NULL);
	for (size_t i = 0; i < scan->table_count; offset += row_bytes[i++])
		record->spans[i] = (struct span){ (uint32_t)offset, 0 };
	pack_rows(scan, draft, record, (char *)record + offset,
		  (char *)record + offset + packed_bytes);
	return record;
}

static bool rows_are_equal(const struct isotop_table *table, const char *row, const char *other,
			   bool keeps_dates)
{
	const struct isotop_column *const *strings = table->layout->strings;
	size_t dated = offsetof(struct isotop_reading, time_ns);
	size_t offset = 0;

	if (keeps_dates) {
		if (memcmp(row, other, dated) != 0)
			return false;
		offset = sizeof(struct isotop_reading);
	}
	for (size_t i = 0; strings[i]; i++) {
		if (memcmp(row + offset, other + offset, strings[i]->offset - offset) != 0 ||
		    strcmp(*(const char **)row_cell(row, strings[i]),
			   *(const char **)row_cell(other, strings[i])) != 0)
			return false;
		offset = strings[i]->offset + sizeof(const char *);
	}
	return memcmp(row + offset, other + offset, table->row_size - offset) == 0;
}

/* Whether packing the draft would only give this record again. */
static bool repeats(struct isotop_scan *scan, const struct draft *draft,
		    const struct record *record, bool keeps_dates)
{
	size_t counts[ISOTOP_MAX_TABLES] = { 0 };
	struct packed_cursor cursor = { 0 };
	void *unpacked = NULL;

	if (!record)
		return false;
	for (const struct draft_row *row = draft->first; row; row = row->next) {
		const struct isotop_table *table = &scan->source->tables[row->table];
		size_t index = counts[row->table]++;
		bool packed = table_is_packed(table);

		if (packed && !unpacked)
			unpacked = arena_alloc(&scan->arena, table->row_size);
		if (index == record_count(record, table) || (packed && !unpacked))
			return false;
		if (packed)
			packed_rows_next(record, table, &cursor, unpacked);
		if (!rows_are_equal(table, row->bytes,
				    packed ? unpacked : record_row(record, table, index),
				    keeps_dates))
			return false;
	}
	for (size_t i = 0; i < scan->table_count; i++) {
		if (counts[i] != record->spans[i].count)
			return false;
	}
	return true;
}

/* Turn a draft's rows, if it has any, into its record. `before` is one that may serve, or NULL. */
static void seal_draft(struct isotop_scan *scan, struct draft *draft, struct record *before,
		       bool keeps_dates)
{
	if (!draft->first)
		return;
	for (struct draft_row *row = draft->first; row; row = row->next)
		row_poison_unknown(&scan->source->tables[row->table], row->bytes);

	struct record *record =
		repeats(scan, draft, before, keeps_dates) ? record_ref(before) : pack(scan, draft);

	record_unref(draft->record);
	*draft = (struct draft){ .record = record };
	if (!record)
		scan->error = -ENOMEM;
}

static void swap_arenas(struct isotop_scan *scan)
{
	struct arena arena = scan->arena;

	if (arena.failed)
		scan->error = -ENOMEM;
	scan->arena = scan->spare;
	scan->spare = arena;
}

void scan_open_process(struct isotop_scan *scan)
{
	scan->opened_ns = isotop_now_ns();
	swap_arenas(scan);
}

static void close_arena(struct isotop_scan *scan)
{
	arena_clear(&scan->arena);
	swap_arenas(scan);
	scan->opened_ns = 0;
}

void scan_close_process(struct isotop_scan *scan, size_t process)
{
	seal_draft(scan, &scan->drafts[process], scan_record(scan, scan->source->bit, process),
		   false);
	close_arena(scan);
}

struct record *scan_take_process(struct isotop_scan *scan, size_t process, struct record *before,
				 bool keeps_dates)
{
	seal_draft(scan, &scan->drafts[process], before, keeps_dates);

	struct record *record = scan->drafts[process].record;

	scan_discard_process(scan, process);
	return record;
}

void scan_discard_process(struct isotop_scan *scan, size_t process)
{
	scan->drafts[process] = (struct draft){ 0 };
	close_arena(scan);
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

/* The result takes over the reference. */
static void put_record(const struct isotop_scan *scan, struct result *result, size_t index,
		       struct record *record)
{
	result->records[index] = record;
	if (!record)
		return;
	result->oldest_ns = LEAST(result->oldest_ns, record->oldest_ns);
	for (size_t table = 0; table < scan->table_count; table++)
		result->row_counts[table] += record->spans[table].count;
}

static struct result *begin_result(const struct isotop_scan *scan)
{
	struct result *result = result_new(ISOTOP_STATE_KNOWN, scan->scanned);

	if (result)
		result->began_ns = result->oldest_ns = scan->began_ns;
	return result;
}

struct progress *scan_salvage(struct isotop_scan *scan, struct result **result)
{
	pthread_mutex_lock(&scan->progress_lock);

	struct progress *copy = scan->progress && !scan->progress->scan_state ?
					progress_new(scan->scanned, scan->progress) :
					NULL;

	*result = copy && !scan->needs_finish ? begin_result(scan) : NULL;
	pthread_mutex_unlock(&scan->progress_lock);
	for (size_t i = 0; *result && i < identity_set_count(scan->scanned); i++)
		put_record(scan, *result, i, record_ref(copy->tracked[i].record));
	if (*result)
		(*result)->latency_ns = isotop_now_ns() - scan->began_ns;
	return copy;
}

static struct result *pack_result(struct isotop_scan *scan)
{
	struct result *result = begin_result(scan);
	size_t count = identity_set_count(scan->scanned);
	size_t unreadable = 0;

	for (size_t i = 0; result && i <= count; i++) {
		struct draft *draft = &scan->drafts[i];

		if (draft->first)
			seal_draft(scan, draft, scan_record(scan, scan->source->bit, i), false);
		unreadable += draft->record && draft->record->unreadable;
		put_record(scan, result, i, draft->record);
		draft->record = NULL;
	}
	if (!result || scan->error) {
		result_unref(result);
		return NULL;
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
	result->reason = scan->reason;
	result->notes = scan->notes;
	result->fallback = scan->fallback;
	scan->reason = scan->fallback = (struct buffer){ 0 };
	scan->notes = VECTOR(struct note);
	return result;
}
