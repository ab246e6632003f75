#include "record/description.h"

#include "record/format.h"

static bool is_recorded(const struct isotop_table *table)
{
	return !(table->flags & ISOTOP_TABLE_HIDDEN) && !table->layout->omitted;
}

/* The number of a column's state: 0 for the row's own, or its place in `offsets`, from 1. */
static size_t number_state(const struct isotop_column *column, uint32_t *offsets, size_t *count)
{
	if (!column->state_offset)
		return 0;
	for (size_t i = 0; i < *count; i++) {
		if (offsets[i] == column->state_offset)
			return i + 1;
	}
	offsets[*count] = column->state_offset;
	return ++*count;
}

static int write_table(const struct isotop_table *table, struct buffer *out)
{
	const struct isotop_column *column;
	uint32_t state_offsets[MOST_COLUMNS];
	size_t state_count = 0;
	size_t count = 0;

	for (column = table->columns; column->name; column++)
		count += !column_is_omitted(column);
	if (count > MOST_COLUMNS)
		return -E2BIG;
	put_text(out, table->name);
	put_text(out, table->extends);
	put_text(out, table->description);
	put_text(out, table->keys);
	put_text(out, table->default_columns);
	put_number(out, table->flags);
	put_number(out, count);
	for (column = table->columns; column->name; column++) {
		if (column_is_omitted(column))
			continue;
		put_text(out, column->name);
		put_text(out, column->unit);
		put_text(out, column->description);
		put_text(out, column->state);
		put_text(out, column->sum_of);
		put_number(out, column->type);
		put_number(out, column->flags);
		put_number(out, number_state(column, state_offsets, &state_count));
	}
	return 0;
}

static int write_source(const struct isotop_source *source, struct buffer *out)
{
	size_t count = 0;
	int error = 0;

	for (size_t i = 0; i < source_table_count(source); i++)
		count += is_recorded(&source->tables[i]);
	put_text(out, source->name);
	put_text(out, source->description);
	put_number(out, source_slot(source->bit));
	put_number(out, count);
	for (size_t i = 0; !error && i < source_table_count(source); i++) {
		if (is_recorded(&source->tables[i]))
			error = write_table(&source->tables[i], out);
	}
	return error;
}

int description_write(const struct isotop_snapshot *snapshot, const char *host, const char *boot_id,
		      struct buffer *out)
{
	const struct isotop_source *const *source = isotop_snapshot_schema(snapshot)->sources;
	int error = 0;

	buffer_clear(out);
	put_text(out, host);
	put_text(out, boot_id);
	for (; !error && *source; source++) {
		if (snapshot_source_state(snapshot, (*source)->bit) != ISOTOP_STATE_OFF)
			error = write_source(*source, out);
	}
	if (error || out->failed)
		return error ? error : -ENOMEM;
	return out->length > MOST_DESCRIPTION_BYTES ? -E2BIG : 0;
}

static const char *take_optional_text(struct bytes *in)
{
	const char *text = take_text(in);

	return *text ? text : NULL;
}

static int parse_table(struct bytes *in, struct arena *arena, struct recorded_table *table)
{
	size_t state_count = 0;

	table->declared.name = take_text(in);
	table->declared.extends = take_optional_text(in);
	table->declared.description = take_text(in);
	table->declared.keys = take_optional_text(in);
	table->declared.default_columns = take_optional_text(in);
	table->declared.flags = (uint32_t)take_number(in, UINT32_MAX);
	table->column_count = (size_t)take_number(in, MOST_COLUMNS);
	table->columns = arena_alloc(arena, (table->column_count + 1) * sizeof(*table->columns));
	if (!table->columns)
		return -ENOMEM;
	for (size_t i = 0; i < table->column_count; i++) {
		struct isotop_column *column = &table->columns[i].declared;

		column->name = take_text(in);
		column->unit = take_text(in);
		column->description = take_text(in);
		column->state = take_text(in);
		column->sum_of = take_optional_text(in);
		column->type = (uint32_t)take_number(in, UINT32_MAX);
		column->flags = (uint32_t)take_number(in, UINT32_MAX);

		size_t state = (size_t)take_number(in, state_count + 1);

		table->columns[i].state_field = state ? FIELD_STATES + state - 1 : FIELD_READING;
		state_count = GREATEST(state_count, state);
	}
	table->first_column_field = FIELD_STATES + state_count;
	table->field_count = table->first_column_field + table->column_count;
	return 0;
}

static int parse_source(struct bytes *in, struct description *description)
{
	struct recorded_source *source = &description->sources[description->source_count++];
	int error = 0;

	source->name = take_text(in);
	source->description = take_text(in);
	source->bit = UINT64_C(1) << take_number(in, SOURCE_SLOTS - 1);
	source->first_table = description->table_count;
	source->table_count = (size_t)take_number(in, ISOTOP_MAX_TABLES);
	for (size_t i = 0; !error && i < source->table_count; i++)
		error = parse_table(in, &description->arena,
				    &description->tables[description->table_count++]);
	return error;
}

int description_parse(struct description *description, const struct buffer *bytes)
{
	int error = 0;

	description_free(description);
	buffer_append(&description->bytes, buffer_text(bytes), bytes->length);
	description->tables =
		calloc((size_t)SOURCE_SLOTS * ISOTOP_MAX_TABLES, sizeof(*description->tables));

	struct bytes in = bytes_of(&description->bytes);

	if (description->bytes.failed || !description->tables)
		error = -ENOMEM;
	description->host = take_text(&in);
	description->boot_id = take_text(&in);
	while (!error && in.next < in.end && description->source_count < SOURCE_SLOTS)
		error = parse_source(&in, description);
	if (!error && (in.failed || in.next < in.end))
		error = -EBADMSG;
	if (error)
		description_free(description);
	return error;
}

bool description_equals(const struct description *description, const struct buffer *bytes)
{
	return description->tables && description->bytes.length == bytes->length &&
	       memcmp(description->bytes.text, bytes->text, bytes->length) == 0;
}

static const struct isotop_column *find_column(const struct isotop_table *table,
					       const struct isotop_column *wanted)
{
	for (const struct isotop_column *column = table->columns; column->name; column++) {
		if (column->type == wanted->type && strcmp(column->name, wanted->name) == 0)
			return column;
	}
	return NULL;
}

/* A source tells its parts apart by what they extend, and its tables by name. */
static const struct isotop_table *find_table(const struct isotop_source *source,
					     const struct isotop_table *wanted)
{
	for (const struct isotop_table *table = source->tables; table->columns; table++) {
		if (wanted->extends ? table->extends && !strcmp(table->extends, wanted->extends) :
				      !table->extends && !strcmp(table->name, wanted->name))
			return table;
	}
	return NULL;
}

static void bind_table(struct recorded_table *table, const struct isotop_source *source)
{
	table->bound = source ? find_table(source, &table->declared) : NULL;
	for (size_t i = 0; i < table->column_count; i++)
		table->columns[i].bound =
			table->bound ? find_column(table->bound, &table->columns[i].declared) :
				       NULL;
}

void description_bind(struct description *description, const struct isotop_schema *schema)
{
	for (size_t i = 0; i < description->source_count; i++) {
		struct recorded_source *source = &description->sources[i];

		source->bound = schema_find_source(schema, source->name);
		for (size_t j = 0; j < source->table_count; j++)
			bind_table(&description->tables[source->first_table + j], source->bound);
	}
}

const struct recorded_table *description_find(const struct description *description,
					      const struct isotop_table *table)
{
	for (size_t i = 0; table && i < description->table_count; i++) {
		if (description->tables[i].bound == table)
			return &description->tables[i];
	}
	return NULL;
}

void description_free(struct description *description)
{
	buffer_free(&description->bytes);
	arena_free(&description->arena);
	free(description->tables);
	*description = (struct description){ 0 };
}
