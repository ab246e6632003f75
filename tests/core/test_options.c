/* Bad options and bad declarations are refused with their cause. */
#include "model/options.h"
#include "support/support.h"

static void assert_rejected(const char *key, const char *value, int error, const char *words)
{
	struct isotop_options *options = OPTIONS(NULL);
	const char *before = test_format("%s", options_text(options, key));

	assert_int_equal(isotop_options_set(options, key, value), error);
	assert_contains(isotop_options_error(options), words);
	assert_string_equal(options_text(options, key), before);
}

static void rejection_names_the_key_and_the_value(void **state)
{
	assert_rejected("perod_ms", "5", -ENOENT,
			"'perod_ms' (did you mean 'period_ms'?); the options are demand,");
	assert_rejected("period_ms", "5s", -EINVAL,
			"period_ms: '5s' is not a whole number from 1 to");
	assert_rejected("period_ms", "0", -EINVAL, "'0'");
	assert_rejected("period_ms", "", -EINVAL, "''");
	assert_rejected("period_ms", "18446744073709551617", -EINVAL, "'18446744073709551617'");
	assert_rejected("period_ms", NULL, -EINVAL, "period_ms: no value");
	assert_rejected("demand", "oom,omo", -EINVAL,
			"unknown source 'omo' (did you mean 'oom'?); the sources are");
	assert_rejected("without", "descriptors", -EINVAL, "unknown source 'descriptors'");
	assert_rejected("frame_path", "fast", -EINVAL, "'fast' is not one of auto, procfs");
	assert_rejected("scope.pids", "1,x", -EINVAL, "'1,x' is not a list of pids");
	assert_rejected("scope.tree", "-4", -EINVAL, "'-4' is not a list of pids");
	assert_rejected("scope.tree", ",", -EINVAL, "',' is not a list of pids");
	assert_rejected("proc_root", "/nowhere", -EINVAL, "'/nowhere' does not exist");
	assert_rejected("proc_root", "/proc/uptime", -EINVAL, "is not a folder");
	assert_rejected("proc_root", "/proc/1", -EINVAL, "'/proc/1' is not a proc root");
}

static void source_names_are_taken_as_people_type_them(void **state)
{
	assert_true(
		has_name(isotop_snapshot_sources(refreshed(COLLECTOR("demand= OOM, "))), "oom"));
}

static void every_default_is_a_value_that_its_option_takes(void **state)
{
	struct isotop_options *options = OPTIONS(NULL);
	const struct isotop_option *option;

	for (size_t i = 0; (option = isotop_schema_option(isotop_options_schema(options), i));
	     i++) {
		assert_ok(isotop_options_set(options, option->name, option->default_value));
		assert_true(*option->description);
	}
}

static void keep_message(void *data, enum isotop_log_level level, const char *message)
{
	*(const char **)data = test_format("%d %s", level, message);
}

static void failure_to_start_is_logged(void **state)
{
	struct isotop_options *options = OPTIONS("scope.cgroup=/no/such/group");
	struct isotop_collector *collector;
	const char *logged = "";

	isotop_options_set_log(options, keep_message, &logged);
	assert_int_equal(isotop_collector_new(options, &collector), -ENOENT);
	assert_string_equal(logged, "3 scope.cgroup: '/no/such/group' is not a cgroup");
}

struct mine {
	struct isotop_reading reading;
	uint64_t value;
};

struct declaration {
	struct isotop_column columns[2];
	struct isotop_table tables[2];
	struct isotop_source source;
};

static int scan_nothing(struct isotop_scan *scan, void *state)
{
	return 0;
}

static struct declaration *declare(struct declaration *mine)
{
	*mine = (struct declaration){
		.columns = { ISOTOP_COLUMN(mine, value, "", 0, "") },
		.tables = { { .extends = "processes",
			      .columns = mine->columns,
			      .row_size = sizeof(struct mine) } },
		.source = { .name = "mine",
			    .bit = ISOTOP_SOURCE_HOST(0),
			    .tables = mine->tables,
			    .scan = scan_nothing },
	};
	return mine;
}

static void assert_refused(const struct declaration *mine, const char *words)
{
	struct isotop_options *options = OPTIONS(NULL);

	assert_int_equal(isotop_options_add_source(options, &mine->source), -EINVAL);
	assert_contains(isotop_options_error(options), words);
}

static void bad_declaration_is_refused_with_its_cause(void **state)
{
	struct isotop_options *options = OPTIONS(NULL);
	struct declaration mine;

	assert_ok(isotop_options_add_source(options, &declare(&mine)->source));
	assert_int_equal(isotop_options_add_source(options, &mine.source), -EINVAL);
	declare(&mine)->source.bit = ISOTOP_SOURCE_OOM;
	assert_refused(&mine, "ISOTOP_SOURCE_HOST");
	declare(&mine)->source.name = "oom";
	assert_refused(&mine, "source 'oom' has a name that is taken");
	declare(&mine)->source.name = "My \"source\"";
	assert_refused(&mine, "lower-case");
	declare(&mine)->source.reserved[2] = 1;
	assert_refused(&mine, "reserved member");
	declare(&mine)->source.scan = NULL;
	assert_refused(&mine, "no scan callback");
	declare(&mine)->source.needs = ISOTOP_SOURCE_HOST(1);
	assert_refused(&mine, "added before it");
	declare(&mine)->tables[0].extends = "people";
	assert_refused(&mine, "table 'people' cannot be extended");
	declare(&mine)->tables[0].row_size = 20;
	assert_refused(&mine, "multiple of 8");
	declare(&mine)->columns[0].name = "rss_bytes";
	assert_refused(&mine, "column 'rss_bytes' has a name that is taken");
	declare(&mine)->columns[0].name = "members";
	assert_refused(&mine, "column 'members' has a name that is taken");
	declare(&mine)->columns[0].name = "table";
	assert_refused(&mine, "column 'table' has a name that is taken");
	declare(&mine)->tables[0].extends = NULL;
	mine.tables[0].name = "groups";
	assert_refused(&mine, "table 'groups' has a name that is taken");
	declare(&mine)->columns[0].offset = 24;
	assert_refused(&mine, "outside its row");
	declare(&mine)->columns[0].flags = ISOTOP_PEER;
	assert_refused(&mine, "int32_t pid");
}

static size_t is_for_hosts(const char *name)
{
	return name && strncmp(name, "x_", 2) == 0;
}

/* Hidden tables and columns and internal sources too, which the schema does not list. */
static size_t names_for_hosts(const struct isotop_schema *schema)
{
	size_t count = 0;

	for (const struct isotop_source *const *source = schema->sources; *source; source++) {
		count += is_for_hosts((*source)->name);
		for (const struct isotop_option *key = (*source)->options; key->name; key++)
			count += is_for_hosts(key->name);
		for (const struct isotop_table *table = (*source)->tables; table->columns;
		     table++) {
			count += is_for_hosts(table->name);
			for (const struct isotop_column *column = table->columns; column->name;
			     column++)
				count += is_for_hosts(column->name) + is_for_hosts(column->state);
		}
	}
	return count;
}

static void no_built_in_name_has_the_prefix_of_hosts(void **state)
{
	static const struct isotop_option keys[] = { { .name = "x_mine.limit" }, { 0 } };
	struct isotop_options *options = OPTIONS(NULL);
	struct declaration mine;

	assert_int_equal(names_for_hosts(isotop_options_schema(options)), 0);
	declare(&mine)->source.name = "x_mine";
	mine.source.options = keys;
	mine.tables[0].extends = NULL;
	mine.tables[0].name = "x_rows";
	mine.columns[0].name = "x_value";
	mine.columns[0].state = "x_read";
	assert_ok(isotop_options_add_source(options, &mine.source));
	assert_int_equal(names_for_hosts(isotop_options_schema(options)), 5);
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(rejection_names_the_key_and_the_value),
		TEST(source_names_are_taken_as_people_type_them),
		TEST(every_default_is_a_value_that_its_option_takes),
		TEST(failure_to_start_is_logged),
		TEST(bad_declaration_is_refused_with_its_cause),
		TEST(no_built_in_name_has_the_prefix_of_hosts),
	};

	sandbox_enter(arguments);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
