#include <pthread.h>
#include <sys/stat.h>

#include "support/opens.h"
#include "support/written_proc.h"

static const struct isotop_thread_list *list_of(const struct isotop_snapshot *snapshot, pid_t pid)
{
	return isotop_snapshot_thread_list(snapshot, index_of(snapshot, pid));
}

static const struct isotop_thread *find_thread(const struct isotop_snapshot *snapshot, pid_t pid,
					       const char *name)
{
	const struct isotop_thread *thread;

	for (size_t i = 0; (thread = isotop_snapshot_thread(snapshot, i)); i++) {
		if (thread->pid == pid && strcmp(thread->name, name) == 0)
			break;
	}
	return thread;
}

static const struct isotop_thread *thread_of(const struct isotop_snapshot *snapshot, pid_t pid,
					     const char *name)
{
	const struct isotop_thread *thread = find_thread(snapshot, pid, name);

	require(thread);
	return thread;
}

static void *sleep_for_ever(void *unused)
{
	for (;;)
		pause();
	return NULL;
}

static void *spin_once(void *argument)
{
	struct child *self = argument;

	self->values[0] = gettid();
	require(pthread_setname_np(pthread_self(), "spin) R (er") == 0);
	child_pause(self);
	child_spin(0.3);
	child_pause(self);
	return NULL;
}

static void start_sleeper(struct child *self)
{
	pthread_t thread;

	require(pthread_create(&thread, NULL, sleep_for_ever, NULL) == 0);
	require(pthread_setname_np(thread, "sleeper") == 0);
}

static void start_sleeper_and_spinner(struct child *self)
{
	pthread_t thread;

	start_sleeper(self);
	require(pthread_create(&thread, NULL, spin_once, self) == 0);
	require(pthread_join(thread, NULL) == 0);
}

static void named_threads_are_listed_and_the_spinner_is_busy(void **state)
{
	struct child *child = child_start(start_sleeper_and_spinner, NULL);
	struct isotop_collector *collector = COLLECTOR("demand=threads");

	child_await_sleep(child);

	const struct isotop_thread *before =
		thread_of(settled(collector), child->pid, "spin) R (er");

	child_step(child);

	struct isotop_snapshot *snapshot = refreshed(collector);
	const struct isotop_thread *after = thread_of(snapshot, child->pid, "spin) R (er");
	double used = after->cpu_seconds - before->cpu_seconds;
	double seconds = seconds_from_ns(after->reading.time_ns - before->reading.time_ns);

	assert_int_equal(list_of(snapshot, child->pid)->threads_listed,
			 process_of(snapshot, child->pid)->thread_count);
	assert_int_equal(after->tid, child->values[0]);
	assert_between(used, 0.27, 0.34);
	/* Its baseline can be up to 50 ms older than the reading before. */
	assert_between(100 * used / after->cpu_percent, seconds - 0.001, seconds + 0.051);
	assert_string_equal(thread_of(snapshot, child->pid, "sleeper")->state, "S");
	assert_true(thread_of(snapshot, child->pid, "sleeper")->cpu_percent == 0);
	assert_between(after->last_cpu, 0, (double)sysconf(_SC_NPROCESSORS_CONF));
	wait_until(thread_of(refreshed(collector), child->pid, "spin) R (er")->cpu_percent == 0);
	child_step(child);
	wait_until(!find_thread(refreshed(collector), child->pid, "spin) R (er"));
}

/* Under TSan a child that is only forked has a thread that keeps waking. */
static void become_sleep(struct child *self)
{
	child_pause(self);
	require(execlp("sleep", "sleep", "3600", NULL) == 0);
}

static void sleeping_process_is_not_read_again(void **state)
{
	struct child *child = child_start(become_sleep, NULL);
	struct isotop_collector *collector = COLLECTOR("without=all", "demand=threads",
						       test_format("scope.pids=%d", child->pid));

	child_resume(child);
	wait_until(find_thread(refreshed(collector), child->pid, "sleep"));
	child_await_sleep(child);

	int64_t first_ns = list_of(settled(collector), child->pid)->reading.time_ns;

	opens_watch("task");

	struct isotop_snapshot *snapshot = refreshed(collector);

	assert_int_equal(opens_seen(), 0);
	assert_int_equal(isotop_snapshot_thread(snapshot, 0)->tid, child->pid);
	assert_true(list_of(snapshot, child->pid)->reading.time_ns > first_ns);
}

static void reused_pid_inherits_no_thread(void **state)
{
	struct child *old = child_start_as(20000, start_sleeper, NULL);
	struct isotop_collector *collector = COLLECTOR("demand=threads");

	assert_non_null(find_thread(refreshed(collector), 20000, "sleeper"));
	child_stop(old);
	child_start_as(20000, NULL, NULL);
	assert_null(find_thread(sample(collector), 20000, "sleeper"));
	assert_null(find_thread(refreshed(collector), 20000, "sleeper"));
}

static void write_thread(int pid, int tid, const char *name, int cpu_ticks, int start_ticks)
{
	scratch_write(test_format("%d/task/%d/stat", pid, tid),
		      "%d (%s) S 0 0 0 0 0 0 0 0 0 0 %d 0 0 0 20 0 1 0 %d 0 0\n", tid, name,
		      cpu_ticks, start_ticks);
}

static void write_threads(int processes, int each, const char *name)
{
	for (int pid = 100; pid <= 100 * processes; pid += 100) {
		written_process(pid, 1);
		for (int tid = pid; tid < pid + each; tid++)
			write_thread(pid, tid, name, 0, 5);
	}
}

static size_t count_named(const struct isotop_snapshot *snapshot, const char *name)
{
	size_t count = 0;

	for (size_t i = 0; i < isotop_snapshot_thread_count(snapshot); i++)
		count += strcmp(isotop_snapshot_thread(snapshot, i)->name, name) == 0;
	return count;
}

static void budget_cuts_resumes_and_starves_none(void **state)
{
	write_threads(4, 5, "old");

	struct isotop_collector *collector =
		WRITTEN_COLLECTOR("demand=threads", "threads.budget=3");
	struct isotop_snapshot *snapshot = settled(collector);

	assert_int_equal(count_named(snapshot, "old"), 20);
	for (size_t i = 0; i < 20; i++)
		assert_state(isotop_snapshot_thread(snapshot, i)->cpu_rate_state, "known");
	write_threads(4, 5, "new");
	snapshot = refreshed(collector);
	assert_int_equal(count_named(snapshot, "new"), 3);
	assert_int_equal(count_named(snapshot, "old"), 17);
	assert_contains(status_of(snapshot, "threads")->reason, "threads.budget ran out");
	wait_until(count_named(refreshed(collector), "new") == 20);
}

static void large_process_is_read_in_turns(void **state)
{
	write_threads(1, 50, "thread");

	struct isotop_collector *collector =
		WRITTEN_COLLECTOR("demand=threads", "threads.per_process=8");
	struct isotop_snapshot *snapshot = refreshed(collector);

	/* The first sample may have started a cycle of its own. */
	assert_between(list_of(snapshot, 100)->threads_listed, 8, 16);
	assert_true(list_of(snapshot, 100)->reading.partial);
	assert_contains(status_of(snapshot, "threads")->reason, "threads.per_process ran out");
	snapshot = settled(collector);
	for (int i = 0; i < 50; i++)
		assert_int_equal(isotop_snapshot_thread(snapshot, (size_t)i)->tid, 100 + i);
}

static void reused_tid_has_no_rate_and_holds_nothing_up(void **state)
{
	write_threads(1, 2, "old");

	struct isotop_collector *collector = WRITTEN_COLLECTOR("demand=threads");

	settled(collector);
	write_thread(100, 101, "new", 900, 6);
	scratch_write("100/task/102/stat", "nonsense");

	struct isotop_snapshot *snapshot = refreshed(collector);

	assert_state(thread_of(snapshot, 100, "new")->cpu_rate_state, "pending");
	assert_int_equal(isotop_snapshot_thread_count(snapshot), 2);
	assert_true(isotop_snapshot_is_complete(snapshot));
}

/* As `stat` is while its process is stuck inside exec. */
static void stuck_thread_costs_only_its_process(void **state)
{
	write_threads(2, 1, "thread");

	const char *stuck = scratch_path("100/task/100/stat");

	assert_ok(unlink(stuck));
	assert_ok(mkfifo(stuck, 0644));

	struct isotop_snapshot *snapshot =
		settled(WRITTEN_COLLECTOR("demand=threads", "deadline_ms=300"));

	assert_ok(close(open(stuck, O_WRONLY)));
	assert_state(list_of(snapshot, 100)->reading.state, "unreadable");
	assert_int_equal(count_named(snapshot, "thread"), 1);
	assert_contains(status_of(snapshot, "threads")->reason, "pid 100 is skipped");
}

/* They are not in state D, so each takes a worker, until none is free and no scan can end. */
static void what_was_read_before_a_scan_stuck_is_published(void **state)
{
	write_threads(9, 1, "thread");
	for (int pid = 200; pid <= 900; pid += 100) {
		assert_ok(unlink(scratch_path("%d/task/%d/stat", pid, pid)));
		assert_ok(mkfifo(scratch_path("%d/task/%d/stat", pid, pid), 0644));
	}

	struct isotop_collector *collector = WRITTEN_COLLECTOR("demand=threads", "deadline_ms=200");
	struct isotop_snapshot *snapshot;

	wait_until(strstr(status_of(snapshot = refreshed(collector), "threads")->reason,
			  "no worker is free"));
	for (int pid = 200; pid <= 900; pid += 100)
		close(open(scratch_path("%d/task/%d/stat", pid, pid), O_WRONLY | O_NONBLOCK));
	assert_non_null(find_thread(snapshot, 100, "thread"));
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(named_threads_are_listed_and_the_spinner_is_busy),
		TEST(sleeping_process_is_not_read_again),
		TEST(reused_pid_inherits_no_thread),
		TEST(budget_cuts_resumes_and_starves_none),
		TEST(large_process_is_read_in_turns),
		TEST(reused_tid_has_no_rate_and_holds_nothing_up),
		TEST(stuck_thread_costs_only_its_process),
		TEST(what_was_read_before_a_scan_stuck_is_published),
	};

	sandbox_enter(arguments);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
