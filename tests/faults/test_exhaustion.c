/* Out of memory or descriptors: an error or an unknown value, no leak, and then recovery. */
#include <sys/resource.h>

#include "faults/allocator.h"
#include "faults/marked.h"

#define FIRST_PID 1000

static struct child *marked;

/* All that the marked child has must be there, and right. */
static void assert_recovers(struct isotop_collector *collector)
{
	struct sightings seen = { 0 };
	struct isotop_snapshot *snapshot;

	assert_ok(isotop_collector_refresh(collector, PATIENCE_MS));
	assert_ok(isotop_collector_sample(collector, &snapshot));
	check_marks(snapshot, FIRST_PID, &seen);
	assert_int_equal(seen.commands, 1);
	assert_int_equal(seen.sockets, 1);
	assert_int_equal(seen.files, 1);
	assert_state(isotop_snapshot_command(snapshot, index_of(snapshot, marked->pid))->user_state,
		     "known");
	assert_state(process_of(snapshot, marked->pid)->io_state, "known");
	assert_false(isotop_snapshot_sampler(snapshot)->stalled);
	isotop_snapshot_unref(snapshot);
}

/* Whatever is short, a process is never left out and never said to have no socket or file. */
static void assert_nothing_false(const struct isotop_snapshot *snapshot)
{
	size_t index = index_of(snapshot, marked->pid);

	assert_int_not_equal(isotop_snapshot_process_sockets(snapshot, index)->socket_count, 0);
	assert_int_not_equal(isotop_snapshot_open_files(snapshot, index)->open_files, 0);
	assert_int_not_equal(isotop_snapshot_command(snapshot, index)->command_state,
			     ISOTOP_STATE_NONE);
	check_marks(snapshot, FIRST_PID, &(struct sightings){ 0 });
}

static bool went_well(int error)
{
	assert_true(error == 0 || error == -ENOMEM || error == -EMFILE || error == -EAGAIN);
	return error == 0;
}

static void work_under_strain(struct isotop_collector *collector)
{
	struct isotop_snapshot *snapshot;

	went_well(isotop_collector_refresh(collector, PATIENCE_MS));
	if (went_well(isotop_collector_sample(collector, &snapshot))) {
		assert_nothing_false(snapshot);
		isotop_snapshot_unref(snapshot);
	}
}

/* Once for each allocation that `steps` makes. It must turn the failure off before it checks
 * recovery. */
static void fail_each_allocation(void (*steps)(void), int64_t at_least)
{
	int64_t count = 0;

	do {
		int64_t live_bytes = allocator_live_bytes();

		allocator_fail_after(count++);
		steps();
		allocator_fail_after(-1);
		wait_until(allocator_live_bytes() == live_bytes);
	} while (allocator_has_failed());
	assert_true(count > at_least);
}

static struct isotop_options *shared_options;

static void live_one_life(void)
{
	struct isotop_collector *collector;

	if (!went_well(isotop_collector_new(shared_options, &collector)))
		return;
	work_under_strain(collector);
	allocator_fail_after(-1);
	assert_recovers(collector);
	assert_ok(isotop_collector_free(collector));
}

static void each_allocation_of_a_collector_can_fail(void **state)
{
	marked = child_start_as(FIRST_PID, mark_child, NULL);
	shared_options = OPTIONS("demand=all", "frame_path=cpuclock",
				 test_format("scope.tree=%d", marked->pid));
	fail_each_allocation(live_one_life, 300);
}

/* With no scope this takes the BPF path where it can, whose programs are slow to load anew. */
static void each_allocation_of_a_running_collector_can_fail(void **state)
{
	const struct isotop_options *options = OPTIONS(NULL);
	struct isotop_collector *collector;
	int64_t count = 0;

	marked = child_start_as(FIRST_PID, mark_child, NULL);

	int64_t live_bytes = allocator_live_bytes();

	assert_ok(isotop_collector_new(options, &collector));
	do {
		assert_recovers(collector);
		/* So that it is read under strain, and what was read may then be kept. */
		assert_ok(kill(marked->pid, SIGCONT));
		child_freeze(marked);
		allocator_fail_after(count++);
		work_under_strain(collector);
		allocator_fail_after(-1);
	} while (allocator_has_failed());
	assert_true(count > 50);
	assert_ok(isotop_collector_free(collector));
	wait_until(allocator_live_bytes() == live_bytes);
}

static void make_demo(void)
{
	struct isotop_snapshot *demo = NULL;

	went_well(isotop_demo_snapshot(0, &demo));
	isotop_snapshot_unref(demo);
}

static struct isotop_snapshot *written;

static void set_up_and_write(void)
{
	struct isotop_options *options = NULL;
	struct isotop_query *query = NULL;
	struct isotop_selection *selection = NULL;
	char *texts[4] = { 0 };

	if (went_well(isotop_options_new(&options)) &&
	    went_well(isotop_options_set(options, "demand", "oom")) &&
	    went_well(isotop_query_new(isotop_options_schema(options), &query)) &&
	    went_well(isotop_query_set(query, "group_by", "user"))) {
		went_well(isotop_snapshot_to_json(written, query, &texts[0]));
		went_well(isotop_snapshot_to_prometheus(written, query, &texts[1]));
		went_well(isotop_schema_to_json_schema(isotop_options_schema(options), &texts[2]));
		if (went_well(isotop_snapshot_select(written, query, "processes", &selection)))
			went_well(isotop_selection_to_csv(selection, 0, &texts[3]));
	}
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		isotop_text_free(texts[i]);
	isotop_selection_free(selection);
	isotop_query_free(query);
	isotop_options_free(options);
}

static void each_allocation_of_options_and_outputs_can_fail(void **state)
{
	struct isotop_collector *collector = COLLECTOR("demand=all");

	written = settled(collector);
	collector_close(collector);
	/* A thread that is still on its way out would free memory in the middle of the count. */
	wait_until(count_threads("isotop-") == 0);
	/* These rows are made at their first reading, and then stay with the snapshot. */
	for (size_t i = 0; i < isotop_snapshot_argument_count(written); i++)
		assert_state(isotop_snapshot_argument(written, i)->reading.state, "known");
	fail_each_allocation(set_up_and_write, 50);
	fail_each_allocation(make_demo, 50);
}

static void descriptors_can_run_out_at_any_point(void **state)
{
	size_t open_before = count_entries("/proc/self/fd");
	struct rlimit before;

	marked = child_start_as(FIRST_PID, mark_child, NULL);
	assert_ok(getrlimit(RLIMIT_NOFILE, &before));
	for (rlim_t spare = 0; spare < 24; spare++) {
		const struct isotop_options *options = OPTIONS("demand=all");
		struct isotop_collector *collector;

		assert_ok(setrlimit(RLIMIT_NOFILE,
				    &(struct rlimit){ open_before - 1 + spare, before.rlim_max }));

		bool made = went_well(isotop_collector_new(options, &collector));

		if (made)
			work_under_strain(collector);
		assert_ok(setrlimit(RLIMIT_NOFILE, &before));
		if (made) {
			assert_recovers(collector);
			assert_ok(isotop_collector_free(collector));
		}
		wait_until(count_entries("/proc/self/fd") == open_before);
	}
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(each_allocation_of_a_collector_can_fail),
		TEST(each_allocation_of_a_running_collector_can_fail),
		TEST(each_allocation_of_options_and_outputs_can_fail),
		TEST(descriptors_can_run_out_at_any_point),
	};

	sandbox_enter(arguments);
	marks_init(arguments);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
