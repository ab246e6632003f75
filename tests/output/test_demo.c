#include "support/support.h"

static bool has_known_value(const struct isotop_snapshot *snapshot,
			    const struct isotop_column *column)
{
	union isotop_value value;

	for (size_t i = 0; i < isotop_snapshot_row_count(snapshot, column->holder); i++) {
		if (isotop_snapshot_value(snapshot, column, i, &value) == ISOTOP_STATE_KNOWN)
			return true;
	}
	return false;
}

static struct isotop_snapshot *demo(uint32_t step)
{
	struct isotop_snapshot *snapshot;

	require(isotop_demo_snapshot(step, &snapshot) == 0);
	return snapshot;
}

static void every_column_of_every_table_is_filled(void **state)
{
	struct isotop_snapshot *snapshot = demo(0);
	const struct isotop_schema *schema = isotop_snapshot_schema(snapshot);
	const struct isotop_column *column;
	const struct isotop_table *table;
	const char *empty = "";

	for (size_t i = 0; (table = isotop_schema_table(schema, i)); i++) {
		for (size_t j = 0; (column = isotop_table_column(table, j)); j++) {
			if (!has_known_value(snapshot, column))
				empty = test_format("%s %s.%s", empty, table->name, column->name);
		}
		for (size_t j = 0; j < isotop_snapshot_row_count(snapshot, table); j++) {
			const struct isotop_reading *row = isotop_snapshot_row(snapshot, table, j);

			if (row->state != ISOTOP_STATE_KNOWN)
				empty = test_format("%s row %zu of %s", empty, j, table->name);
		}
	}
	isotop_snapshot_unref(snapshot);
	if (*empty)
		fail_msg("lib/demo has no value for%s", empty);
}

static void it_is_healthy_and_reads_no_source(void **state)
{
	struct isotop_snapshot *snapshot = demo(UINT32_MAX);
	const struct isotop_sampler *sampler = isotop_snapshot_sampler(snapshot);

	assert_true(isotop_snapshot_is_demo(snapshot));
	assert_true(isotop_snapshot_is_complete(snapshot));
	assert_true(sampler->running && !sampler->stalled);
	assert_null(*isotop_snapshot_sources(snapshot));
	assert_null(*isotop_snapshot_missing(snapshot));
	assert_string_equal(process_of(snapshot, 720)->name, "postgres");
	assert_int_equal(isotop_snapshot_system(snapshot)->process_count,
			 isotop_snapshot_process_count(snapshot));
	isotop_snapshot_unref(snapshot);
	assert_false(isotop_snapshot_is_demo(sample(COLLECTOR("without=all"))));
}

static void a_step_repeats_and_counters_grow(void **state)
{
	struct isotop_snapshot *snapshots[] = { demo(7), demo(7), demo(8) };
	const struct isotop_process *before = process_of(snapshots[0], 720);
	const struct isotop_process *after = process_of(snapshots[2], 720);
	char *texts[2];

	assert_ok(isotop_snapshot_to_json(snapshots[0], NULL, &texts[0]));
	assert_ok(isotop_snapshot_to_json(snapshots[1], NULL, &texts[1]));
	assert_string_equal(texts[0], texts[1]);
	assert_true(after->cpu_seconds > before->cpu_seconds);
	assert_true(after->cpu_percent != before->cpu_percent);
	assert_int_equal(after->start_ticks, before->start_ticks);
	for (size_t i = 0; i < COUNT_OF(snapshots); i++)
		isotop_snapshot_unref(snapshots[i]);
	isotop_text_free(texts[0]);
	isotop_text_free(texts[1]);
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(every_column_of_every_table_is_filled),
		TEST(it_is_healthy_and_reads_no_source),
		TEST(a_step_repeats_and_counters_grow),
	};

	sandbox_enter(arguments);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
