/* What a monitor can ask of a running collector, and of one query. */
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>

#include "support/frame_paths.h"
#include "support/holding.h"

static void other_options_are_refused_by_name(void **state)
{
	struct isotop_collector *collector = COLLECTOR(frame_path_setting());

	assert_int_equal(isotop_collector_set_option(collector, "Proc-Root", "/proc"), -EPERM);
	assert_contains(isotop_collector_error(collector), "proc_root: can be set only when");
	assert_int_equal(isotop_collector_set_option(collector, "perod_ms", "5"), -ENOENT);
	assert_contains(isotop_collector_error(collector), "did you mean 'period_ms'");
	assert_int_equal(isotop_collector_set_option(collector, "focus", "1,x"), -EINVAL);
	assert_true(isotop_collector_set_option(collector, "scope.cgroup", "/no/such") < 0);
	assert_contains(isotop_collector_error(collector), "scope.cgroup");
	assert_true(has_process(sample(collector), getpid()));
}

static void scope_narrows_and_widens_and_rates_go_on(void **state)
{
	struct child *child = child_start(NULL, NULL);
	struct isotop_collector *collector = COLLECTOR(frame_path_setting());

	settled(collector);
	assert_ok(isotop_collector_set_option(collector, "scope.pids",
					      test_format("%d", child->pid)));

	struct isotop_snapshot *snapshot = sample(collector);

	assert_int_equal(isotop_snapshot_process_count(snapshot), 1);
	assert_state(process_of(snapshot, child->pid)->cpu_rate_state, "known");
	assert_ok(isotop_collector_set_option(collector, "scope.pids", ""));
	assert_true(has_process(sample(collector), getpid()));
}

static void budget_changes_from_the_next_scan(void **state)
{
	struct isotop_collector *collector = ONLY("process_detail", NULL);

	child_start(NULL, NULL);
	assert_string_equal(status_of(refreshed(collector), "process_detail")->state, "active");
	assert_ok(isotop_collector_set_option(collector, "process_detail.budget", "1"));
	assert_contains(status_of(refreshed(collector), "process_detail")->reason,
			"budget ran out");
}

static void grow(struct child *self)
{
	require(mmap(NULL, 64 << 20, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) != MAP_FAILED);
}

static uint8_t pss_state(const struct isotop_snapshot *snapshot, const struct child *child)
{
	return isotop_snapshot_memory_detail(snapshot, index_of(snapshot, child->pid))
		->reading.state;
}

static void focus_picks_for_sources_on_demand_alone(void **state)
{
	struct child *large = child_start(grow, NULL);
	struct child *small[] = { child_start(NULL, NULL), child_start(NULL, NULL) };
	struct isotop_collector *collector = COLLECTOR(
		frame_path_setting(), "demand=memory_detail,threads", "memory_detail.processes=1");

	assert_state(pss_state(refreshed(collector), small[0]), "none");
	assert_ok(isotop_collector_set_option(collector, "focus",
					      test_format("%d,%d", small[0]->pid, small[1]->pid)));
	wait_until(pss_state(sample(collector), small[0]) == ISOTOP_STATE_KNOWN);

	struct isotop_snapshot *snapshot = settled(collector);
	const struct isotop_table *threads =
		isotop_schema_find_table(isotop_snapshot_schema(snapshot), "threads");
	size_t first;

	assert_state(pss_state(snapshot, small[1]), "known");
	assert_state(pss_state(snapshot, large), "none");
	assert_state(
		isotop_snapshot_command(snapshot, index_of(snapshot, large->pid))->command_state,
		"known");
	assert_int_equal(isotop_snapshot_process_rows(snapshot, threads,
						      index_of(snapshot, large->pid), &first),
			 0);
	assert_int_equal(isotop_snapshot_process_rows(snapshot, threads,
						      index_of(snapshot, small[1]->pid), &first),
			 process_of(snapshot, small[1]->pid)->thread_count);
	assert_int_equal(isotop_snapshot_thread(snapshot, first)->tid, small[1]->pid);
}

static void invalidated_sleeper_shows_its_new_nice(void **state)
{
	struct child *child = child_start(NULL, NULL);
	struct isotop_collector *collector =
		COLLECTOR(frame_path_setting(), "without=all", "max_idle_age_ms=86400000");

	child_freeze(child);
	settled(collector);
	assert_ok(setpriority(PRIO_PROCESS, (id_t)child->pid, 19));
	assert_ok(isotop_collector_invalidate(collector, child->pid));
	assert_int_equal(process_of(sample(collector), child->pid)->nice, 19);
	assert_int_equal(isotop_collector_invalidate(collector, 30000), -ESRCH);
}

static void spin_and_open(struct child *self)
{
	close_everything();
	child_pause(self);
	child_spin(0.1);
	child_pause(self);
	open_as(3, "/dev/null", O_RDONLY);
}

static void rejoin_keeps_rates_and_gives_a_reused_pid_nothing(void **state)
{
	struct child *child = child_start(spin_and_open, NULL);
	struct child *doomed = child_start(NULL, NULL);
	struct isotop_collector *collector = ONLY("open_files,oom_kills", NULL);
	struct isotop_snapshot *rejoined;

	settled(collector);
	child_step(child);

	struct isotop_snapshot *earlier = sample(collector);

	child_step(child);
	doomed = replace_child(doomed);
	assert_ok(isotop_collector_refresh(collector, PATIENCE_MS));
	assert_ok(isotop_collector_rejoin(collector, earlier, &rejoined));
	assert_true(process_of(earlier, child->pid)->cpu_percent > 0);
	assert_true(process_of(rejoined, child->pid)->cpu_percent ==
		    process_of(earlier, child->pid)->cpu_percent);
	assert_int_equal(
		isotop_snapshot_open_files(earlier, index_of(earlier, child->pid))->fd_count, 0);
	assert_int_equal(
		isotop_snapshot_open_files(rejoined, index_of(rejoined, child->pid))->fd_count, 1);
	assert_false(has_process(rejoined, doomed->pid));
	assert_ptr_equal(isotop_snapshot_system(rejoined), isotop_snapshot_system(earlier));
	isotop_snapshot_unref(rejoined);
}

static void do_nothing(int signal)
{
}

static void settle_among_signals(struct child *self)
{
	struct isotop_collector *collector = COLLECTOR(frame_path_setting(), "without=all");
	struct isotop_snapshot *snapshot;

	require(sigaction(SIGALRM, &(struct sigaction){ .sa_handler = do_nothing }, NULL) == 0);
	require(setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 20000 }, { 0, 20000 } }, NULL) ==
		0);
	require(isotop_collector_settle(collector, PATIENCE_MS, PATIENCE_MS, &snapshot) == -EINTR);
	require(isotop_collector_set_option(collector, "resume_on_signal", "1") == 0);
	require(isotop_collector_settle(collector, 100, PATIENCE_MS, &snapshot) == 0);
	require(setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL) == 0);
	isotop_snapshot_unref(snapshot);
	sampling_release();
}

static void wait_goes_on_after_a_signal_if_asked_to(void **state)
{
	child_run(settle_among_signals, NULL);
}

/* Takes keys and values in turn, up to a NULL. */
static struct isotop_snapshot *ask(int interval_ms, const char *const *words)
{
	struct isotop_options *options = OPTIONS(frame_path_setting(), "memory_detail.processes=1");
	struct isotop_snapshot *snapshot;
	struct isotop_query *query;

	assert_ok(isotop_query_new(isotop_options_schema(options), &query));
	for (; *words; words += 2)
		assert_ok(isotop_query_set(query, words[0], words[1]));
	assert_ok(isotop_query_snapshot(query, options, interval_ms, PATIENCE_MS, &snapshot));
	isotop_query_free(query);
	assert_true(isotop_snapshot_is_complete(snapshot));
	return snapshot;
}

#define ASK(interval_ms, ...) ask(interval_ms, (const char *const[]){ __VA_ARGS__, NULL })

/* It would outlast the test's time limit if it waited. */
static void question_with_no_rate_waits_no_interval(void **state)
{
	struct isotop_snapshot *snapshot = ASK(86400000, "columns", "pid,user,rss,command");

	assert_contains(isotop_snapshot_command(snapshot, index_of(snapshot, getpid()))->command,
			"test_controls");
	assert_null(isotop_snapshot_find_source_status(snapshot, "sockets"));
	isotop_snapshot_unref(snapshot);
}

static void question_with_a_rate_waits_its_interval(void **state)
{
	static const char *const questions[][5] = { { "columns", "pid", "sort", "cpu" },
						    { "columns", "pid", "top", "1" },
						    { "tables", "threads" },
						    { "brief", "yes" } };

	for (size_t i = 0; i < COUNT_OF(questions); i++) {
		int64_t began_ns = isotop_now_ns();
		struct isotop_snapshot *snapshot = ask(300, questions[i]);

		assert_true(isotop_now_ns() - began_ns >= 300 * NS_PER_MS);
		assert_null(isotop_snapshot_find_source_status(snapshot, "sockets"));
		isotop_snapshot_unref(snapshot);
	}
}

static void question_reads_the_memory_of_those_that_it_picks(void **state)
{
	child_start(grow, NULL);

	struct child *small = child_start(NULL, NULL);
	struct isotop_snapshot *snapshot = ASK(0, "columns", "pid,pss", "sort", "pss", "top", "1",
					       "where", test_format("pid=%d", small->pid));

	assert_state(pss_state(snapshot, small), "known");
	isotop_snapshot_unref(snapshot);
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(other_options_are_refused_by_name),
		TEST(scope_narrows_and_widens_and_rates_go_on),
		TEST(budget_changes_from_the_next_scan),
		TEST(focus_picks_for_sources_on_demand_alone),
		TEST(invalidated_sleeper_shows_its_new_nice),
		TEST(rejoin_keeps_rates_and_gives_a_reused_pid_nothing),
		TEST(wait_goes_on_after_a_signal_if_asked_to),
		TEST(question_with_no_rate_waits_no_interval),
		TEST(question_with_a_rate_waits_its_interval),
		TEST(question_reads_the_memory_of_those_that_it_picks),
	};

	sandbox_enter(arguments);
	return run_with_and_without_bpf(tests, COUNT_OF(tests));
}
