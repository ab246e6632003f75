/* Turns the text of the made-up machine into a snapshot, by the way that a scan's rows take. */
#include "demo/demo.h"

#include <isotop/demo.h>
#include <math.h>

#include "model/row.h"
#include "model/snapshot.h"
#include "scan/scan_internal.h"
#include "util/text.h"

#define BOOT_UNIX 1700000000
#define FIRST_UPTIME_SECONDS 3600
#define SCAN_AGE_NS (400 * NS_PER_MS)
#define SCAN_LATENCY_NS (2 * NS_PER_MS)

struct demo {
	struct context context; /* Has only the schema. */
	struct isotop_snapshot *snapshot;
	struct identity_set *scanned;
	int64_t uptime_seconds;
};

/* The row that is being read. */
struct script {
	const char *row;
	const char *common;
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

static const char *find_value(const struct script *script, const char *key, size_t length)
{
	const char *value = find_in(script->row, key, length);

	return value ? value : find_in(script->common, key, length);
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
	return amount_of(find_value(script, "pid", strlen("pid")));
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
		const char *named = find_value(script, text, length);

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
	const char *state = find_value(script, column->state, strlen(column->state));
	const char *value = find_value(script, column->name, strlen(column->name));

	for (int i = 0; state && *state == '?' && i < STATE_COUNT; i++) {
		if (strncmp(state + 1, isotop_state_name(i), strcspn(state + 1, "|")) == 0)
			return i;
	}
	if (!value)
		return ISOTOP_STATE_NONE;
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

	((struct isotop_reading *)row)->time_ns = time_ns;
	for (column = table->columns; column->name; column++)
		*row_state(row, column) = ISOTOP_STATE_KNOWN;
	for (column = table->columns; column->name; column++) {
		if (column->flags & ISOTOP_HIDDEN)
			continue;

		enum isotop_state state = fill_cell(script, column, row_cell(row, column), strings);

		if (state != ISOTOP_STATE_KNOWN)
			*row_state(row, column) = (uint8_t)state;
	}
	row_poison_unknown(table, row);
}

/* Read one of a table's rows, or for a part, of the table that it extends. False past the last. */
static bool find_script(const struct demo *demo, const struct isotop_table *table, size_t index,
			struct script *script)
{
	const struct demo_table *text = demo_tables;

	while (text->name && strcmp(text->name, table->extends ? table->extends : table->name) != 0)
		text++;
	if (!text->name || !text->rows[index] || (table->flags & ISOTOP_TABLE_HIDDEN))
		return false;
	*script = (struct script){ text->rows[index], text->common, demo->uptime_seconds };
	return true;
}

static int add_processes(struct demo *demo)
{
	const struct isotop_table *table =
		isotop_schema_find_table(demo->context.schema, "processes");
	struct script script;
	size_t count = 0;

	while (find_script(demo, table, count, &script))
		count++;

	/* Not identity_set_new(), which would judge these start times by the real machine's clock.
	 */
	struct identity_set *scanned =
		calloc(1, sizeof(*scanned) + count * sizeof(*scanned->identities));

	if (!scanned)
		return -ENOMEM;
	atomic_init(&scanned->references, 1);
	demo->scanned = scanned;
	demo->snapshot = snapshot_new(demo->context.schema, scanned->identities, count);
	if (!demo->snapshot)
		return -ENOMEM;

	struct isotop_snapshot *snapshot = demo->snapshot;

	snapshot->time_ns = demo->uptime_seconds * NS_PER_SECOND;
	snapshot->time_unix = (double)(BOOT_UNIX + demo->uptime_seconds);
	snapshot->horizon_ticks = DEMO_HORIZON_TICKS;
	snapshot->sorted = true;
	for (; find_script(demo, table, scanned->count, &script); scanned->count++) {
		struct isotop_process *process = &snapshot->processes[scanned->count];

		fill_row(&script, table, process, snapshot->time_ns, &snapshot->arena);
		scanned->identities[scanned->count] =
			(struct isotop_identity){ .pid = process->pid,
						  .start_ticks = process->start_ticks };
	}
	return 0;
}

static struct result *make_result(const struct demo *demo, struct isotop_scan *scan,
				  int64_t time_ns)
{
	struct script script;

	scan->drafts = calloc(identity_set_count(scan->scanned) + 1, sizeof(*scan->drafts));
	for (size_t number = 0; scan->drafts && number < scan->table_count; number++) {
		const struct isotop_table *table = &scan->source->tables[number];

		for (size_t i = 0; find_script(demo, table, i, &script); i++) {
			double pid = pid_of(&script);
			size_t process = isnan(pid) ? ISOTOP_NO_PROCESS :
						      isotop_scan_find_process(scan, (int32_t)pid);
			void *row = isotop_scan_add(scan, number, process);

			if (!row)
				return NULL;
			fill_row(&script, table, row, time_ns, &scan->arena);
		}
	}
	return scan->drafts && !scan->arena.failed ? scan_seal(scan, 0) : NULL;
}

static int add_source(const struct demo *demo, const struct isotop_source *source)
{
	bool is_inline = source->flags & SOURCE_INLINE;
	int64_t time_ns = demo->snapshot->time_ns - (is_inline ? 0 : SCAN_AGE_NS);
	struct isotop_scan *scan =
		scan_new(&demo->context, source, is_inline ? NULL : demo->scanned);
	struct result *result = scan ? make_result(demo, scan, time_ns) : NULL;
	int error = -ENOMEM;

	if (result && result->state == ISOTOP_STATE_KNOWN) {
		result->began_ns = result->oldest_ns = time_ns;
		result->latency_ns = SCAN_LATENCY_NS;
		for (size_t i = 0; i < ISOTOP_MAX_TABLES; i++)
			result->base_began_ns[i] = demo->snapshot->time_ns - SCAN_AGE_NS;
		error = snapshot_attach(demo->snapshot, source, result, NULL, false);
	}
	result_unref(result);
	scan_free(scan);
	return error;
}

static int build(struct demo *demo)
{
	int error = add_processes(demo);

	for (const struct isotop_source *const *source = demo->context.schema->sources;
	     !error && *source; source++) {
		if (!((*source)->flags & SOURCE_INTERNAL) || ((*source)->flags & SOURCE_INLINE))
			error = add_source(demo, *source);
	}
	if (error)
		return error;
	demo->snapshot->sampler = (struct isotop_sampler){
		.reading = { .state = ISOTOP_STATE_KNOWN, .time_ns = demo->snapshot->time_ns },
		.last_cycle_seconds = seconds_from_ns(SCAN_AGE_NS),
		.last_cycle_state = ISOTOP_STATE_KNOWN,
		.quiet_seconds = seconds_from_ns(SCAN_AGE_NS),
		.frame_path = "demo",
		.frame_path_reason = "",
		.frame_path_state = ISOTOP_STATE_KNOWN,
		.status = "",
		.running = true,
	};
	return demo->snapshot->arena.failed ? -ENOMEM : 0;
}

int isotop_demo_snapshot(uint32_t step, struct isotop_snapshot **out)
{
	CLEANUP(buffer_free) struct buffer unused = { 0 };
	struct demo demo = { .uptime_seconds = FIRST_UPTIME_SECONDS + (int64_t)step };
	int error = schema_new(registry, &unused, &demo.context.schema);

	if (!error)
		error = build(&demo);
	if (error)
		isotop_snapshot_unref(demo.snapshot);
	else
		*out = demo.snapshot;
	identity_set_unref(demo.scanned);
	schema_unref(demo.context.schema);
	return error;
}

bool isotop_snapshot_is_demo(const struct isotop_snapshot *snapshot)
{
	return strcmp(snapshot->sampler.frame_path, "demo") == 0;
}
