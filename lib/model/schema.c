/* Building a schema. It copies what it is given, as snapshots outlive a host's declarations. */
#include "model/schema.h"

#include "model/row.h"

static const char *copy_text(struct isotop_schema *schema, const char *text)
{
	return arena_copy(&schema->arena, text ? text : "");
}

/* Copy `count` items, and leave a zeroed one after them. */
static void *copy_array(struct isotop_schema *schema, const void *items, size_t count, size_t size)
{
	void *copy = arena_alloc(&schema->arena, (count + 1) * size);

	return copy && count ? memcpy(copy, items, count * size) : copy;
}

static int compare_offsets(const void *left, const void *right)
{
	return COMPARE((*(const struct isotop_column *const *)left)->offset,
		       (*(const struct isotop_column *const *)right)->offset);
}

static int copy_columns(struct isotop_schema *schema, struct isotop_table *table,
			struct isotop_layout *layout)
{
	size_t count = 0;

	while (table->columns[count].name)
		count++;

	struct isotop_column *columns = copy_array(schema, table->columns, count, sizeof(*columns));
	size_t strings = 0;

	layout->strings = arena_alloc(&schema->arena, (count + 1) * sizeof(void *));
	if (!columns || !layout->strings)
		return -ENOMEM;
	for (struct isotop_column *column = columns; column->name; column++) {
		column->name = copy_text(schema, column->name);
		column->unit = copy_text(schema, column->unit);
		column->description = copy_text(schema, column->description);
		column->state = column->state ? copy_text(schema, column->state) : table->name;
		column->sum_of = arena_copy(&schema->arena, column->sum_of);
		column->holder = table;
		if (column->flags & ISOTOP_OWNER)
			layout->owner = column;
		if (column->flags & ISOTOP_PEER)
			layout->peer = column;
		if (column->type == ISOTOP_TYPE_STRING)
			layout->strings[strings++] = column;
	}
	qsort(layout->strings, strings, sizeof(void *), compare_offsets);
	table->columns = columns;
	return 0;
}

static int make_blanks(struct isotop_schema *schema, const struct isotop_table *table,
		       struct isotop_layout *layout)
{
	for (int state = 0; state < STATE_COUNT; state++) {
		struct isotop_reading *row = arena_alloc(&schema->arena, table->row_size);

		if (!row)
			return -ENOMEM;
		row->state = (uint8_t)state;
		row_poison_unknown(table, row);
		layout->blanks[state] = row;
	}
	return 0;
}

static int list_process_name(struct isotop_schema *schema, const struct isotop_table *table,
			     struct vector *listed)
{
	struct isotop_column *column = arena_alloc(&schema->arena, sizeof(*column));

	if (!column)
		return -ENOMEM;
	*column = (struct isotop_column){
		.name = "process_name",
		.unit = "",
		.description = "The name of the process",
		.state = table->layout->owner->state,
		.state_offset = table->layout->owner->state_offset,
		.type = ISOTOP_TYPE_STRING,
		.flags = ISOTOP_DERIVED,
		.holder = table,
	};
	return vector_append(listed, &column);
}

/* Show the table's columns in the schema: as its own, or as those of the table that it extends. */
static int list_table(struct isotop_schema *schema, const struct isotop_table *table)
{
	const struct isotop_table *shown = table_base(table);
	struct vector *listed = &((struct isotop_layout *)shown->layout)->listed;
	const struct isotop_column *owner = table->layout->owner;
	int error = table->extends ? 0 : vector_append(&schema->tables, &table);

	for (const struct isotop_column *column = table->columns; !error && column->name;
	     column++) {
		if (!(column->flags & ISOTOP_HIDDEN))
			error = vector_append(listed, &column);
		if (!error && owner && column == owner + 1)
			error = list_process_name(schema, table, listed);
	}
	return error;
}

static int copy_table(struct isotop_schema *schema, const struct isotop_source *source,
		      struct isotop_table *table)
{
	struct isotop_layout *layout = arena_alloc(&schema->arena, sizeof(*layout));

	if (!layout)
		return -ENOMEM;
	*layout = (struct isotop_layout){
		.source = source,
		.slot = source_slot(source->bit),
		.number = (size_t)(table - source->tables),
		.base = table->extends ? isotop_schema_find_table(schema, table->extends) : NULL,
		.listed = VECTOR(const struct isotop_column *),
	};
	table->layout = layout;
	table->name = table->extends ? source->name : copy_text(schema, table->name);
	table->extends = arena_copy(&schema->arena, table->extends);
	table->description = copy_text(schema, table->description);
	table->keys = arena_copy(&schema->arena, table->keys);
	table->default_columns = arena_copy(&schema->arena, table->default_columns);
	if (copy_columns(schema, table, layout) < 0 || make_blanks(schema, table, layout) < 0)
		return -ENOMEM;
	return table->flags & ISOTOP_TABLE_HIDDEN ? 0 : list_table(schema, table);
}

static int copy_options(struct isotop_schema *schema, struct isotop_source *source)
{
	size_t count = 0;

	while (source->options && source->options[count].name)
		count++;

	struct isotop_option *options =
		copy_array(schema, source->options, count, sizeof(*options));

	if (!options)
		return -ENOMEM;
	for (struct isotop_option *option = options; option->name; option++) {
		option->name = copy_text(schema, option->name);
		option->default_value = copy_text(schema, option->default_value);
		option->description = copy_text(schema, option->description);
		if (vector_append(&schema->options, &option) < 0)
			return -ENOMEM;
	}
	source->options = options;
	return 0;
}

static int copy_source(struct isotop_schema *schema, size_t index,
		       const struct isotop_source *declared)
{
	size_t count = source_table_count(declared);
	struct isotop_source *source = arena_alloc(&schema->arena, sizeof(*source));
	struct isotop_table *tables = copy_array(schema, declared->tables, count, sizeof(*tables));

	if (!source || !tables)
		return -ENOMEM;
	*source = *declared;
	source->name = copy_text(schema, source->name);
	source->description = copy_text(schema, source->description);
	source->reads = arena_copy(&schema->arena, source->reads);
	source->capabilities = arena_copy(&schema->arena, source->capabilities);
	source->tables = tables;
	schema->sources[index] = source;
	schema->slots[source_slot(source->bit)] = source;
	if (!(source->flags & SOURCE_INTERNAL))
		schema->switchable |= source->bit;
	for (size_t i = 0; i < count; i++) {
		if (schema->arena.failed || copy_table(schema, source, &tables[i]) < 0)
			return -ENOMEM;
	}
	return copy_options(schema, source) < 0 || schema->arena.failed ? -ENOMEM : 0;
}

int schema_new(const struct isotop_source *const *sources, struct buffer *error,
	       struct isotop_schema **out)
{
	struct isotop_schema *schema = calloc(1, sizeof(*schema));

	if (!schema)
		return -ENOMEM;
	atomic_init(&schema->references, 1);
	schema->tables = VECTOR(const struct isotop_table *);
	schema->options = VECTOR(const struct isotop_option *);
	for (size_t i = 0; sources[i]; i++) {
		int failure = schema_accepts(schema, sources[i], error) ?
				      copy_source(schema, i, sources[i]) :
				      -EINVAL;

		if (!failure)
			failure = schema_relate(schema, schema->sources[i], error);
		if (failure) {
			schema_unref(schema);
			return failure;
		}
	}
	*out = schema;
	return 0;
}

int schema_add_source(struct isotop_schema **schema, const struct isotop_source *source,
		      struct buffer *error)
{
	const struct isotop_source *sources[SOURCE_SLOTS + 2] = { 0 };
	struct isotop_schema *before = *schema;
	size_t count = 0;

	for (; before->sources[count]; count++)
		sources[count] = before->sources[count];
	sources[count] = source;

	int failure = schema_new(sources, error, schema);

	if (!failure)
		schema_unref(before);
	return failure;
}

struct isotop_schema *schema_ref(struct isotop_schema *schema)
{
	reference_take(&schema->references);
	return schema;
}

void schema_unref(struct isotop_schema *schema)
{
	if (!schema || !reference_drop(&schema->references))
		return;

	const struct isotop_table *table;

	for (size_t i = 0; (table = isotop_schema_table(schema, i)); i++)
		free(table->layout->listed.items);
	vector_free(&schema->tables);
	vector_free(&schema->options);
	arena_free(&schema->arena);
	free(schema);
}
