/* Finding a row in a snapshot. Results are shared, so this is where the join is applied. */
#include <isotop/cpus.h>

#include "model/packed_rows.h"
#include "model/row.h"
#include "model/snapshot_internal.h"

/* Where a row is: the process that owns it, or NO_MATCH, and its place in that one's record. */
struct place {
	uint32_t process;
	uint32_t row;
};

/* NULL unless the table's source is on, and was given as plain rows. */
static const struct plain_table *plain_table(const struct isotop_snapshot *snapshot,
					     const struct isotop_table *table)
{
	const struct view *view = snapshot->views[table->layout->slot];

	return view && view->plain ? &view->plain[table->layout->number] : NULL;
}

static struct record *record_of(const struct view *view, uint32_t process)
{
	if (process == NO_MATCH)
		return result_record(view->result, ISOTOP_NO_PROCESS);
	if (!view->join || view->join->scanned_index[process] == NO_MATCH)
		return NULL;
	return result_record(view->result, view->join->scanned_index[process]);
}

static bool peer_has_gone(const struct view *view, const struct isotop_table *table,
			  const void *row)
{
	uint64_t start_ticks;
	int32_t pid;

	if (!row_identity(row, table->layout->peer, &pid, &start_ticks))
		return false;
	if (!view->join)
		return true;

	size_t index = identity_set_find(view->result->scanned, pid, start_ticks, 0);

	return index == ISOTOP_NO_PROCESS || view->join->process_index[index] == NO_MATCH;
}

static size_t index_record(const struct isotop_snapshot *snapshot, const struct isotop_table *table,
			   uint32_t process, size_t count)
{
	struct view *view = snapshot->views[table->layout->slot];
	const struct record *record = record_of(view, process);
	_Atomic uint64_t *entries = view->indexes[table->layout->number].entries;

	if (table_is_packed(table)) {
		atomic_store_explicit(&entries[LEAST(process, snapshot->process_count)], count,
				      memory_order_relaxed);
		return count + record_count(record, table);
	}
	for (size_t i = 0; i < record_count(record, table); i++) {
		if (!peer_has_gone(view, table, record_row(record, table, i)))
			atomic_store_explicit(&entries[count++], (uint64_t)process << 32 | i,
					      memory_order_relaxed);
	}
	return count;
}

static size_t indexed_count(const struct isotop_snapshot *snapshot,
			    const struct isotop_table *table)
{
	struct view *view = snapshot->views[table->layout->slot];

	if (view && view->plain)
		return view->plain[table->layout->number].rows.count;
	if (!view || !view->result || !view->result->row_counts[table->layout->number])
		return 0;

	struct row_index *index = &view->indexes[table->layout->number];
	size_t count = atomic_load_explicit(&index->count_plus_one, memory_order_acquire);

	if (count)
		return count - 1;
	for (uint32_t process = 0; process < snapshot->process_count; process++)
		count = index_record(snapshot, table, process, count);
	count = index_record(snapshot, table, NO_MATCH, count);
	atomic_store_explicit(&index->count_plus_one, count + 1, memory_order_release);
	return count;
}

/* The row belongs to the last process whose first row is not beyond it. */
static struct place find_packed_place(const _Atomic uint64_t *firsts, size_t process_count,
				      size_t index)
{
	size_t process = 0;

	for (size_t last = process_count; process < last;) {
		size_t middle = last - (last - process) / 2;

		if (atomic_load_explicit(&firsts[middle], memory_order_relaxed) <= index)
			process = middle;
		else
			last = middle - 1;
	}
	index -= (size_t)atomic_load_explicit(&firsts[process], memory_order_relaxed);
	return (struct place){ process == process_count ? NO_MATCH : (uint32_t)process,
			       (uint32_t)index };
}

static bool find_place(const struct isotop_snapshot *snapshot, const struct isotop_table *table,
		       size_t index, struct place *place)
{
	if (table->layout->source->bit == SOURCE_PROCESSES) {
		*place = (struct place){ (uint32_t)index, 0 };
		return index < snapshot->process_count;
	}
	if (index >= indexed_count(snapshot, table))
		return false;

	const struct plain_table *plain = plain_table(snapshot, table);

	if (plain) {
		*place = (struct place){ *(uint32_t *)vector_at(&plain->owners, index),
					 (uint32_t)index };
		return true;
	}

	const struct view *view = snapshot->views[table->layout->slot];
	const _Atomic uint64_t *entries = view->indexes[table->layout->number].entries;

	if (table_is_packed(table)) {
		*place = find_packed_place(entries, snapshot->process_count, index);
		return true;
	}

	uint64_t entry = atomic_load_explicit(&entries[index], memory_order_relaxed);

	*place = (struct place){ (uint32_t)(entry >> 32), (uint32_t)entry };
	return true;
}

/* A part that was made for other rows than the snapshot's says nothing about these. */
static bool lines_up(const struct isotop_snapshot *snapshot, const struct isotop_table *part)
{
	const struct isotop_layout *base = part->layout->base->layout;
	const struct result *result = snapshot->views[part->layout->slot]->result;

	return (base->source->flags & SOURCE_INTERNAL) ||
	       result->base_began_ns[part->layout->number] ==
		       snapshot->views[base->slot]->result->began_ns;
}

static const void *find_part(const struct isotop_snapshot *snapshot,
			     const struct isotop_table *part, size_t index)
{
	const struct isotop_table *base = part->layout->base;
	const struct view *view = snapshot->views[part->layout->slot];
	const void *const *blanks = part->layout->blanks;
	struct place place = { NO_MATCH, 0 };
	bool single = base->layout->source->bit == SOURCE_SYSTEM;

	if (!view || (single ? index > 0 : !find_place(snapshot, base, index, &place)))
		return blanks[ISOTOP_STATE_OFF];

	const struct plain_table *plain = plain_table(snapshot, part);

	if (plain && index < plain->rows.count)
		return vector_at(&plain->rows, index);
	if (view->state != ISOTOP_STATE_KNOWN)
		return blanks[view->state];
	if (plain)
		return blanks[ISOTOP_STATE_PENDING];

	const struct record *record =
		lines_up(snapshot, part) ? record_of(view, place.process) : NULL;

	/* CPUs come and go, so their parts are by number. The last stands for all higher ones. */
	if (base->layout->source->bit == SOURCE_CPUS && record && record_count(record, part)) {
		const struct record *cpus =
			record_of(snapshot->views[base->layout->slot], NO_MATCH);

		if (!cpus)
			return blanks[ISOTOP_STATE_PENDING];

		const struct isotop_cpu *cpu = record_row(cpus, base, place.row);

		place.row = LEAST(cpu->cpu, (uint32_t)record_count(record, part) - 1);
	}
	if (place.row >= record_count(record, part))
		return blanks[ISOTOP_STATE_PENDING];

	const void *row = record_row(record, part, place.row);

	return peer_has_gone(view, part, row) ? record_row(record, part, place.row + 1) : row;
}

/* The caller's table may come from another copy of the schema, or from one with other sources. */
static const struct isotop_table *own_table(const struct isotop_snapshot *snapshot,
					    const struct isotop_table *table)
{
	const struct isotop_source *source = snapshot->schema->slots[table->layout->slot];

	if (source != table->layout->source && (!source || (source->bit & HOST_SOURCES)))
		return NULL;
	table = &source->tables[table->layout->number];
	return table->layout->omitted ? NULL : table;
}

bool isotop_snapshot_has(const struct isotop_snapshot *snapshot, const struct isotop_table *table)
{
	return own_table(snapshot, table) &&
	       (!table->layout->source->scan || snapshot->views[table->layout->slot]);
}

size_t isotop_snapshot_row_count(const struct isotop_snapshot *snapshot,
				 const struct isotop_table *table)
{
	table = own_table(snapshot, table_base(table));
	if (!table)
		return 0;
	if (table->layout->source->bit == SOURCE_PROCESSES)
		return snapshot->process_count;
	return indexed_count(snapshot, table);
}

const void *isotop_snapshot_row(const struct isotop_snapshot *snapshot,
				const struct isotop_table *table, size_t index)
{
	const struct isotop_table *own = own_table(snapshot, table);
	struct place place;

	if (table->extends)
		return own ? find_part(snapshot, own, index) :
			     table->layout->blanks[ISOTOP_STATE_OFF];
	if (table->layout->source->bit == SOURCE_PROCESSES)
		return isotop_snapshot_process(snapshot, index);
	if (!own || !find_place(snapshot, own, index, &place))
		return NULL;

	const struct plain_table *plain = plain_table(snapshot, own);

	if (plain)
		return vector_at(&plain->rows, index);

	const void *row = record_expanded_row(
		record_of(snapshot->views[own->layout->slot], place.process), own, place.row);

	return row ? row : own->layout->blanks[ISOTOP_STATE_UNREADABLE];
}

const char *snapshot_packed_string(const struct isotop_snapshot *snapshot,
				   const struct isotop_table *table, size_t index)
{
	const struct plain_table *plain = plain_table(snapshot, table);
	struct place place;

	if (!find_place(snapshot, table, index, &place))
		return NULL;
	if (plain)
		return row_value(vector_at(&plain->rows, index), table->layout->strings[0]).text;
	return packed_rows_string(record_of(snapshot->views[table->layout->slot], place.process),
				  table, place.row);
}

size_t isotop_snapshot_row_process(const struct isotop_snapshot *snapshot,
				   const struct isotop_table *table, size_t index)
{
	struct place place;

	table = own_table(snapshot, table_base(table));
	if (!table || !find_place(snapshot, table, index, &place) || place.process == NO_MATCH)
		return ISOTOP_NO_PROCESS;
	return place.process;
}

size_t snapshot_first_row_of(const struct isotop_snapshot *snapshot,
			     const struct isotop_table *table, size_t process)
{
	size_t first = 0;

	for (size_t end = isotop_snapshot_row_count(snapshot, table); first < end;) {
		size_t middle = first + (end - first) / 2;

		if (isotop_snapshot_row_process(snapshot, table, middle) < process)
			first = middle + 1;
		else
			end = middle;
	}
	return first;
}

enum isotop_state isotop_snapshot_value(const struct isotop_snapshot *snapshot,
					const struct isotop_column *column, size_t index,
					union isotop_value *out)
{
	const struct isotop_table *table = column->holder;
	const struct isotop_table *own = own_table(snapshot, table);
	const void *row = isotop_snapshot_row(snapshot, table, index);

	/* Only the snapshot's own copy of the column says whether it is omitted. */
	if (own && own != table && !(column->flags & ISOTOP_DERIVED))
		column = &own->columns[column - table->columns];
	if (!row)
		row = table->layout->blanks[ISOTOP_STATE_OFF];

	enum isotop_state state = *row_state(row, column);

	if (!(column->flags & ISOTOP_DERIVED)) {
		*out = row_value(row, column);
		return state;
	}

	const struct isotop_process *owner = isotop_snapshot_process(
		snapshot, isotop_snapshot_row_process(snapshot, table, index));

	out->text = owner ? owner->name : "";
	if (owner)
		return owner->stat_state;
	return state == ISOTOP_STATE_KNOWN ? ISOTOP_STATE_NONE : state;
}

static size_t run_length(const struct isotop_snapshot *snapshot, const struct isotop_table *table,
			 size_t first, size_t count)
{
	size_t total = isotop_snapshot_row_count(snapshot, table);

	return first < total ? LEAST(count, total - first) : 0;
}

size_t isotop_snapshot_column(const struct isotop_snapshot *snapshot,
			      const struct isotop_column *column, size_t first, size_t count,
			      union isotop_value *values, uint8_t *states)
{
	count = run_length(snapshot, column->holder, first, count);
	for (size_t i = 0; i < count; i++)
		states[i] = isotop_snapshot_value(snapshot, column, first + i, &values[i]);
	return count;
}

size_t isotop_snapshot_rows(const struct isotop_snapshot *snapshot,
			    const struct isotop_table *table, size_t first, size_t count,
			    const void **rows)
{
	count = run_length(snapshot, table, first, count);
	for (size_t i = 0; i < count; i++)
		rows[i] = isotop_snapshot_row(snapshot, table, first + i);
	return count;
}

size_t snapshot_count(const struct isotop_snapshot *snapshot, uint64_t source, size_t table)
{
	return isotop_snapshot_row_count(snapshot,
					 schema_table_of(snapshot->schema, source, table));
}

const void *snapshot_row(const struct isotop_snapshot *snapshot, uint64_t source, size_t table,
			 size_t index)
{
	return isotop_snapshot_row(snapshot, schema_table_of(snapshot->schema, source, table),
				   index);
}

const void *snapshot_row_or_blank(const struct isotop_snapshot *snapshot, uint64_t source,
				  size_t table)
{
	const struct isotop_table *single = schema_table_of(snapshot->schema, source, table);
	const void *row = isotop_snapshot_row(snapshot, single, 0);

	return row ? row : single->layout->blanks[ISOTOP_STATE_OFF];
}
