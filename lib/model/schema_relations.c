/* Finding the columns that a declaration names in text: a table's keys, and what a sum is over. */
#include "model/schema.h"
#include "util/text.h"

static const struct isotop_column *find_own(const struct isotop_table *table, const char *word,
					    size_t length)
{
	for (const struct isotop_column *column = table->columns; column->name; column++) {
		if (text_is(word, length, column->name) && !(column->flags & ISOTOP_HIDDEN))
			return column;
	}
	return NULL;
}

static const char *find_keys(const struct isotop_table *table, struct isotop_layout *layout)
{
	const char *rest = table->keys ? table->keys : "";
	size_t count = 0;
	size_t length;

	for (const char *word; (word = text_list_item(&rest, &length)); count++) {
		if (count == MOST_KEYS)
			return "has more than 8 keys";
		layout->keys[count] = find_own(table, word, length);
		if (!layout->keys[count])
			return "has a key that is none of its own columns";
	}
	if (table->keys && (!count || table->extends))
		return "has keys, but names none or is a part";
	if ((table->flags & ISOTOP_TABLE_METRICS) && !count &&
	    !(table->flags & ISOTOP_TABLE_SINGLE))
		return "needs keys to give metrics";
	return NULL;
}

static const char *find_object(const struct isotop_table *table, struct isotop_layout *layout)
{
	size_t count = 0;

	for (const struct isotop_column *column = table->columns; column->name; column++) {
		if (!(column->flags & ISOTOP_OBJECT))
			continue;
		if (count == MOST_OBJECT_COLUMNS || table->extends ||
		    column->type == ISOTOP_TYPE_STRING || column->type == ISOTOP_TYPE_DOUBLE)
			return "must name its object by at most 4 integer columns, and not in a part";
		layout->object[count++] = column;
	}
	return NULL;
}

static const char *find_sum(const struct isotop_column *column, struct column_sum *sum)
{
	const char *rest = column->sum_of;
	size_t length;
	const char *word = text_list_item(&rest, &length);

	if (!table_is_process_part(column->holder) || !(column->flags & ISOTOP_AMOUNT))
		return "can be a sum only as an amount in a part of processes";
	for (const struct isotop_table *table = column->holder->layout->source->tables;
	     word && table->columns; table++) {
		if (!table->extends && text_is(word, length, table->name))
			sum->table = table;
	}
	if (!sum->table || !sum->table->layout->object[0])
		return "must be a sum over a table of its source that names its objects";
	word = text_list_item(&rest, &length);
	if (!word)
		return column->type == ISOTOP_TYPE_DOUBLE ? "must be an integer to count" : NULL;
	sum->amount = find_own(sum->table, word, length);
	if (!sum->amount || sum->amount->type != column->type)
		return "must be a sum of a column of its own type";
	word = text_list_item(&rest, &length);
	if (!word)
		return NULL;
	sum->condition = find_own(sum->table, word, length);
	if (!sum->condition || sum->condition->type != ISOTOP_TYPE_BOOL ||
	    text_list_item(&rest, &length))
		return "can have one boolean column for the condition of its sum";
	return NULL;
}

static int find_sums(struct isotop_schema *schema, const struct isotop_table *table,
		     struct buffer *error)
{
	struct isotop_layout *layout = (struct isotop_layout *)table->layout;
	size_t count = 0;

	while (table->columns[count].name)
		count++;
	for (size_t i = 0; i < count; i++) {
		if (!table->columns[i].sum_of)
			continue;
		if (!layout->sums)
			layout->sums = arena_alloc(&schema->arena, count * sizeof(*layout->sums));
		if (!layout->sums)
			return -ENOMEM;

		const char *problem = find_sum(&table->columns[i], &layout->sums[i]);

		if (problem) {
			buffer_format(error, "source '%s': column '%s' %s", layout->source->name,
				      table->columns[i].name, problem);
			return -EINVAL;
		}
	}
	return 0;
}

int schema_relate(struct isotop_schema *schema, const struct isotop_source *source,
		  struct buffer *error)
{
	const struct isotop_table *table;
	int failure = 0;

	for (table = source->tables; table->columns; table++) {
		struct isotop_layout *layout = (struct isotop_layout *)table->layout;
		const char *problem = find_keys(table, layout);

		if (!problem)
			problem = find_object(table, layout);
		if (problem) {
			buffer_format(error, "source '%s': table '%s' %s", source->name,
				      table->name, problem);
			return -EINVAL;
		}
	}
	for (table = source->tables; !failure && table->columns; table++)
		failure = find_sums(schema, table, error);
	return failure;
}
