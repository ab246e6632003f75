/* The second thread that shares a first scan of many processes. */
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/syscall.h>

#include "os/clock.h"
#include "support/holding.h"

#define CROWD 300
#define FDS_EACH 3

static struct child *crowd[CROWD];
static atomic_bool awaits_helper;
static atomic_bool holds_helper;
static atomic_int links_of_helper;

/* Takes the place of libc's. The scan's own thread waits, so that the helper always gets a part. */
ssize_t readlinkat(int fd, const char *restrict path, char *restrict buf, size_t len)
{
	char name[16];

	pthread_getname_np(pthread_self(), name, sizeof(name));

	bool is_helper = strcmp(name, "isotop-helper") == 0;
	bool is_lead = strcmp(name, "isotop-scan") == 0;

	links_of_helper += is_helper;
	while (is_helper ? holds_helper : is_lead && awaits_helper && !links_of_helper)
		usleep(1000);
	return syscall(SYS_readlinkat, fd, path, buf, len);
}

static void hold_own_file_and_pipe(struct child *self)
{
	int ends[2];

	close_everything();
	open_as(0, scratch_path("%d", getpid()), O_RDWR);
	require(pipe(ends) == 0);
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
	links_of_helper = 0;
	holds_helper = false;
	awaits_helper = true;
	return pids;
}

#define WALKING(...) \
	COLLECTOR("frame_path=cpuclock", "without=all", "demand=open_files,pipes", __VA_ARGS__)

static struct isotop_snapshot *after_first_cycle(struct isotop_collector *collector)
{
	sample(collector);
	assert_int_equal(
		poll(&(struct pollfd){ isotop_collector_fd(collector), POLLIN }, 1, PATIENCE_MS),
		1);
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

	assert_first_have_own_rows(after_first_cycle(collector), CROWD);
	assert_true(links_of_helper > 0);
	wait_until(count_threads("isotop-helper") == 0);
}

static void two_threads_keep_to_one_budget(void **state)
{
	struct isotop_collector *collector = WALKING(start_crowd(), "descriptors.budget=100");
	struct isotop_snapshot *snapshot = after_first_cycle(collector);
	size_t listed = 0;
	size_t unread = 0;

	for (size_t i = 0; i < CROWD; i++) {
		const struct isotop_open_files *list = list_of(snapshot, i);

		unread += list->reading.state == ISOTOP_STATE_PENDING;
		listed += list->reading.state == ISOTOP_STATE_KNOWN ? list->fd_count : 0;
	}
	assert_int_equal(listed, 100);
	assert_state(list_of(snapshot, CROWD - 1)->reading.state, "known");
	assert_contains(status_of(snapshot, "open_files")->reason,
			test_format("descriptors.budget ran out with %zu processes", unread));
	assert_first_have_own_rows(settled(collector), CROWD);
}

static void stuck_helper_costs_only_its_process(void **state)
{
	struct isotop_collector *collector = WALKING(
		start_crowd(), getenv("ISOTOP_VM") ? "deadline_ms=30000" : "deadline_ms=5000");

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
	wait_until(links_of_helper > 0);
	collector_close(collector);
	assert_int_equal(count_threads("isotop-helper"), 1);
	holds_helper = false;
	wait_until(count_threads("isotop-helper") == 0 && count_threads("isotop-scan") == 0);
	assert_true(links_of_helper <= FDS_EACH + 1);
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(each_process_gets_its_own_rows),
		TEST(two_threads_keep_to_one_budget),
		TEST(stuck_helper_costs_only_its_process),
		TEST(stuck_helper_outlives_its_collector),
	};

	sandbox_enter(arguments);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
