/* The snapshot builder, and queries and metrics over snapshots that are built from chosen rows. */
#include "model/row.h"
#include "model/snapshot_builder.h"
#include "support/support.h"

#define KNOWN ISOTOP_STATE_KNOWN

static const char *kept(char *text)
{
	const char *copy = test_format("%s", text);

	isotop_text_free(text);
	return copy;
}

static const char *json(const struct isotop_snapshot *snapshot)
{
	char *text;

	require(isotop_snapshot_to_json(snapshot, NULL, &text) == 0);
	return kept(text);
}

static void copy_source(struct snapshot_builder *builder, const struct isotop_snapshot *snapshot,
			const struct isotop_source *source)
{
	enum isotop_state state = snapshot_source_state(snapshot, source->bit);

	if (state == ISOTOP_STATE_OFF)
		return;
	assert_ok(snapshot_builder_turn_on(builder, source, state));
	for (const struct isotop_table *table = source->tables; table->columns; table++) {
		for (size_t i = 0; i < isotop_snapshot_row_count(snapshot, table); i++)
			assert_ok(snapshot_builder_add_row(
				builder, table, isotop_snapshot_row_process(snapshot, table, i),
				isotop_snapshot_row(snapshot, table, i)));
	}
}

/* What a replay does, with no file in between. */
static struct isotop_snapshot *rebuilt(const struct isotop_snapshot *snapshot)
{
	struct isotop_schema *schema = (struct isotop_schema *)isotop_snapshot_schema(snapshot);
	size_t count = isotop_snapshot_process_count(snapshot);
	CLEANUP(free_pointer)
	struct isotop_identity *identities = calloc(count + 1, sizeof(*identities));
	struct snapshot_builder builder = { 0 };

	require(identities);
	for (size_t i = 0; i < count; i++) {
		identities[i].pid = isotop_snapshot_process(snapshot, i)->pid;
		identities[i].start_ticks = isotop_snapshot_process(snapshot, i)->start_ticks;
	}
	require(snapshot_builder_begin(&builder, schema, *snapshot_head(snapshot), identities,
				       count) == 0);
	for (const struct isotop_source *const *source = schema->sources; *source; source++)
		copy_source(&builder, snapshot, *source);
	for (const char *const *name = isotop_snapshot_sources(snapshot); *name; name++)
		assert_ok(snapshot_builder_add_name(&builder, *name, false));
	for (const char *const *name = isotop_snapshot_missing(snapshot); *name; name++)
		assert_ok(snapshot_builder_add_name(&builder, *name, true));
	return snapshot_builder_finish(&builder);
}

static void any_snapshot_comes_back_from_its_plain_rows(void **state)
{
	struct isotop_collector *collector = COLLECTOR("demand=all");
	struct isotop_snapshot *originals[3] = { 0 };

	require(isotop_collector_sample(collector, &originals[0]) == 0); /* All is pending. */
	require(isotop_collector_settle(collector, 60, 120000, &originals[1]) == 0);
	require(isotop_demo_snapshot(3, &originals[2]) == 0);
	collector_close(collector);
	for (size_t i = 0; i < COUNT_OF(originals); i++) {
		const char *expected = json(originals[i]);
		struct isotop_snapshot *copy = rebuilt(originals[i]);

		isotop_snapshot_unref(originals[i]);
		assert_string_equal(json(copy), expected);
		isotop_snapshot_unref(copy);
	}
}

struct queue {
	struct isotop_reading reading;
	const char *x_name;
	uint64_t x_job_count;
	uint64_t x_jobs;
};

struct named {
	struct isotop_reading reading;
	const char *program;
	uint64_t padding;
};

static const struct isotop_column queue_columns[] = {
	ISOTOP_COLUMN(queue, x_name, "", 0, ""),
	ISOTOP_COLUMN(queue, x_job_count, "", ISOTOP_AMOUNT, ""),
	ISOTOP_COLUMN(queue, x_jobs, "", ISOTOP_AMOUNT, ""),
	{ 0 },
};

static int scan_nothing(struct isotop_scan *scan, void *state)
{
	return 0;
}

static int add_table(struct isotop_options *options, struct isotop_table table)
{
	const struct isotop_table tables[] = { table, { 0 } };
	const struct isotop_source source = { .name = "x_mine",
					      .bit = ISOTOP_SOURCE_HOST(0),
					      .tables = tables,
					      .scan = scan_nothing };

	return isotop_options_add_source(options, &source);
}

static struct isotop_table queues(const char *keys, uint32_t flags)
{
	return (struct isotop_table){ .name = "x_queues",
				      .columns = queue_columns,
				      .row_size = sizeof(struct queue),
				      .flags = flags,
				      .keys = keys };
}

/* With the processes 1 to `count`, and the source of that table or part on. */
static struct snapshot_builder begin(const struct isotop_options *options,
				     const struct isotop_table *table, size_t count)
{
	static const struct isotop_identity identities[] = { { 1 }, { 2 }, { 3 }, { 4 } };
	struct snapshot_builder builder = { 0 };

	require(snapshot_builder_begin(&builder,
				       (struct isotop_schema *)isotop_options_schema(options),
				       snapshot_head_now(), identities, count) == 0);
	require(snapshot_builder_turn_on(&builder, table->layout->source, KNOWN) == 0);
	return builder;
}

static const struct isotop_table *table_named(const struct isotop_options *options,
					      const char *name)
{
	return isotop_schema_find_table(isotop_options_schema(options), name);
}

static void rows_out_of_order_or_of_a_source_that_is_off_are_refused(void **state)
{
	struct isotop_options *options = OPTIONS(NULL);
	const struct isotop_table *files = table_named(options, "files");
	const struct isotop_table *threads = table_named(options, "threads");
	const void *row = files->layout->blanks[ISOTOP_STATE_PENDING];
	CLEANUP(snapshot_builder_free) struct snapshot_builder builder = begin(options, files, 2);

	assert_ok(snapshot_builder_add_row(&builder, files, 1, row));
	assert_int_equal(snapshot_builder_add_row(&builder, files, 0, row), -EINVAL);
	assert_int_equal(snapshot_builder_add_row(&builder, files, 2, row), -EINVAL);
	assert_int_equal(snapshot_builder_add_row(&builder, threads, 0,
						  threads->layout->blanks[ISOTOP_STATE_PENDING]),
			 -EINVAL);
	assert_int_equal(isotop_snapshot_row_count(builder.snapshot, files), 1);
}

static void bad_keys_and_sums_are_refused_with_their_cause(void **state)
{
	struct isotop_options *options = OPTIONS(NULL);
	const struct isotop_column sums[] = { ISOTOP_SUM_COLUMN(queue, x_jobs, "", "x_none", ""),
					      { 0 } };

	assert_int_equal(add_table(options, queues("x_name x_nam", 0)), -EINVAL);
	assert_contains(isotop_options_error(options), "'x_queues' has a key that is none");
	assert_int_equal(add_table(options, queues(NULL, ISOTOP_TABLE_METRICS)), -EINVAL);
	assert_contains(isotop_options_error(options), "needs keys");
	assert_int_equal(
		add_table(options, (struct isotop_table){ .extends = "processes",
							  .columns = sums,
							  .row_size = sizeof(struct queue) }),
		-EINVAL);
	assert_contains(isotop_options_error(options), "'x_jobs' must be a sum over a table");
}

static void a_hosts_keys_are_labels_and_no_series_is_repeated(void **state)
{
	static const struct queue rows[] = { { { KNOWN }, "mail", 1, 10 },
					     { { KNOWN }, "print", 2, 20 },
					     { { KNOWN }, "mail", 3, 30 } };
	struct isotop_options *options = OPTIONS(NULL);
	char *text;

	assert_ok(add_table(options, queues("x_name", ISOTOP_TABLE_METRICS)));

	const struct isotop_table *table = table_named(options, "x_queues");
	CLEANUP(snapshot_builder_free) struct snapshot_builder builder = begin(options, table, 0);

	for (size_t i = 0; i < COUNT_OF(rows); i++)
		assert_ok(snapshot_builder_add_row(&builder, table, ISOTOP_NO_PROCESS, &rows[i]));
	require(isotop_snapshot_to_prometheus(builder.snapshot, NULL, &text) == 0);

	const char *metrics = kept(text);

	assert_contains(metrics, "isotop_x_queues_x_jobs{x_name=\"mail\"} 1\n"
				 "isotop_x_queues_x_jobs{x_name=\"print\"} 2\n"
				 "isotop_x_queues_x_jobs{x_name=\"mail\",duplicate=\"2\"} 3\n");
	assert_contains(metrics, "isotop_x_queues_x_jobs_2{x_name=\"print\"} 20\n");
}

static const char *pids_named(const struct isotop_snapshot *snapshot, const char *name)
{
	struct isotop_selection *selection;
	struct isotop_query *query;
	const char *pids = "";

	require(isotop_query_new(isotop_snapshot_schema(snapshot), &query) == 0);
	assert_ok(isotop_query_set(query, "name", name));
	require(isotop_snapshot_select(snapshot, query, "processes", &selection) == 0);
	for (size_t i = 0; i < isotop_selection_row_count(selection); i++)
		pids = test_format("%s%zu", pids, isotop_selection_row_index(selection, i) + 1);
	isotop_selection_free(selection);
	isotop_query_free(query);
	return pids;
}

static void long_names_are_told_apart_by_program(void **state)
{
	static const struct isotop_column columns[] = { ISOTOP_COLUMN(named, program, "", 0, ""),
							{ 0 } };
	static const char *const names[][2] = { { "telemetry-colle", "telemetry-collector-eu" },
						{ "telemetry-colle", "telemetry-collector-us" },
						{ "renamed-by-prct", "renamed-by-prct" },
						{ "program-unknown", NULL } };
	struct isotop_options *options = OPTIONS(NULL);

	if (!isotop_table_find_column(table_named(options, "processes"), "program"))
		assert_ok(add_table(options,
				    (struct isotop_table){ .extends = "processes",
							   .columns = columns,
							   .row_size = sizeof(struct named) }));

	const struct isotop_column *program =
		isotop_table_find_column(table_named(options, "processes"), "program");
	const struct isotop_table *part = program->holder;
	CLEANUP(snapshot_builder_free) struct snapshot_builder builder = begin(options, part, 4);

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		CLEANUP(free_pointer) struct isotop_reading *row = calloc(1, part->row_size);

		require(row);
		snapshot_builder_processes(&builder)[i].name = names[i][0];
		row->state = KNOWN;
		*row_state(row, program) = names[i][1] ? KNOWN : ISOTOP_STATE_UNREADABLE;
		*(const char **)row_cell(row, program) = names[i][1];
		row_poison_unknown(part, row);
		assert_ok(snapshot_builder_add_row(&builder, part, i, row));
	}
	assert_string_equal(pids_named(builder.snapshot, "telemetry-collector-eu"), "1");
	assert_string_equal(pids_named(builder.snapshot, "*-US"), "2");
	assert_string_equal(pids_named(builder.snapshot, "telemetry-collector-*"), "12");
	assert_string_equal(pids_named(builder.snapshot, "telemetry-colle"), "12");
	assert_string_equal(pids_named(builder.snapshot, "telemetry-collector"), "");
	assert_string_equal(pids_named(builder.snapshot, "renamed-by-prctl"), "3");
	assert_string_equal(pids_named(builder.snapshot, "program-unknown-yet"), "4");
}

static void a_group_under_a_pending_key_makes_the_metrics_incomplete(void **state)
{
	struct isotop_options *options = OPTIONS(NULL);
	const struct isotop_table *commands = table_named(options, "arguments");
	struct isotop_identity newborn = { .pid = 1, .start_ticks = 5 };
	struct snapshot_head head = { .horizon_ticks = 4 };
	CLEANUP(snapshot_builder_free) struct snapshot_builder builder = { 0 };
	struct isotop_query *query;
	char *text;

	require(snapshot_builder_begin(&builder,
				       (struct isotop_schema *)isotop_options_schema(options), head,
				       &newborn, 1) == 0);
	assert_ok(snapshot_builder_turn_on(&builder, commands->layout->source, KNOWN));
	require(isotop_query_new(isotop_options_schema(options), &query) == 0);
	require(isotop_snapshot_to_prometheus(builder.snapshot, query, &text) == 0);
	assert_contains(kept(text), "isotop_complete 1");
	assert_ok(isotop_query_set(query, "group_by", "unit"));
	require(isotop_snapshot_to_prometheus(builder.snapshot, query, &text) == 0);
	isotop_query_free(query);
	assert_contains(kept(text), "isotop_complete 0");
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(any_snapshot_comes_back_from_its_plain_rows),
		TEST(rows_out_of_order_or_of_a_source_that_is_off_are_refused),
		TEST(bad_keys_and_sums_are_refused_with_their_cause),
		TEST(a_hosts_keys_are_labels_and_no_series_is_repeated),
		TEST(long_names_are_told_apart_by_program),
		TEST(a_group_under_a_pending_key_makes_the_metrics_incomplete),
	};

	sandbox_enter(arguments);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
