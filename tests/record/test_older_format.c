/* A recording by a library that had fewer columns and tables than this one. */
#include "recordings.h"

static const struct isotop_column *column_of(const struct isotop_schema *schema, const char *table,
					     const char *name)
{
	return isotop_table_find_column(isotop_schema_find_table(schema, table), name);
}

static void what_the_recorder_did_not_know_is_off(void **state)
{
	const struct isotop_schema *today = isotop_options_schema(OPTIONS("demand="));
	struct isotop_recorder *recorder = recorder_at(scratch_path("r"));
	struct isotop_snapshot *older, *found;
	union isotop_value value;
	char *json;

	assert_ok(isotop_demo_snapshot(0, &older));

	const struct isotop_schema *then = isotop_snapshot_schema(older);

	/* These share their states with columns that stay. */
	schema_omit_column(column_of(then, "processes", "nice"));
	schema_omit_column(column_of(then, "threads", "cpu_seconds"));
	schema_omit_table(isotop_schema_find_table(then, "links"));
	schema_omit_table(column_of(then, "processes", "threads_listed")->holder);
	assert_ok(isotop_recorder_add(recorder, older));
	isotop_recorder_free(recorder);

	struct isotop_recording *recording = recording_at(scratch_path("r"), NULL);

	assert_ok(isotop_recording_last(recording, &found));
	assert_state(isotop_snapshot_value(found, column_of(today, "processes", "nice"), 0, &value),
		     "off");
	assert_state(isotop_snapshot_value(found, column_of(today, "processes", "ppid"), 0, &value),
		     "known");
	assert_state(
		isotop_snapshot_value(found, column_of(today, "threads", "cpu_seconds"), 0, &value),
		"off");
	assert_int_equal(isotop_snapshot_process(found, 0)->nice, INT32_MIN);
	assert_state(isotop_snapshot_thread_list(found, 0)->reading.state, "off");
	assert_false(isotop_snapshot_has(found, isotop_schema_find_table(today, "links")));
	assert_true(isotop_snapshot_has(found, isotop_schema_find_table(today, "sockets")));
	assert_true(isotop_snapshot_is_complete(found));
	assert_ok(isotop_snapshot_to_json(found, NULL, &json));
	assert_null(strstr(json, "\"links\":["));
	isotop_text_free(json);
	isotop_snapshot_unref(older);
	isotop_snapshot_unref(found);
	isotop_recording_free(recording);
}

int main(void)
{
	const struct CMUnitTest tests[] = { TEST(what_the_recorder_did_not_know_is_off) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
