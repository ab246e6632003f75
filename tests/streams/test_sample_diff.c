/* Inside the sandbox's pid namespace and without BPF, comparing samples is all there is. */
#include <sys/prctl.h>
#include <sys/wait.h>

#include "model/registry.h"
#include "os/clock.h"
#include "support/story.h"

#define EVENTS(...) \
	COLLECTOR("without=all", "demand=life_events", "frame_path=cpuclock", __VA_ARGS__)

static struct story *begin(void)
{
	return story_begin(EVENTS("max_idle_age_ms=0"));
}

static void the_fallback_is_named(void **state)
{
	struct isotop_snapshot *snapshot = settled(EVENTS("period_ms=2000"));

	assert_true(has_name(isotop_snapshot_sources(snapshot), "life_events"));
	assert_true(has_name(isotop_snapshot_sources(snapshot), "sample_diff"));
	assert_false(has_name(isotop_snapshot_sources(snapshot), "proc_connector"));
	assert_false(has_name(isotop_snapshot_sources(snapshot), "taskstats"));
	assert_true(has_name(isotop_snapshot_missing(snapshot), "fork_events"));
	assert_true(has_name(isotop_snapshot_missing(snapshot), "exit_records"));
	assert_string_equal(status_of(snapshot, "life_events")->state, "partial");
	assert_contains(status_of(snapshot, "life_events")->reason, "namespaces");
	assert_int_equal(isotop_snapshot_life_event_count(snapshot), 0);
	assert_int_equal(isotop_snapshot_life_events_loss(snapshot)->life_events_dropped, 0);
	wait_until(count_threads("isotop-events") == 0);
}

static void the_next_sample_has_the_fork_and_the_exit(void **state)
{
	struct child *old = child_start(NULL, NULL);
	struct story *story = begin();
	struct child *young = child_start(NULL, NULL);

	child_stop(old);
	assert_int_equal(story_read(story)->count, 2);
	assert_string_equal(story_of(story, old->pid), "exit");
	assert_string_equal(story_of(story, young->pid), "fork");

	const struct isotop_life_event *fork = story_await(story, young->pid, "fork");
	const struct isotop_life_event *exit = story_await(story, old->pid, "exit");
	const struct isotop_process *process = process_of(story->last, young->pid);

	assert_int_equal(fork->start_ticks, process->start_ticks);
	assert_string_equal(fork->name, process->name);
	assert_between(fork->time_unix - process->started_unix, -1.1, 1.1);
	assert_string_equal(exit->mechanism, "sample_diff");
	assert_state(exit->exit_code_state, "unreadable");
	assert_true(isnan(exit->cpu_seconds));
}

static void rename_and_exec(struct child *self)
{
	child_pause(self);
	require(prctl(PR_SET_NAME, "renamed") == 0);
	child_pause(self);
	execl("/bin/sh", "sh", "-c",
	      "trap 'exec sleep 999' USR1; printf ready >/proc/$$/comm; while :; do sleep 0.05; done",
	      NULL);
}

static void await_name(struct story *story, const struct child *child, const char *name)
{
	wait_until(strcmp(process_of(story_read(story)->last, child->pid)->name, name) == 0);
}

static void an_exec_is_told_from_a_change_of_name(void **state)
{
	struct story *story = begin();
	struct child *child = child_start(rename_and_exec, NULL);

	story_read(story);
	child_step(child);
	await_name(story, child, "renamed");
	assert_string_equal(story_of(story, child->pid), "fork");
	child_resume(child);
	await_name(story, child, "ready");
	assert_string_equal(story_of(story, child->pid), "fork exec");
	kill(child->pid, SIGUSR1);
	await_name(story, child, "sleep");
	child_stop(child);
	assert_string_equal(story_of(story_read(story), child->pid), "fork exec exec exit");
	assert_string_equal(story_await(story, child->pid, "exec")->name, "sleep");
}

static struct child *make_zombie(struct child *child)
{
	siginfo_t info;

	kill(child->pid, SIGKILL);
	require(waitid(P_PID, (id_t)child->pid, &info, WEXITED | WNOWAIT) == 0);
	return child;
}

static void a_zombie_exits_when_it_dies_and_not_when_it_is_reaped(void **state)
{
	struct child *before = make_zombie(child_start(NULL, NULL));
	struct child *during = child_start(NULL, NULL);
	struct story *story = begin();
	struct child *unseen = make_zombie(child_start(NULL, NULL));

	make_zombie(during);
	assert_int_equal(story_read(story)->count, 3);
	story_read(story);
	child_stop(before);
	child_stop(during);
	child_stop(unseen);
	story_read(story);
	assert_string_equal(story_of(story, before->pid), "");
	assert_string_equal(story_of(story, during->pid), "exit");
	assert_string_equal(story_of(story, unseen->pid), "fork exit");
}

static void a_reused_pid_is_an_exit_and_a_fork(void **state)
{
	struct child *first = child_start_as(500, NULL, NULL);
	struct story *story = begin();

	child_stop(first);
	clock_finish_tick_of(isotop_now_ns());
	child_start_as(500, NULL, NULL);
	assert_string_equal(story_of(story_read(story), 500), "exit fork");
	assert_true(story->events[0]->start_ticks < story->events[1]->start_ticks);
}

static void an_old_process_that_enters_the_scope_has_no_fork(void **state)
{
	struct child *old = child_start(NULL, NULL);

	clock_sleep_until(isotop_now_ns() + 150 * NS_PER_MS);
	scratch_write("jobs/cgroup.procs", "%s", "");

	struct story *story =
		story_begin(EVENTS(test_format("scope.cgroup=%s", scratch_path("jobs"))));
	struct child *young = child_start(NULL, NULL);

	scratch_write("jobs/cgroup.procs", "%d\n%d\n", old->pid, young->pid);
	story_read(story);
	child_stop(old);
	assert_string_equal(story_of(story_read(story), old->pid), "exit");
	assert_string_equal(story_of(story, young->pid), "fork");
}

static void a_refresh_loses_nothing(void **state)
{
	struct story *story = begin();
	struct child *child = child_start(NULL, NULL);

	assert_ok(isotop_collector_refresh(story->collector, PATIENCE_MS));
	child_stop(child);
	assert_ok(isotop_collector_refresh(story->collector, PATIENCE_MS));
	assert_string_equal(story_of(story_read(story), child->pid), "fork exit");
	assert_int_equal(story_read(story)->count, 2);
}

static int scan_error;

static int scan_and_fail(struct isotop_scan *scan, void *state)
{
	return scan_error;
}

static void a_failed_sample_loses_nothing(void **state)
{
	static const struct isotop_table no_tables[] = { { 0 } };
	struct isotop_options *options =
		OPTIONS("without=all", "demand=life_events", "frame_path=cpuclock");
	struct isotop_source spoiler = { .name = "spoiler",
					 .description = "Fails the sample after the streams ran",
					 .bit = ISOTOP_SOURCE_HOST(0),
					 .tables = no_tables,
					 .scan = scan_and_fail };
	struct isotop_snapshot *snapshot;

	assert_ok(isotop_options_add_source(options, &spoiler));
	/* Flags that no host can give: they make it as vital as the table `system`. */
	((struct isotop_source *)isotop_schema_find_source(isotop_options_schema(options),
							   "spoiler"))
		->flags = SOURCE_INLINE | SOURCE_INTERNAL | ISOTOP_ON_BY_DEFAULT;

	struct story *story = story_begin(collector_from(options));
	struct child *child = child_start(NULL, NULL);

	scan_error = -ENOMEM;
	assert_int_equal(isotop_collector_sample(story->collector, &snapshot), -ENOMEM);
	scan_error = 0;
	child_stop(child);
	assert_string_equal(story_of(story_read(story), child->pid), "fork exit");
	assert_int_equal(story_read(story)->count, 2);
}

static void a_full_queue_keeps_the_newest_and_says_so_once(void **state)
{
	struct story *story = story_begin(EVENTS("life_events.queue=2"));
	struct child *last = NULL;

	for (int i = 0; i < 5; i++)
		last = child_start(NULL, NULL);
	assert_int_equal(story_read(story)->count, 2);
	assert_int_equal(story->events[1]->pid, last->pid);
	assert_contains(status_of(story->last, "life_events")->reason, "3 events");
	story_read(story);
	assert_null(strstr(status_of(story->last, "life_events")->reason, "lost"));
	assert_int_equal(isotop_snapshot_life_events_loss(story->last)->life_events_dropped, 3);
}

static void another_proc_root_is_not_mixed_with_the_kernels_pids(void **state)
{
	scratch_write("uptime", "1.00 1.00\n");

	struct story *story = story_begin(EVENTS(test_format("proc_root=%s", scratch_path("."))));

	story->family[0] = 7;
	assert_contains(status_of(story->last, "life_events")->reason, "proc root");
	scratch_write("7/stat", "7 (a) S 1 0 0 0 0 0 0 0 0 0 0 0 0 0 20 0 1 0 70 0 0\n");
	assert_int_equal(story_await(story, 7, "fork")->start_ticks, 70);
	require(unlink(scratch_path("7/stat")) == 0);
	assert_string_equal(story_await(story, 7, "exit")->name, "a");
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(the_fallback_is_named),
		TEST(the_next_sample_has_the_fork_and_the_exit),
		TEST(an_exec_is_told_from_a_change_of_name),
		TEST(a_zombie_exits_when_it_dies_and_not_when_it_is_reaped),
		TEST(a_reused_pid_is_an_exit_and_a_fork),
		TEST(an_old_process_that_enters_the_scope_has_no_fork),
		TEST(a_refresh_loses_nothing),
		TEST(a_failed_sample_loses_nothing),
		TEST(a_full_queue_keeps_the_newest_and_says_so_once),
		TEST(another_proc_root_is_not_mixed_with_the_kernels_pids),
	};

	sandbox_enter(arguments);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
