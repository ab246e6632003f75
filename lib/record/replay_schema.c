#include "record/replay_schema.h"

/* A source has to have a scan, but no collector is ever made from such a schema. */
static int never_scan(struct isotop_scan *scan, void *state)
{
	return -ENOTSUP;
}

/* A row is its reading, then 8 bytes for each column, then a byte for each state. */
static int declare_table(const struct recorded_table *recorded, struct arena *arena,
			 struct isotop_table *table)
{
	struct isotop_column *columns =
		arena_alloc(arena, (recorded->column_count + 1) * sizeof(*columns));
	size_t states = sizeof(struct isotop_reading) + 8 * recorded->column_count;

	if (!columns)
		return -ENOMEM;
	for (size_t i = 0; i < recorded->column_count; i++) {
		size_t field = recorded->columns[i].state_field;

		columns[i] = recorded->columns[i].declared;
		columns[i].offset = (uint32_t)(sizeof(struct isotop_reading) + 8 * i);
		columns[i].state_offset = field == FIELD_READING ? 0 : (uint32_t)(states + field);
	}
	*table = recorded->declared;
	table->columns = columns;
	table->row_size = (uint32_t)(states + (recorded->first_column_field + 7) / 8 * 8);
	return 0;
}

/* A host's source keeps its bit if it can. Any other takes the highest that is free; or 0. */
static uint64_t choose_bit(const struct isotop_schema *schema, uint64_t recorded)
{
	if ((recorded & HOST_SOURCES) && !schema_source(schema, recorded))
		return recorded;
	for (uint64_t bit = UINT64_C(1) << 63; bit & HOST_SOURCES; bit >>= 1) {
		if (!schema_source(schema, bit))
			return bit;
	}
	return 0;
}

/* A source that the schema has already, or does not accept, is left out. */
static int add_source(struct isotop_schema **schema, const struct description *description,
		      const struct recorded_source *recorded)
{
	if (schema_find_source(*schema, recorded->name))
		return 0;

	CLEANUP(arena_free) struct arena arena = { 0 };
	CLEANUP(buffer_free) struct buffer unused = { 0 };
	struct isotop_table *tables =
		arena_alloc(&arena, (recorded->table_count + 1) * sizeof(*tables));
	struct isotop_source source = { .name = recorded->name,
					.description = recorded->description,
					.bit = choose_bit(*schema, recorded->bit),
					.tables = tables,
					.scan = never_scan };

	for (size_t i = 0; tables && i < recorded->table_count; i++) {
		if (declare_table(&description->tables[recorded->first_table + i], &arena,
				  &tables[i]) < 0)
			return -ENOMEM;

		const struct isotop_table *base =
			isotop_schema_find_table(*schema, tables[i].extends);

		if (base)
			source.needs |=
				base->layout->source->bit & ~(SOURCE_PROCESSES | SOURCE_SYSTEM);
	}

	int error = tables ? schema_add_source(schema, &source, &unused) : -ENOMEM;

	return error == -EINVAL ? 0 : error;
}

int replay_schema_new(const struct description *descriptions, size_t count,
		      struct isotop_schema **out)
{
	CLEANUP(buffer_free) struct buffer unused = { 0 };
	struct isotop_schema *schema = NULL;
	int error = schema_new(registry, &unused, &schema);

	for (size_t i = 0; !error && i < count; i++) {
		for (size_t j = 0; !error && j < descriptions[i].source_count; j++)
			error = add_source(&schema, &descriptions[i], &descriptions[i].sources[j]);
	}
	if (error)
		schema_unref(schema);
	else
		*out = schema;
	return error;
}

static bool has_column(const struct recorded_table *table, const struct isotop_column *column)
{
	for (size_t i = 0; i < table->column_count; i++) {
		if (table->columns[i].bound == column)
			return true;
	}
	return false;
}

void replay_schema_fit(struct isotop_schema *schema, struct description *description)
{
	description_bind(description, schema);
	for (const struct isotop_source *const *source = schema->sources; *source; source++) {
		for (size_t i = 0; i < source_table_count(*source); i++) {
			const struct isotop_table *table = &(*source)->tables[i];
			const struct recorded_table *recorded =
				description_find(description, table);

			if (!recorded)
				schema_omit_table(table);
			for (const struct isotop_column *column = table->columns;
			     recorded && column->name; column++) {
				if (!has_column(recorded, column))
					schema_omit_column(column);
			}
		}
	}
}
