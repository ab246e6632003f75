/* The collector as a guest in another program. */
#include <poll.h>

#include "os/file.h"
#include "support/probe.h"
#include "support/support.h"
#include "util/text.h"

static bool is_readable(int fd, int timeout_ms)
{
	return poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, timeout_ms) == 1;
}

static void descriptor_tells_of_a_finished_cycle(void **state)
{
	struct isotop_collector *collector = COLLECTOR("demand=oom");
	int fd = isotop_collector_fd(collector);

	assert_false(is_readable(fd, 0));
	assert_state(isotop_snapshot_sampler(sample(collector))->last_cycle_state, "pending");
	assert_true(is_readable(fd, PATIENCE_MS));
	assert_true(has_name(isotop_snapshot_sources(sample(collector)), "oom"));
	assert_false(is_readable(fd, 0));
}

static void cycles_follow_each_other_unasked(void **state)
{
	struct isotop_options *options = OPTIONS("period_ms=10");
	struct probe *probe = probe_add(options, "probe", ISOTOP_ON_BY_DEFAULT, 0);

	sample(collector_from(options));
	wait_until(probe->scans >= 3);
}

static void snapshot_outlives_its_collector_and_options(void **state)
{
	struct isotop_collector *collector;
	struct isotop_snapshot *snapshot;
	struct isotop_options *options;

	assert_ok(isotop_options_new(&options));
	probe_add(options, "probe", ISOTOP_ON_BY_DEFAULT, 0);
	assert_ok(isotop_collector_new(options, &collector));
	isotop_options_free(options);
	assert_ok(isotop_collector_settle(collector, 60, PATIENCE_MS, &snapshot));
	assert_ok(isotop_collector_free(collector));
	assert_true(isotop_snapshot_is_complete(snapshot));
	assert_string_equal(probe_part(snapshot, "probe", getpid())->label,
			    test_format("pid %d", getpid()));
	assert_string_equal(process_of(snapshot, 1)->name, "sh");
	isotop_snapshot_unref(snapshot);
}

static void first_sample_is_not_complete(void **state)
{
	struct isotop_snapshot *snapshot = sample(COLLECTOR("demand=oom"));

	assert_false(isotop_snapshot_is_complete(snapshot));
	assert_string_equal(status_of(snapshot, "oom")->state, "pending");
	assert_state(isotop_snapshot_oom(snapshot, 0)->oom_rank_state, "pending");
	assert_int_equal(isotop_snapshot_oom(snapshot, 0)->oom_score, INT32_MIN);
	assert_state(isotop_snapshot_oom(snapshot, 99999)->reading.state, "off");
	assert_null(isotop_snapshot_process(snapshot, 99999));
}

static void threads_block_every_signal(void **state)
{
	CLEANUP(directory_close) struct directory tasks;
	CLEANUP(buffer_free) struct buffer status = { 0 };
	struct directory_entry task;
	size_t seen = 0;

	refreshed(COLLECTOR("demand=all"));
	directory_open(&tasks, AT_FDCWD, "/proc/self/task");
	while (directory_next(&tasks, &task)) {
		uint64_t blocked = 0;

		if (file_read(tasks.fd, test_format("%s/status", task.name), &status) < 0 ||
		    !strstr(status.text, "Name:\tisotop-"))
			continue;

		const char *mask = text_find_key(status.text, "SigBlk");

		require(mask && text_hex(&mask, &blocked));
		assert_int_equal((blocked | 1U << (SIGKILL - 1) | 1U << (SIGSTOP - 1)) & INT32_MAX,
				 INT32_MAX);
		seen++;
	}
	assert_true(seen >= 2);
}

static void use_inherited_collector(struct child *self)
{
	struct isotop_collector *collector = self->argument;
	struct isotop_snapshot *snapshot;

	require(isotop_collector_sample(collector, &snapshot) == -ECHILD);
	require(isotop_collector_refresh(collector, -1) == -ECHILD);
	require(isotop_collector_settle(collector, 0, -1, &snapshot) == -ECHILD);
	require(isotop_collector_set_demand(collector, 0) == -ECHILD);
	require(isotop_collector_fd(collector) == -ECHILD);
	require(isotop_collector_free(collector) == 0);
}

static void forked_child_is_refused_and_disturbs_nothing(void **state)
{
	struct isotop_collector *collector = COLLECTOR("demand=oom");

	assert_ok(isotop_collector_refresh(collector, PATIENCE_MS));
	child_run(use_inherited_collector, collector);
	assert_true(is_readable(isotop_collector_fd(collector), 0));
	assert_string_equal(status_of(refreshed(collector), "oom")->state, "active");
}

static void runs_of_rows_and_cells_match_single_ones(void **state)
{
	struct isotop_snapshot *snapshot = refreshed(COLLECTOR("demand=oom"));
	const struct isotop_table *table =
		isotop_schema_find_table(isotop_snapshot_schema(snapshot), "processes");
	const struct isotop_column *score = isotop_table_find_column(table, "oom_score");
	union isotop_value values[4];
	const void *rows[4];
	uint8_t states[4];

	assert_int_equal(isotop_snapshot_rows(snapshot, score->holder, 0, 4, rows), 2);
	assert_ptr_equal(rows[1], isotop_snapshot_oom(snapshot, 1));
	assert_int_equal(isotop_snapshot_column(snapshot, score, 1, 4, values, states), 1);
	assert_int_equal(values[0].integer, isotop_snapshot_oom(snapshot, 1)->oom_score);
	assert_state(states[0], "known");
	assert_int_equal(isotop_snapshot_column(snapshot, score, 7, 4, values, states), 0);
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(descriptor_tells_of_a_finished_cycle),
		TEST(cycles_follow_each_other_unasked),
		TEST(snapshot_outlives_its_collector_and_options),
		TEST(first_sample_is_not_complete),
		TEST(threads_block_every_signal),
		TEST(forked_child_is_refused_and_disturbs_nothing),
		TEST(runs_of_rows_and_cells_match_single_ones),
	};

	sandbox_enter(arguments);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
