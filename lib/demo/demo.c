/* Turns the text of the made-up machine into a snapshot. */
#include "demo/demo.h"

#include <isotop/demo.h>
#include <math.h>

#include "background/health.h"
#include "model/row.h"
#include "model/snapshot_builder.h"
#include "util/text.h"

#define BOOT_UNIX 1700000000
#define FIRST_UPTIME_SECONDS 3600
#define SCAN_AGE_NS (400 * NS_PER_MS)
#define SCAN_LATENCY_NS (2 * NS_PER_MS)

#define LIST_DEMO_FILE(name) demo_##name,
static const struct demo_block *const files[] = { EACH_DEMO_FILE(LIST_DEMO_FILE) };

struct demo {
	struct isotop_schema *schema;
	struct snapshot_builder builder;
	struct vector blocks; /* Of all files. */
	struct arena scratch;
	int64_t uptime_seconds;
};

/* The row that is being read, with all that the blocks add to it. */
struct script {
	const char *row;
	int64_t uptime_seconds;
};

static const char *find_in(const char *text, const char *key, size_t length)
{
	for (; *text; text += strcspn(text, "|"), text += *text == '|') {
		if (strncmp(text, key, length) == 0 && text[length] == '=')
			return text + length + 1;
	}
	return NULL;
}

static const char *find_value(const struct script *script, const char *key)
{
	return find_in(script->row, key, strlen(key));
}

/* NaN for anything else, NULL too. */
static double amount_of(const char *text)
{
	static const char prefixes[] = "KMG";
	double sign = text && text_skip(&text, "-") ? -1 : 1;
	double number;

	if (!text || !text_decimal(&text, &number))
		return NAN;

	const char *prefix = *text ? strchr(prefixes, *text) : NULL;

	return ldexp(sign * number, prefix ? 10 * (int)(prefix - prefixes + 1) : 0);
}

static double pid_of(const struct script *script)
{
	return amount_of(find_value(script, "pid"));
}

/* A triangle wave from 0.75 to 1.25, which is the same in all rows of a process. */
static double sway(const struct script *script)
{
	double pid = pid_of(script);
	int64_t phase = (script->uptime_seconds + (isnan(pid) ? 0 : (int64_t)pid)) % 16;

	return 0.75 + (double)llabs(phase - 8) / 16;
}

static double evaluate(const struct script *script, const char *text)
{
	double sum = 0;

	for (double product = 1;; text++) {
		size_t length = strcspn(text, "*+|");
		const char *named = find_in(script->row, text, length);

		if (length == 1 && *text == 't')
			product *= (double)script->uptime_seconds;
		else
			product *= *text == '~' ? sway(script) : amount_of(named ? named : text);
		text += length;
		if (*text == '*')
			continue;
		sum += product;
		product = 1;
		if (*text != '+')
			return sum;
	}
}

static void store_number(void *cell, enum isotop_type type, double number)
{
	if (type == ISOTOP_TYPE_DOUBLE)
		*(double *)cell = round(number * 10000) / 10000;
	else if (type == ISOTOP_TYPE_BOOL)
		*(uint8_t *)cell = number != 0;
	else if (type_size(type) == sizeof(int32_t))
		*(int32_t *)cell = (int32_t)llround(number);
	else
		*(int64_t *)cell = llround(number);
}

static enum isotop_state fill_cell(const struct script *script, const struct isotop_column *column,
				   void *cell, struct arena *strings)
{
	const char *state = find_value(script, column->state);
	const char *value = find_value(script, column->name);

	for (int i = 0; state && *state == '?' && i < STATE_COUNT; i++) {
		if (strncmp(state + 1, isotop_state_name(i), strcspn(state + 1, "|")) == 0)
			return i;
	}
	if (!value)
		return column->flags & ISOTOP_HIDDEN ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_NONE;
	if (column->type == ISOTOP_TYPE_STRING) {
		*(const char **)cell = arena_string(strings, value, strcspn(value, "|"));
		return ISOTOP_STATE_KNOWN;
	}

	double number = evaluate(script, value);

	if (isnan(number))
		return ISOTOP_STATE_NONE;
	store_number(cell, column->type,
		     number + (strcmp(column->unit, "unix") == 0 ? BOOT_UNIX : 0));
	return ISOTOP_STATE_KNOWN;
}

static void fill_row(const struct script *script, const struct isotop_table *table, void *row,
		     int64_t time_ns, struct arena *strings)
{
	const struct isotop_column *column;

	*(struct isotop_reading *)row =
		(struct isotop_reading){ .state = ISOTOP_STATE_KNOWN, .time_ns = time_ns };
	for (column = table->columns; column->name; column++)
		*row_state(row, column) = ISOTOP_STATE_KNOWN;
	for (column = table->columns; column->name; column++) {
		enum isotop_state state = fill_cell(script, column, row_cell(row, column), strings);

		if (state != ISOTOP_STATE_KNOWN)
			*row_state(row, column) = (uint8_t)state;
	}
	row_poison_unknown(table, row);
}

/* Whether a row has the first "key=value" of an addition. */
static bool is_for_row(const char *addition, const char *row)
{
	size_t key_length = strcspn(addition, "=");
	size_t length = strcspn(addition, "|") - key_length - 1;
	const char *value = find_in(row, addition, key_length);

	return value && strcspn(value, "|") == length &&
	       strncmp(value, addition + key_length + 1, length) == 0;
}

/* Read one of a table's rows, or for a part, of the table that it extends. False past the last. */
static bool find_script(struct demo *demo, const struct isotop_table *table, size_t index,
			struct script *script)
{
	const char *name = table->extends ? table->extends : table->name;
	const char *row = NULL;
	const char *common = "";

	for (size_t i = 0; i < demo->blocks.count; i++) {
		const struct demo_block *block = vector_at(&demo->blocks, i);

		if (strcmp(block->table, name) != 0)
			continue;
		for (const char *const *added = block->rows; row && added && *added; added++) {
			if (is_for_row(*added, row))
				row = arena_format(&demo->scratch, "%s|%s", row, *added);
		}
		if (!row && !(row = block->rows[index]))
			return false;
		common = arena_format(&demo->scratch, "%s|%s", common, block->common);
	}
	if (!row || (table->flags & ISOTOP_TABLE_HIDDEN))
		return false;
	*script = (struct script){ arena_format(&demo->scratch, "%s%s", row, common),
				   demo->uptime_seconds };
	return !demo->scratch.failed;
}

static int list_blocks(struct demo *demo)
{
	for (size_t i = 0; i < COUNT_OF(files); i++) {
		for (const struct demo_block *block = files[i]; block->table; block++) {
			if (vector_append(&demo->blocks, block) < 0)
				return -ENOMEM;
		}
	}
	return 0;
}

static int begin(struct demo *demo)
{
	CLEANUP(vector_free) struct vector identities = VECTOR(struct isotop_identity);
	const struct isotop_table *table = schema_table_of(demo->schema, SOURCE_PROCESSES, 0);
	const struct snapshot_head head = {
		.time_ns = demo->uptime_seconds * NS_PER_SECOND,
		.time_unix = (double)(BOOT_UNIX + demo->uptime_seconds),
		.horizon_ticks = DEMO_HORIZON_TICKS,
	};
	struct script script;

	while (find_script(demo, table, identities.count, &script)) {
		const char *start = find_value(&script, "start_ticks");
		struct isotop_identity identity = { .pid = (int32_t)pid_of(&script),
						    .start_ticks =
							    (uint64_t)evaluate(&script, start) };

		if (vector_append(&identities, &identity) < 0)
			return -ENOMEM;
	}
	return snapshot_builder_begin(&demo->builder, demo->schema, head, identities.items,
				      identities.count);
}

/* The rows of a source that runs inside a sample belong to no process. */
static size_t owner_of(const struct demo *demo, const struct isotop_table *table,
		       const struct script *script)
{
	double pid = pid_of(script);

	if (isnan(pid) || (table->layout->source->flags & SOURCE_INLINE))
		return ISOTOP_NO_PROCESS;
	return isotop_snapshot_find_process(demo->builder.snapshot, (int32_t)pid);
}

static int add_rows(struct demo *demo, const struct isotop_table *table, int64_t time_ns)
{
	struct script script;
	int error = 0;

	for (size_t i = 0; !error && find_script(demo, table, i, &script); i++) {
		void *row = arena_alloc(&demo->scratch, table->row_size);

		if (!row)
			return -ENOMEM;
		fill_row(&script, table, row, time_ns, &demo->scratch);
		error = snapshot_builder_add_row(&demo->builder, table,
						 owner_of(demo, table, &script), row);
	}
	return error;
}

static int add_health(struct demo *demo, size_t table, struct isotop_reading *row)
{
	row->state = ISOTOP_STATE_KNOWN;
	row->time_ns = isotop_snapshot_time_ns(demo->builder.snapshot);
	return snapshot_builder_add_row(&demo->builder,
					schema_table_of(demo->schema, SOURCE_HEALTH, table),
					ISOTOP_NO_PROCESS, row);
}

static int add_source(struct demo *demo, const struct isotop_source *source)
{
	bool is_background = source->scan && !(source->flags & SOURCE_INLINE);
	int64_t age_ns = is_background ? SCAN_AGE_NS : 0;
	int64_t time_ns = isotop_snapshot_time_ns(demo->builder.snapshot) - age_ns;
	struct isotop_source_status status = {
		.name = source->name,
		.state = "active",
		.age_seconds = seconds_from_ns(age_ns),
		.latency_seconds = seconds_from_ns(SCAN_LATENCY_NS),
		.age_state = ISOTOP_STATE_KNOWN,
		.latency_state = ISOTOP_STATE_KNOWN,
	};

	if (is_background && (source->flags & SOURCE_INTERNAL))
		return 0;

	int error = snapshot_builder_turn_on(&demo->builder, source, ISOTOP_STATE_KNOWN);

	for (size_t i = 0; !error && i < source_table_count(source); i++)
		error = add_rows(demo, &source->tables[i], time_ns);
	if (error || (source->flags & SOURCE_INTERNAL))
		return error;
	return add_health(demo, HEALTH_SOURCE_STATUS, &status.reading);
}

static int build(struct demo *demo)
{
	struct isotop_sampler sampler = {
		.last_cycle_seconds = seconds_from_ns(SCAN_AGE_NS),
		.last_cycle_state = ISOTOP_STATE_KNOWN,
		.quiet_seconds = seconds_from_ns(SCAN_AGE_NS),
		.frame_path = "demo",
		.frame_path_state = ISOTOP_STATE_KNOWN,
		.running = true,
	};
	int error = list_blocks(demo);

	if (!error)
		error = begin(demo);
	for (const struct isotop_source *const *source = demo->schema->sources; !error && *source;
	     source++)
		error = add_source(demo, *source);
	if (demo->scratch.failed)
		return -ENOMEM;
	return error ? error : add_health(demo, HEALTH_SAMPLER, &sampler.reading);
}

int isotop_demo_snapshot(uint32_t step, struct isotop_snapshot **out)
{
	CLEANUP(buffer_free) struct buffer unused = { 0 };
	struct demo demo = { .blocks = VECTOR(struct demo_block),
			     .uptime_seconds = FIRST_UPTIME_SECONDS + (int64_t)step };
	int error = schema_new(registry, &unused, &demo.schema);

	if (!error)
		error = build(&demo);
	if (!error)
		*out = snapshot_builder_finish(&demo.builder);
	snapshot_builder_free(&demo.builder);
	vector_free(&demo.blocks);
	arena_free(&demo.scratch);
	schema_unref(demo.schema);
	return error;
}

bool isotop_snapshot_is_demo(const struct isotop_snapshot *snapshot)
{
	return strcmp(isotop_snapshot_sampler(snapshot)->frame_path, "demo") == 0;
}
