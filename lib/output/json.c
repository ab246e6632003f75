/* A snapshot as JSON. */
#include <isotop/demo.h>

#include "output/write.h"
#include "query/selection.h"

struct writer {
	struct buffer *out;
	const struct isotop_selection *selection;
	struct vector cells;   /* Of the row in hand. */
	struct vector holders; /* Pointers to the table and to the parts that are shown. */
};

static void writer_free(struct writer *writer)
{
	vector_free(&writer->cells);
	vector_free(&writer->holders);
}

static const struct isotop_table *holder_at(const struct writer *writer, size_t index)
{
	return *(const struct isotop_table **)vector_at(&writer->holders, index);
}

static int writer_begin(struct writer *writer, struct buffer *out,
			const struct isotop_selection *selection)
{
	const struct isotop_column *column;

	*writer = (struct writer){ out, selection, VECTOR(struct cell),
				   VECTOR(const struct isotop_table *) };

	int error = vector_append(&writer->holders, &selection->table);

	for (size_t i = 0;
	     !error && !selection->key && (column = isotop_selection_column(selection, i)); i++) {
		size_t seen = 0;

		while (seen < writer->holders.count && holder_at(writer, seen) != column->holder)
			seen++;
		if (seen == writer->holders.count)
			error = vector_append(&writer->holders, &column->holder);
	}
	return error;
}

static void write_cell(struct buffer *out, const struct isotop_column *column, struct cell cell)
{
	if (cell.state == ISOTOP_STATE_OFF)
		return;
	write_json_key(out, column->name);
	if (cell.state != ISOTOP_STATE_KNOWN)
		buffer_add(out, "null");
	else if (column->type == ISOTOP_TYPE_STRING)
		write_json_string(out, cell.value.text);
	else if (column->type == ISOTOP_TYPE_BOOL && !column_adds_up(column))
		buffer_add(out, cell.value.natural ? "true" : "false");
	else
		write_number(out, cell.value, column->type);
}

static void write_states(const struct writer *writer)
{
	const struct cell *cells = writer->cells.items;

	write_json_key(writer->out, "states");
	buffer_add(writer->out, "{");
	for (size_t i = 0; i < writer->cells.count; i++) {
		if (selection_opens_state(writer->selection, cells, i))
			write_json_text(writer->out,
					isotop_selection_column(writer->selection, i)->state,
					isotop_state_name(cells[i].state));
	}
	buffer_add(writer->out, "}");
}

static void write_unknown_members(const struct writer *writer)
{
	const struct cell *cells = writer->cells.items;

	buffer_add(writer->out, ",\"unknown_members\":{");
	for (size_t i = 0; i < writer->cells.count; i++) {
		if (!cells[i].unknown_members)
			continue;
		write_json_key(writer->out, isotop_selection_column(writer->selection, i)->name);
		buffer_format(writer->out, "%u", cells[i].unknown_members);
	}
	buffer_add(writer->out, "}");
}

/* To the microsecond. What a sample reads after it has noted its time is not younger than new. */
static void write_age(const struct writer *writer, const char *key,
		      const struct isotop_reading *reading)
{
	int64_t age_us =
		(isotop_snapshot_time_ns(writer->selection->snapshot) - reading->time_ns) / 1000;

	write_json_key(writer->out, key);
	if (reading->time_ns)
		write_double(writer->out, (double)GREATEST(age_us, 0) / 1e6);
	else
		buffer_add(writer->out, "null");
}

static void write_readings(const struct writer *writer, size_t index)
{
	const struct isotop_snapshot *snapshot = writer->selection->snapshot;
	struct buffer *out = writer->out;
	size_t written = 0;

	write_age(writer, "age_seconds",
		  isotop_snapshot_row(snapshot, holder_at(writer, 0), index));
	for (size_t i = 1; i < writer->holders.count; i++) {
		const struct isotop_reading *part =
			isotop_snapshot_row(snapshot, holder_at(writer, i), index);

		if (!part->time_ns)
			continue;
		buffer_add(out, written++ ? "" : ",\"ages\":{");
		write_age(writer, holder_at(writer, i)->name, part);
	}
	buffer_add(out, written ? "}" : "");
	written = 0;
	for (size_t i = 0; i < writer->holders.count; i++) {
		const struct isotop_reading *part =
			isotop_snapshot_row(snapshot, holder_at(writer, i), index);

		if (!part->partial)
			continue;
		buffer_add(out, written++ ? "," : ",\"partial\":[");
		write_json_string(out, holder_at(writer, i)->name);
	}
	buffer_add(out, written ? "]" : "");
}

/* Without its braces. */
static int write_row(struct writer *writer, size_t row)
{
	const struct isotop_selection *selection = writer->selection;

	if (selection_read_row(selection, row, &writer->cells) < 0)
		return -ENOMEM;
	for (size_t i = 0; i < writer->cells.count; i++)
		write_cell(writer->out, isotop_selection_column(selection, i),
			   *(struct cell *)vector_at(&writer->cells, i));
	if (selection->table->flags & ISOTOP_TABLE_META)
		return 0;
	write_states(writer);
	if (selection->key)
		write_unknown_members(writer);
	else
		write_readings(writer, isotop_selection_row_index(selection, row));
	return 0;
}

static int write_table(struct buffer *out, const struct isotop_snapshot *snapshot,
		       const struct isotop_query *query, const struct isotop_table *table)
{
	CLEANUP(selection_release) struct isotop_selection *selection = NULL;
	CLEANUP(writer_free) struct writer writer = { 0 };
	bool single = table->flags & ISOTOP_TABLE_SINGLE;
	int error = isotop_snapshot_select(snapshot, query, table->name, &selection);

	if (error || (error = writer_begin(&writer, out, selection)))
		return error;
	write_json_key(out, selection_name(selection));
	if (single && selection->rows.count == 0)
		buffer_add(out, "null");
	buffer_add(out, single ? "" : "[");
	for (size_t row = 0; !error && row < selection->rows.count && !(single && row); row++) {
		buffer_add(out, row ? ",{" : "{");
		error = write_row(&writer, row);
		buffer_add(out, "}");
	}
	buffer_add(out, single ? "" : "]");
	return error;
}

static void write_names(struct buffer *out, const char *key, const char *const *names)
{
	write_json_key(out, key);
	buffer_add(out, "[");
	for (; *names; names++) {
		write_json_item(out);
		write_json_string(out, *names);
	}
	buffer_add(out, "]");
}

static const char *demo_member(const struct isotop_snapshot *snapshot)
{
	return isotop_snapshot_is_demo(snapshot) ? ",\"demo\":true" : "";
}

int isotop_snapshot_to_json(const struct isotop_snapshot *snapshot,
			    const struct isotop_query *query, char **out)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	const struct isotop_schema *schema = isotop_snapshot_schema(snapshot);
	const struct isotop_table *table;
	int error = 0;

	buffer_format(&text, "{\"schema\":1%s,\"time_unix\":", demo_member(snapshot));
	write_double(&text, isotop_snapshot_time_unix(snapshot));
	write_json_key(&text, "complete");
	buffer_add(&text, isotop_snapshot_is_complete(snapshot) ? "true" : "false");
	write_names(&text, "sources", isotop_snapshot_sources(snapshot));
	write_names(&text, "missing", isotop_snapshot_missing(snapshot));
	for (size_t i = 0; !error && (table = isotop_schema_table(schema, i)); i++) {
		if (query_wants(query, table) && isotop_snapshot_has(snapshot, table))
			error = write_table(&text, snapshot, query, table);
	}
	buffer_add(&text, "}\n");
	return write_finish(&text, error, out);
}

int isotop_selection_to_json_lines(const struct isotop_selection *selection, char **out)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	CLEANUP(writer_free) struct writer writer = { 0 };
	int error = writer_begin(&writer, &text, selection);

	for (size_t row = 0; !error && row < selection->rows.count; row++) {
		buffer_format(&text, "{\"table\":\"%s\"%s", selection_name(selection),
			      demo_member(selection->snapshot));
		error = write_row(&writer, row);
		buffer_add(&text, "}\n");
	}
	return write_finish(&text, error, out);
}
