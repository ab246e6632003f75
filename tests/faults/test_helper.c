/* The second thread that shares a first scan of many processes. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "os/clock.h"
#include "support/holding.h"

#define CROWD 300
#define FDS_EACH 3
#define DRAWN_AHEAD 128 /* The most of a budget that the two threads hold unspent. */
#define MORE_FDS 1000	/* For a child that is stepped on. */

static struct child *crowd[CROWD];
static atomic_bool holds_helper;
static atomic_bool holds_lead; /* In its first read. */
static atomic_bool awaits_second_helper;
static atomic_int calls_of_helper;
static atomic_int helpers; /* That have made a call. */

/* The scan's own thread waits for so many helpers, so that each always gets a part. */
static void meet(int helpers_awaited)
{
	static _Thread_local bool is_counted;
	char name[16];

	pthread_getname_np(pthread_self(), name, sizeof(name));

	bool is_helper = strcmp(name, "isotop-helper") == 0;
	bool is_lead = strcmp(name, "isotop-scan") == 0;

	calls_of_helper += is_helper;
	helpers += is_helper && !is_counted;
	is_counted = true;
	while (is_helper ? holds_helper : is_lead && helpers < helpers_awaited)
		usleep(1000);
}

/* These two take the place of libc's. The walk reads links, and `open_files` a limit. */
ssize_t readlinkat(int fd, const char *restrict path, char *restrict buf, size_t len)
{
	static atomic_bool has_held;
	char name[16];

	meet(1);
	pthread_getname_np(pthread_self(), name, sizeof(name));
	if (holds_lead && strcmp(name, "isotop-scan") == 0 && !atomic_exchange(&has_held, true)) {
		while (holds_lead)
			usleep(1000);
	}
	return syscall(SYS_readlinkat, fd, path, buf, len);
}

int prlimit(pid_t pid, enum __rlimit_resource resource, const struct rlimit *new_limit,
	    struct rlimit *old_limit)
{
	meet(awaits_second_helper ? 2 : 0);
	return (int)syscall(SYS_prlimit64, pid, resource, new_limit, old_limit);
}

static void hold_own_file_and_pipe(struct child *self)
{
	int ends[2];

	close_everything();
	open_as(0, scratch_path("%d", getpid()), O_RDWR);
	require(pipe(ends) == 0);
	child_pause(self);
	for (int i = 0; i < MORE_FDS; i++)
		require(dup(0) >= 0);
}

/* Returns the setting of a scope that has just them. */
static const char *start_crowd(void)
{
	const char *pids = "scope.pids=";
	cpu_set_t cpus;

	assert_ok(sched_getaffinity(0, sizeof(cpus), &cpus));
	if (CPU_COUNT(&cpus) < 2) {
		print_message("a helper takes a second CPU\n");
		skip();
	}
	/* This makes the folder that the children share. */
	scratch_path(".");
	for (size_t i = 0; i < CROWD; i++) {
		crowd[i] = child_start(hold_own_file_and_pipe, NULL);
		pids = test_format("%s %d", pids, crowd[i]->pid);
	}
	clock_finish_tick_of(isotop_now_ns());
	calls_of_helper = helpers = 0;
	holds_helper = holds_lead = awaits_second_helper = false;
	return pids;
}

#define WALKING(...) \
	COLLECTOR("frame_path=cpuclock", "without=all", "demand=open_files,pipes", __VA_ARGS__)

static struct isotop_snapshot *after_first_cycle(struct isotop_collector *collector)
{
	sample(collector);
	await_cycle(collector);
	return sample(collector);
}

static const struct isotop_open_files *list_of(const struct isotop_snapshot *snapshot, size_t i)
{
	return isotop_snapshot_open_files(snapshot, index_of(snapshot, crowd[i]->pid));
}

static void assert_first_have_own_rows(const struct isotop_snapshot *snapshot, size_t count)
{
	assert_int_equal(isotop_snapshot_file_count(snapshot), count);
	assert_int_equal(isotop_snapshot_pipe_count(snapshot), count);
	for (size_t i = 0; i < count; i++) {
		const struct isotop_file *file = isotop_snapshot_file(snapshot, i);
		const struct isotop_pipe *pipe = isotop_snapshot_pipe(snapshot, i);

		assert_int_equal(list_of(snapshot, i)->fd_count, FDS_EACH);
		assert_int_equal(file->pid, crowd[i]->pid);
		assert_string_equal(file->path, scratch_path("%d", file->pid));
		assert_int_equal(pipe->pid, crowd[i]->pid);
		assert_int_equal(pipe->peer_pid, crowd[i]->pid);
	}
}

static void each_process_gets_its_own_rows(void **state)
{
	struct isotop_collector *collector = WALKING(start_crowd());

	awaits_second_helper = true;
	assert_first_have_own_rows(after_first_cycle(collector), CROWD);
	assert_int_equal(helpers, 2);
	wait_until(count_threads("isotop-helper") == 0);
}

static void two_threads_keep_to_one_budget(void **state)
{
	struct isotop_collector *collector = WALKING(start_crowd(), "descriptors.budget=500");
	struct isotop_snapshot *snapshot = after_first_cycle(collector);
	size_t listed = 0;
	size_t unread = 0;

	for (size_t i = 0; i < CROWD; i++) {
		const struct isotop_open_files *list = list_of(snapshot, i);

		unread += list->reading.state == ISOTOP_STATE_PENDING;
		listed += list->reading.state == ISOTOP_STATE_KNOWN ? list->fd_count : 0;
	}
	assert_between(listed, 500 - DRAWN_AHEAD, 500);
	assert_state(list_of(snapshot, CROWD - 1)->reading.state, "known");
	assert_contains(status_of(snapshot, "open_files")->reason,
			test_format("descriptors.budget ran out with %zu processes", unread));
	assert_first_have_own_rows(settled(collector), CROWD);
}

static void large_process_can_use_most_of_the_budget(void **state)
{
	const char *scope = start_crowd();

	child_step(crowd[CROWD - 1]);

	struct isotop_snapshot *snapshot = after_first_cycle(
		WALKING(scope, test_format("descriptors.budget=%d",
					   CROWD * FDS_EACH + MORE_FDS + DRAWN_AHEAD)));

	assert_int_equal(list_of(snapshot, CROWD - 1)->fd_count, FDS_EACH + MORE_FDS);
	assert_string_equal(status_of(snapshot, "open_files")->state, "active");
}

static const char *short_deadline(void)
{
	return getenv("ISOTOP_VM") ? "deadline_ms=30000" : "deadline_ms=5000";
}

static void leads_process_recovers_while_the_helper_is_stuck(void **state)
{
	struct isotop_collector *collector = WALKING(start_crowd(), short_deadline());

	holds_helper = holds_lead = true;
	assert_state(list_of(after_first_cycle(collector), 0)->reading.state, "unreadable");
	holds_lead = false;
	wait_until(list_of(refreshed(collector), 0)->reading.state == ISOTOP_STATE_KNOWN);
	assert_int_equal(count_threads("isotop-helper"), 1);
	holds_helper = false;
	wait_until(count_threads("isotop-helper") == 0 && count_threads("isotop-scan") == 1);
}

static void stuck_helper_costs_only_its_process(void **state)
{
	struct isotop_collector *collector = WALKING(start_crowd(), short_deadline());

	holds_helper = true;

	struct isotop_snapshot *snapshot = after_first_cycle(collector);

	assert_first_have_own_rows(snapshot, CROWD - 1);
	assert_state(list_of(snapshot, CROWD - 1)->reading.state, "unreadable");
	assert_contains(status_of(snapshot, "open_files")->reason,
			test_format("pid %d is skipped", crowd[CROWD - 1]->pid));

	holds_helper = false;
	wait_until(count_threads("isotop-helper") == 0 && count_threads("isotop-scan") == 1);
	wait_until(isotop_snapshot_file_count(snapshot = refreshed(collector)) == CROWD);
	assert_first_have_own_rows(snapshot, CROWD);
}

static void stuck_helper_outlives_its_collector(void **state)
{
	struct isotop_collector *collector = WALKING(start_crowd());

	holds_helper = true;
	sample(collector);
	wait_until(calls_of_helper > 0);
	collector_close(collector);
	assert_int_equal(count_threads("isotop-helper"), 1);
	holds_helper = false;
	wait_until(count_threads("isotop-helper") == 0 && count_threads("isotop-scan") == 0);
	/* The link that it was held in, and that of the namespace. */
	assert_int_equal(calls_of_helper, 2);
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(each_process_gets_its_own_rows),
		TEST(two_threads_keep_to_one_budget),
		TEST(large_process_can_use_most_of_the_budget),
		TEST(leads_process_recovers_while_the_helper_is_stuck),
		TEST(stuck_helper_costs_only_its_process),
		TEST(stuck_helper_outlives_its_collector),
	};

	sandbox_enter(arguments);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
