/* What a host's source can read of other sources' rows. */
#include <sys/socket.h>

#include "support/probe.h"
#include "support/support.h"

#define MARKS ISOTOP_SOURCE_HOST(14)

struct mark {
	struct isotop_reading reading;
	uint64_t x_mark;
};

static const struct isotop_column columns[] = { ISOTOP_COLUMN(mark, x_mark, "", 0, ""), { 0 } };

/* What the source `x_reader` asks for, and what its last scan found for the test's process. */
static struct reader {
	uint64_t source;
	const char *table;
	atomic_size_t rows;
	atomic_size_t rows_in_array;
	atomic_int empty_scans;
} reader;

static atomic_bool hold_marks, marks_held;

static int scan_reader(struct isotop_scan *scan, void *state)
{
	size_t self = isotop_scan_find_process(scan, getpid());
	size_t count = 0;

	while (isotop_scan_row(scan, reader.source, reader.table, self, count))
		count++;
	reader.rows = count;
	reader.empty_scans += count == 0;
	isotop_scan_rows(scan, reader.source, 0, self, &count);
	reader.rows_in_array = count;
	return 0;
}

static struct isotop_collector *reading(struct isotop_options *options, uint64_t needs,
					uint64_t source, const char *table)
{
	static const struct isotop_table tables[] = { { 0 } };
	const struct isotop_source declared = { .name = "x_reader",
						.bit = ISOTOP_SOURCE_HOST(15),
						.needs = needs,
						.optional_needs = ISOTOP_SOURCE_THREADS,
						.flags = ISOTOP_ON_BY_DEFAULT,
						.tables = tables,
						.scan = scan_reader };

	reader = (struct reader){ .source = source, .table = table };
	assert_ok(isotop_options_add_source(options, &declared));
	return collector_from(options);
}

static const struct isotop_source_status *read_once(uint64_t needs, uint64_t source,
						    const char *table)
{
	struct isotop_options *options = OPTIONS("period_ms=3600000");

	return isotop_snapshot_find_source_status(refreshed(reading(options, needs, source, table)),
						  "x_reader");
}

static void built_in_rows_come_one_at_a_time_and_never_as_an_array(void **state)
{
	int ends[2];

	assert_ok(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	read_once(ISOTOP_SOURCE_SOCKETS, ISOTOP_SOURCE_SOCKETS, "sockets");
	close(ends[0]);
	close(ends[1]);
	assert_true(reader.rows >= 2);
	assert_int_equal(reader.rows_in_array, 0);
}

static void part_goes_by_the_table_that_it_extends(void **state)
{
	struct isotop_options *options = OPTIONS(NULL);
	struct probe *probe = probe_add(options, "probe", 0, 0);

	/* A part that names a peer is stored with a twin, which is no second row. */
	probe->peer = child_start(NULL, NULL)->pid;
	refreshed(reading(options, probe->bit, probe->bit, "processes"));
	assert_int_equal(reader.rows, 1);
	assert_int_equal(reader.rows_in_array, 1);
}

static void optional_need_gives_rows_when_on_and_is_not_turned_on(void **state)
{
	struct isotop_collector *collector =
		reading(OPTIONS("period_ms=3600000"), 0, ISOTOP_SOURCE_THREADS, "processes");
	struct isotop_snapshot *snapshot = refreshed(collector);

	assert_null(isotop_snapshot_find_source_status(snapshot, "threads"));
	assert_string_equal(status_of(snapshot, "x_reader")->state, "active");
	assert_int_equal(reader.rows, 0);
	assert_ok(isotop_collector_set_demand(collector, ISOTOP_SOURCE_THREADS));
	refreshed(collector);
	assert_int_equal(reader.rows, 1);
}

static void assert_scan_fails(uint64_t source, const char *table)
{
	const struct isotop_source_status *status = read_once(ISOTOP_SOURCE_SOCKETS, source, table);

	assert_string_equal(status->state, "missing");
	assert_contains(status->reason, test_format("asked for '%s'", table));
	assert_int_equal(reader.rows, 0);
}

static void source_that_is_not_needed_fails_the_scan(void **state)
{
	assert_scan_fails(ISOTOP_SOURCE_COMMANDS, "processes");
}

static void hidden_table_of_the_library_fails_the_scan(void **state)
{
	assert_contains(read_once(ISOTOP_SOURCE_PIPES, ISOTOP_SOURCE_PIPES, "pipe_ends")->reason,
			"asked for 'pipe_ends'");
}

static int scan_marks(struct isotop_scan *scan, void *state)
{
	size_t self = isotop_scan_find_process(scan, getpid());

	for (size_t i = 0; isotop_scan_row(scan, ISOTOP_SOURCE_COMMANDS, "arguments", self, i); i++)
		isotop_scan_add(scan, 0, self);
	while (hold_marks && !isotop_scan_cancelled(scan)) {
		marks_held = true;
		usleep(1000);
	}
	return 0;
}

static bool command_is_known(const struct isotop_snapshot *snapshot, int32_t pid)
{
	return isotop_snapshot_command(snapshot, isotop_snapshot_find_process(snapshot, pid))
		       ->reading.state == ISOTOP_STATE_KNOWN;
}

/* `commands` has a lane of its own, so a new process has it scanned again within a cycle. */
static void part_that_was_made_for_older_rows_is_withheld(void **state)
{
	static const struct isotop_table tables[] = {
		{ .extends = "arguments", .columns = columns, .row_size = sizeof(struct mark) },
		{ 0 },
	};
	static const struct isotop_source marks = { .name = "x_marks",
						    .bit = MARKS,
						    .needs = ISOTOP_SOURCE_COMMANDS,
						    .tables = tables,
						    .scan = scan_marks };
	struct isotop_options *options = OPTIONS("deadline_ms=60000");

	assert_ok(isotop_options_add_source(options, &marks));

	struct isotop_collector *collector = reading(options, MARKS, MARKS, "arguments");

	wait_until(refreshed(collector) && reader.rows == 1);
	hold_marks = true;
	assert_int_equal(isotop_collector_refresh(collector, 0), -ETIMEDOUT);
	wait_until(marks_held);

	int empty_scans = reader.empty_scans;
	struct child *child = child_start(NULL, NULL);

	wait_until(command_is_known(sample(collector), child->pid));
	hold_marks = false;
	wait_until(reader.empty_scans > empty_scans);
	wait_until(refreshed(collector) && reader.rows == 1);
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(built_in_rows_come_one_at_a_time_and_never_as_an_array),
		TEST(part_goes_by_the_table_that_it_extends),
		TEST(source_that_is_not_needed_fails_the_scan),
		TEST(optional_need_gives_rows_when_on_and_is_not_turned_on),
		TEST(hidden_table_of_the_library_fails_the_scan),
		TEST(part_that_was_made_for_older_rows_is_withheld),
	};

	sandbox_enter(arguments);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
