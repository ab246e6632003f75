/* Orders of samples and notices that a real machine shows only under heavy load. */
#include "os/clock.h"
#include "streams/tracker.h"
#include "support/story.h"

static void keep_data(void *data)
{
}

static void let_a_census_overtake_a_fork(bool ends_meanwhile)
{
	static const struct stream_kind kind = { .free_data = keep_data };
	struct procfs procfs = { .fd = open("/proc", O_RDONLY | O_CLOEXEC),
				 .tick_ns = clock_tick_ns(),
				 .real = true,
				 .own_namespace = true };
	struct tracker tracker;

	assert_ok(tracker_init(&tracker, &procfs));
	close(procfs.fd);
	tracker.stream = stream_new(&kind, 16, NULL);
	tracker_compare(&tracker, &(struct census){ .time_ns = isotop_now_ns() });
	tracker_listen(&tracker);

	struct child *child = child_start(NULL, NULL);
	const struct notice fork = { NOTICE_FORK, isotop_now_ns(), child->pid, child->pid,
				     getpid() };
	struct isotop_snapshot *snapshot =
		sample(COLLECTOR("without=all", test_format("scope.pids=%d", child->pid)));
	CLEANUP(free_pointer) struct census *census = census_take(snapshot, 0);

	tracker_compare(&tracker, census);
	assert_non_null(map_find(&tracker.lives, &fork.pid));
	if (ends_meanwhile)
		child_stop(child);
	tracker_notice(&tracker, &fork, NULL);

	const struct life *life = map_find(&tracker.lives, &fork.pid);

	/* A second life for the same process would have an estimated start. */
	assert_false(life->estimated);
	assert_true(life->seen_forking);
	assert_int_equal(life->threads, 1);
	stream_close(tracker.stream);
	tracker_free(&tracker);
}

static void a_late_notice_of_a_fork_makes_the_life_whole(void **state)
{
	let_a_census_overtake_a_fork(false);
}

static void a_late_notice_of_a_fork_begins_no_second_life(void **state)
{
	let_a_census_overtake_a_fork(true);
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(a_late_notice_of_a_fork_makes_the_life_whole),
		TEST(a_late_notice_of_a_fork_begins_no_second_life),
	};

	sandbox_enter(arguments);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
