/* What a declaration must keep to. The built-in sources are held to it too. */
#include "model/row.h"
#include "model/schema.h"

struct check {
	const struct isotop_schema *schema;
	const struct isotop_source *source;
	struct buffer *error;
};

/* Names that JSON, CSV, labels and groups use themselves, at the top and in a row. */
static const char *const kept_for_snapshot[] = { "schema",  "time_unix", "complete", "sources",
						 "missing", "demo",	 "groups",   NULL };
static const char *const kept_for_row[] = { "states",	   "partial",	   "ages",
					    "age_seconds", "process_name", "table",
					    "demo",	   "members",	   "unknown_members",
					    "sample_unix", "duplicate",	   NULL };

static bool reject(const struct check *check, const char *kind, const char *name,
		   const char *problem)
{
	buffer_format(check->error, "source '%s'", check->source->name ? check->source->name : "");
	if (kind)
		buffer_format(check->error, ": %s '%s'", kind, name ? name : "");
	buffer_format(check->error, " %s", problem);
	return false;
}

static bool is_name(const char *name)
{
	return name && *name >= 'a' && *name <= 'z' &&
	       !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")];
}

static bool is_among(const char *name, const char *const *names)
{
	while (*names && strcmp(*names, name) != 0)
		names++;
	return *names != NULL;
}

static const char *column_problem(const struct isotop_table *table, const struct isotop_table *base,
				  const struct isotop_column *column)
{
	size_t size = type_size(column->type);
	size_t head = sizeof(struct isotop_reading);

	if (!is_name(column->name) || (column->state && !is_name(column->state)))
		return "needs a name and a state of lower-case letters, digits and '_'";
	if (!size || (column->flags & ISOTOP_DERIVED))
		return "has no type that can be stored";
	if (column->offset < head || column->offset % LEAST(size, _Alignof(int64_t)) ||
	    column->offset + size > table->row_size)
		return "is misaligned, outside its row, or on the reading that starts it";
	if (column->state_offset && (!column->state || column->state_offset < head ||
				     column->state_offset >= table->row_size))
		return "has a state with no name, or outside its row";
	if ((column->flags & (ISOTOP_OWNER | ISOTOP_PEER)) &&
	    (column->type != ISOTOP_TYPE_INT32 || column[1].type != ISOTOP_TYPE_UINT64))
		return "must be an int32_t pid, followed by a column of uint64_t start ticks";
	if (base && (column->flags & ISOTOP_OWNER))
		return "cannot be an owner in a part";
	if (base && (column->flags & ISOTOP_PEER) &&
	    (!column->state_offset || base->layout->source->bit != SOURCE_PROCESSES))
		return "can be a peer only in a table, or under its own state in a part of processes";
	for (const struct isotop_column *other = table->columns; other < column; other++) {
		if (strcmp(other->name, column->name) == 0)
			return "is declared twice";
		if (other->flags & column->flags & (ISOTOP_OWNER | ISOTOP_PEER))
			return "is a second owner or peer";
	}
	/* The rows of `totals` are groups already, so `members` cannot clash there. */
	if (!base && strcmp(table->name, "totals") == 0 && strcmp(column->name, "members") == 0)
		return NULL;
	if ((base && isotop_table_find_column(base, column->name)) ||
	    (!(table->flags & ISOTOP_TABLE_META) && is_among(column->name, kept_for_row)))
		return "has a name that is taken";
	return NULL;
}

static const char *table_label(const struct isotop_table *table)
{
	return table->extends ? table->extends : table->name;
}

static const char *table_problem(const struct check *check, const struct isotop_table *table,
				 const struct isotop_table *base)
{
	if (table->row_size < sizeof(struct isotop_reading) || table->row_size % 8)
		return "needs a row that starts with a reading, and whose size is a multiple of 8";
	if (!is_name(table_label(table)))
		return "needs a name of lower-case letters, digits and '_'";
	for (const struct isotop_table *other = check->source->tables; other < table; other++) {
		if (strcmp(table_label(other), table_label(table)) == 0)
			return "is declared or extended twice";
	}
	if (!table->extends) {
		bool taken = isotop_schema_find_table(check->schema, table->name) ||
			     is_among(table->name, kept_for_snapshot);

		return taken ? "has a name that is taken" : NULL;
	}
	if (!base)
		return "cannot be extended, as there is no such table";
	/* A part of `cpus` is indexed by the number of the CPU, which hosts are not promised. */
	if (base->layout->source->bit == SOURCE_CPUS && !(check->source->bit & HOST_SOURCES))
		return NULL;
	if (!(base->layout->source->bit &
	      (SOURCE_PROCESSES | SOURCE_SYSTEM | check->source->needs)))
		return "can be extended only by a source that needs the table's source";
	return NULL;
}

static bool check_table(const struct check *check, const struct isotop_table *table)
{
	const struct isotop_table *base = isotop_schema_find_table(check->schema, table->extends);
	const char *problem = table_problem(check, table, base);

	if (problem)
		return reject(check, "table", table_label(table), problem);
	for (const struct isotop_column *column = table->columns; column->name; column++) {
		problem = column_problem(table, base, column);
		if (problem)
			return reject(check, "column", column->name, problem);
	}
	return true;
}

static const char *source_problem(const struct isotop_schema *schema,
				  const struct isotop_source *source)
{
	uint64_t background = 0;

	if (!is_name(source->name) || strcmp(source->name, "all") == 0)
		return "needs a name of lower-case letters, digits and '_', other than 'all'";
	for (size_t i = 0; i < COUNT_OF(source->reserved); i++) {
		if (source->reserved[i])
			return "has a reserved member that is not zero";
	}
	if (__builtin_popcountll(source->bit) != 1)
		return "needs exactly one bit";
	for (const struct isotop_source *const *other = schema->sources; *other; other++) {
		if ((*other)->bit == source->bit)
			return "has a bit that is taken";
		if (strcmp((*other)->name, source->name) == 0)
			return "has a name that is taken";
		if ((*other)->scan && !((*other)->flags & SOURCE_INLINE))
			background |= (*other)->bit;
	}
	if ((source->needs | source->optional_needs) & ~background)
		return "can need only background sources that were added before it";
	if (!source->scan && !(source->flags & SOURCE_INTERNAL))
		return "has no scan callback";
	if (source_table_count(source) > ISOTOP_MAX_TABLES)
		return "has more than ISOTOP_MAX_TABLES tables and parts";
	return NULL;
}

bool schema_accepts(const struct isotop_schema *schema, const struct isotop_source *source,
		    struct buffer *error)
{
	const struct check check = { schema, source, error };
	const char *problem = source_problem(schema, source);

	if (problem)
		return reject(&check, NULL, NULL, problem);
	for (size_t i = 0; i < source_table_count(source); i++) {
		if (!check_table(&check, &source->tables[i]))
			return false;
	}
	for (const struct isotop_option *option = source->options; option && option->name;
	     option++) {
		if (schema_find_option(schema, option->name))
			return reject(&check, "option", option->name, "has a name that is taken");
	}
	return true;
}
