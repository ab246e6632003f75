/* Queries and formats, over a source of the test's own whose every value is known beforehand. */
#include "support/support.h"

struct fruit {
	struct isotop_reading reading;
	const char *kind;
	uint64_t weight_bytes;
	double price;
	int32_t shelf;
	uint8_t weight_state;
	uint8_t kind_state;
	uint8_t reserved[2];
};

/* Like a stream's row, it names a process and has no owner. */
struct visit {
	struct isotop_reading reading;
	uint64_t start_ticks;
	int32_t pid;
	uint32_t reserved;
};

#define KNOWN ISOTOP_STATE_KNOWN

static const struct fruit fruits[] = {
	{ { KNOWN }, "pear", 300, 0.5, 2, KNOWN, KNOWN },
	{ { KNOWN }, "apple", 0, -1.25, -1, ISOTOP_STATE_UNREADABLE, KNOWN },
	{ { KNOWN, .partial = true }, "pear", 2048, 2, 1, KNOWN, KNOWN },
	{ { KNOWN }, "apple", UINT64_MAX - 1, NAN, 3, KNOWN, KNOWN },
	{ { KNOWN }, "", 0, 0, 4, ISOTOP_STATE_PENDING, ISOTOP_STATE_NONE },
};

static int scan_fruits(struct isotop_scan *scan, void *state)
{
	for (size_t i = 0; i < COUNT_OF(fruits); i++) {
		struct fruit *row = isotop_scan_add(scan, 0, ISOTOP_NO_PROCESS);

		if (!row)
			return -ENOMEM;
		*row = fruits[i];
	}
	for (uint64_t later = 0; later < 2 && isotop_scan_process_count(scan); later++) {
		const struct isotop_identity *process = isotop_scan_process(scan, 0);
		struct visit *row = isotop_scan_add(scan, 1, ISOTOP_NO_PROCESS);

		if (!row)
			return -ENOMEM;
		*row = (struct visit){ { KNOWN }, process->start_ticks + later, process->pid };
	}
	return 0;
}

static const struct isotop_column columns[] = {
	ISOTOP_COLUMN(fruit, shelf, "", 0, ""),
	ISOTOP_COLUMN_IN(fruit, kind, kind, "", 0, ""),
	ISOTOP_COLUMN_IN(fruit, weight, weight_bytes, "bytes", ISOTOP_COUNTER, "What it \\ weighs"),
	ISOTOP_COLUMN(fruit, price, "", ISOTOP_AMOUNT, ""),
	{ 0 },
};

static const struct isotop_column visit_columns[] = {
	ISOTOP_COLUMN(visit, pid, "", 0, ""),
	ISOTOP_COLUMN(visit, start_ticks, "ticks", 0, ""),
	{ 0 },
};

static const struct isotop_table tables[] = {
	{ .name = "fruits", .columns = columns, .row_size = sizeof(struct fruit) },
	{ .name = "visits", .columns = visit_columns, .row_size = sizeof(struct visit) },
	{ 0 },
};

static const struct isotop_source source = {
	.name = "orchard",
	.bit = ISOTOP_SOURCE_HOST(0),
	.tables = tables,
	.scan = scan_fruits,
};

static struct isotop_options *options;
static struct isotop_query *query;

static int release_query(void **state)
{
	isotop_query_free(query);
	query = NULL;
	return test_teardown(state);
}

/* Set a query about the fruits from keys and values, and take the snapshot that it asks for. */
static struct isotop_snapshot *ask(const char *const *settings)
{
	options = OPTIONS("scope.pids=1");
	isotop_query_free(query);
	require(isotop_options_add_source(options, &source) == 0);
	require(isotop_query_new(isotop_options_schema(options), &query) == 0);
	assert_ok(isotop_query_set(query, "tables", "Fruits"));
	for (; *settings; settings += 2)
		assert_ok(isotop_query_set(query, settings[0], settings[1]));
	assert_ok(isotop_query_configure(query, options));
	return refreshed(collector_from(options));
}
#define ASK(...) ask((const char *const[]){ __VA_ARGS__, NULL })

static const char *kept(char *text)
{
	const char *copy = test_format("%s", text);

	isotop_text_free(text);
	return copy;
}

static const char *csv(const struct isotop_snapshot *snapshot)
{
	struct isotop_selection *selection;
	char *text;

	require(isotop_snapshot_select(snapshot, query, "fruits", &selection) == 0);
	require(isotop_selection_to_csv(selection, 0, &text) == 0);
	isotop_selection_free(selection);
	return kept(text);
}
#define SHELVES(...) (csv(ASK("columns", "shelf", __VA_ARGS__)) + strlen("shelf\n"))

static const char *json(const struct isotop_snapshot *snapshot)
{
	char *text;

	require(isotop_snapshot_to_json(snapshot, query, &text) == 0);
	return kept(text);
}

static void unknown_values_sort_last_either_way(void **state)
{
	assert_string_equal(SHELVES("sort", "weight"), "3\n1\n2\n4\n-1\n");
	assert_string_equal(SHELVES("sort", "weight:ASC"), "2\n1\n3\n4\n-1\n");
	assert_string_equal(SHELVES("sort", "kind, -shelf"), "3\n-1\n2\n1\n4\n");
	assert_string_equal(SHELVES("sort", "shelf", "top", "2"), "-1\n1\n");
}

static void unknown_values_meet_no_condition(void **state)
{
	assert_string_equal(SHELVES("where", "weight != 300"), "1\n3\n");
	assert_string_equal(SHELVES("where", "weight<=2k"), "2\n1\n");
	assert_string_equal(SHELVES("where", "weight = 2 KiB"), "1\n");
	assert_string_equal(SHELVES("where", "weight<1.5KB"), "2\n");
	assert_string_equal(SHELVES("where", "weight=18446744073709551614"), "3\n");
	assert_string_equal(SHELVES("where", "price<-1.2"), "-1\n");
	assert_string_equal(SHELVES("where", "kind=*p*e", "where", "shelf>0"), "3\n");
	assert_string_equal(SHELVES("where", "kind!=pear"), "-1\n3\n");
}

static void case_counts_in_the_text_of_a_condition(void **state)
{
	assert_string_equal(SHELVES("where", "KIND=pear"), "2\n1\n");
	assert_string_equal(SHELVES("where", "kind=Pear"), "");
	assert_string_equal(SHELVES("where", "kind!=Pear"), "2\n-1\n1\n3\n");
	assert_string_equal(SHELVES("where", "kind<=Pear"), "");
	assert_string_equal(SHELVES("where", "kind=P*"), "");
	assert_string_equal(SHELVES("where", "kind=*E*"), "");
	assert_string_equal(SHELVES("where", "kind=*R"), "");
}

static void a_star_stands_for_any_text_or_none(void **state)
{
	assert_string_equal(SHELVES("where", "kind=*"), "2\n-1\n1\n3\n");
	assert_string_equal(SHELVES("where", "kind=*pe**ar*"), "2\n1\n");
	assert_string_equal(SHELVES("where", "kind=*p*p*"), "-1\n3\n");
	assert_string_equal(SHELVES("where", "kind=*e"), "-1\n3\n");
	assert_string_equal(SHELVES("where", "kind=pea"), "");
	assert_string_equal(SHELVES("where", "kind=pea*ear"), "");
	assert_string_equal(SHELVES("where", "kind=*r*p*"), "");
}

static void json_says_why_a_value_is_null(void **state)
{
	const char *text = json(ASK("top", "9"));

	assert_contains(text,
			"{\"shelf\":-1,\"kind\":\"apple\",\"weight_bytes\":null,\"price\":-1.25,"
			"\"states\":{\"weight\":\"unreadable\"},\"age_seconds\":null}");
	assert_contains(
		text, "\"price\":2.0,\"states\":{},\"age_seconds\":null,\"partial\":[\"fruits\"]}");
	assert_contains(
		text, "18446744073709551614,\"price\":null,\"states\":{\"fruits\":\"unreadable\"}");
	assert_contains(text, "\"source_status\":[{\"name\":\"orchard\"");
	assert_null(strstr(text, "\"processes\""));
}

static void a_pending_table_is_empty_and_one_that_is_off_is_absent(void **state)
{
	ASK("top", "9");
	assert_contains(json(sample(collector_from(options))), "\"fruits\":[]");
	assert_ok(isotop_options_set(options, "demand", ""));
	assert_null(strstr(json(sample(collector_from(options))), "fruits"));
}

static void totals_count_the_members_that_they_lack(void **state)
{
	struct isotop_snapshot *snapshot = ASK("group_by", "kind");
	char *text;

	assert_string_equal(csv(snapshot),
			    "kind,members,weight_bytes,price,states,unknown_members\n"
			    "\"apple\",2,18446744073709551614,-1.25,,weight_bytes:1 price:1\n"
			    "\"pear\",2,2348,2.5,,weight_bytes:1 price:1\n"
			    ",1,,0.0,kind:none weight:pending,weight_bytes:1\n");
	assert_ok(isotop_snapshot_to_prometheus(snapshot, query, &text));

	const char *metrics = kept(text);

	assert_contains(metrics, "# HELP isotop_groups_weight_bytes What it \\\\ weighs\n"
				 "# TYPE isotop_groups_weight_bytes gauge\n");
	assert_contains(metrics, "isotop_groups_members{kind_state=\"none\"} 1\n");
	assert_contains(metrics, "_unknown_members{kind=\"apple\",column=\"price\"} 1\n");
	assert_null(strstr(metrics, "weight_bytes{kind_state"));
}

static void groups_keep_their_key_whatever_the_columns(void **state)
{
	assert_string_equal(csv(ASK("group_by", "shelf", "where", "shelf=2", "columns", "price")),
			    "shelf,price,unknown_members\n2,0.5,\n");
	assert_string_equal(
		csv(ASK("group_by", "shelf", "where", "shelf=2", "columns", "price,shelf")),
		"price,shelf,unknown_members\n0.5,2,\n");
}

static void a_row_about_another_holder_of_the_pid_has_not_its_user(void **state)
{
	struct isotop_snapshot *snapshot = ASK("tables", "visits", "user", "0");
	struct isotop_selection *selection;

	require(isotop_snapshot_select(snapshot, query, "visits", &selection) == 0);
	assert_int_equal(isotop_selection_row_count(selection), 1);
	assert_int_equal(isotop_selection_row_index(selection, 0), 0);
	isotop_selection_free(selection);
}

static void a_selection_outlives_its_query_and_has_ends(void **state)
{
	struct isotop_snapshot *snapshot = ASK("columns", "price", "sort", "shelf");
	struct isotop_selection *selection;
	union isotop_value value;

	assert_int_equal(isotop_snapshot_select(snapshot, query, "nuts", &selection), -ENOENT);
	require(isotop_snapshot_select(snapshot, query, "fruits", &selection) == 0);
	release_query(state);
	assert_state(isotop_selection_value(selection, 0, 0, &value), "known");
	assert_true(value.real == -1.25);
	assert_int_equal(isotop_selection_row_index(selection, 0), 1);
	assert_state(isotop_selection_value(selection, COUNT_OF(fruits), 0, &value), "off");
	assert_state(isotop_selection_value(selection, 0, 1, &value), "off");
	assert_null(isotop_selection_column(selection, 1));
	isotop_selection_free(selection);
}

static void a_rejected_call_changes_nothing(void **state)
{
	struct isotop_snapshot *snapshot = ASK("columns", "shelf", "top", "1");

	assert_int_equal(isotop_query_set(query, "columns", "price,knid"), -EINVAL);
	assert_contains(isotop_query_error(query), "unknown column 'knid' (did you mean 'kind'?)");
	assert_int_equal(isotop_query_set(query, "tables", "cpus"), -EINVAL);
	assert_int_equal(isotop_query_set(query, "group_by", "kind"), -EINVAL);
	assert_int_equal(isotop_query_set(query, "top", NULL), -EINVAL);
	assert_int_equal(isotop_query_set(query, "colour", "red"), -ENOENT);
	assert_string_equal(csv(snapshot), "shelf\n2\n");
	assert_int_equal(isotop_query_sources(query), source.bit);
}

static void a_hint_names_the_table_that_has_the_column(void **state)
{
	ASK("top", "1");
	assert_int_equal(isotop_query_set(query, "columns", "local_port"), -EINVAL);
	assert_contains(isotop_query_error(query),
			"not a column of fruits; it is in tables=sockets");
	assert_int_equal(isotop_query_set(query, "forest", "yes"), -EINVAL);
	assert_contains(isotop_query_error(query), "only the table 'processes'");
}

static void only_near_names_are_suggested(void **state)
{
	static const char *const names[] = { "oom", "oom_kills", "memory_detail", "threads", NULL };

	assert_string_equal(isotop_nearest_name("OOM-Kills", names), "oom_kills");
	assert_string_equal(isotop_nearest_name("omo", names), "oom");
	assert_string_equal(isotop_nearest_name("detail", names), "memory_detail");
	assert_string_equal(isotop_nearest_name("memroy", names), "memory_detail");
	assert_null(isotop_nearest_name("sockets", names));
	assert_null(isotop_nearest_name("", names));
	assert_null(isotop_nearest_name(test_format("%0200d", 0), names));
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(unknown_values_sort_last_either_way, release_query),
		cmocka_unit_test_teardown(unknown_values_meet_no_condition, release_query),
		cmocka_unit_test_teardown(case_counts_in_the_text_of_a_condition, release_query),
		cmocka_unit_test_teardown(a_star_stands_for_any_text_or_none, release_query),
		cmocka_unit_test_teardown(json_says_why_a_value_is_null, release_query),
		cmocka_unit_test_teardown(a_pending_table_is_empty_and_one_that_is_off_is_absent,
					  release_query),
		cmocka_unit_test_teardown(totals_count_the_members_that_they_lack, release_query),
		cmocka_unit_test_teardown(groups_keep_their_key_whatever_the_columns,
					  release_query),
		cmocka_unit_test_teardown(a_row_about_another_holder_of_the_pid_has_not_its_user,
					  release_query),
		cmocka_unit_test_teardown(a_selection_outlives_its_query_and_has_ends,
					  release_query),
		cmocka_unit_test_teardown(a_rejected_call_changes_nothing, release_query),
		cmocka_unit_test_teardown(a_hint_names_the_table_that_has_the_column,
					  release_query),
		TEST(only_near_names_are_suggested),
	};

	sandbox_enter(arguments);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
