/* A stuck read costs only what depends on it. */
#include "support/probe.h"
#include "support/support.h"

static struct isotop_collector *demanding(const struct isotop_options *options, uint64_t sources)
{
	struct isotop_collector *collector = collector_from(options);

	assert_ok(isotop_collector_set_demand(collector, sources));
	return collector;
}

/* On a busy machine any scan can overrun a short deadline, so wait for the state that is due. */
static struct isotop_snapshot *refresh_until(struct isotop_collector *collector, const char *source,
					     const char *state)
{
	struct isotop_snapshot *snapshot = NULL;

	wait_until(strcmp(status_of(snapshot = refreshed(collector), source)->state, state) == 0);
	return snapshot;
}

static void blocked_scan_holds_up_only_its_dependants(void **state)
{
	struct isotop_options *options = OPTIONS("without=all", "deadline_ms=300");
	struct probe *stuck = probe_add(options, "stuck", 0, 0);
	struct probe *reader = probe_add(options, "reader", 0, stuck->bit);
	struct probe *other = probe_add(options, "other", 0, 0);
	struct isotop_collector *collector = demanding(options, reader->bit | other->bit);
	const struct probe_part *last =
		probe_part(refresh_until(collector, "reader", "active"), "stuck", getpid());

	stuck->hold = true;

	struct isotop_snapshot *snapshot = refresh_until(collector, "stuck", "stalled");
	uint64_t other_scan = probe_part(snapshot, "other", getpid())->scan;

	assert_true(isotop_snapshot_sampler(snapshot)->stalled);
	assert_contains(isotop_snapshot_sampler(snapshot)->status, "stalled: stuck, reader");
	assert_contains(status_of(snapshot, "reader")->reason, "waits for stuck");
	assert_ptr_equal(probe_part(snapshot, "stuck", getpid()), last);
	assert_true(status_of(snapshot, "stuck")->age_seconds >= 0.3);

	wait_until(probe_part(refreshed(collector), "other", getpid())->scan > other_scan + 2);
	assert_int_equal(stuck->blocked, 1);

	stuck->hold = false;
	wait_until(!isotop_snapshot_sampler(snapshot = refreshed(collector))->stalled);
	assert_string_equal(isotop_snapshot_sampler(snapshot)->status, "");
	assert_true(probe_part(snapshot, "stuck", getpid())->scan > last->scan);
}

static void samples_and_free_return_while_a_scan_is_blocked_for_ever(void **state)
{
	struct isotop_options *options =
		OPTIONS("without=all", "deadline_ms=86400000", "period_ms=5");
	struct probe *stuck = probe_add(options, "stuck", 0, 0);
	struct probe *idle = probe_add(options, "idle", 0, 0);
	struct isotop_collector *collector = demanding(options, stuck->bit | idle->bit);

	refreshed(collector);
	stuck->hold = true;
	wait_until(stuck->blocked);
	assert_int_equal(isotop_collector_refresh(collector, 20), -ETIMEDOUT);
	wait_until(isotop_snapshot_sampler(sample(collector))->stalled);

	const struct isotop_sampler *sampler = isotop_snapshot_sampler(sample(collector));

	assert_true(sampler->running && sampler->quiet_seconds > 0.05);
	assert_true(sampler->last_cycle_seconds == sampler->quiet_seconds);
	assert_contains(sampler->status, "stalled: no cycle for");

	assert_int_equal(collector_close(collector), -EBUSY);
	wait_until(idle->teardowns == 1);
	assert_int_equal(stuck->teardowns, 0);
	stuck->hold = false;
	wait_until(stuck->teardowns == 1 && count_threads("isotop-") == 0);
}

static void replacement_skips_only_the_process_that_stuck(void **state)
{
	struct child *bad = child_start(NULL, NULL);
	struct child *good = child_start(NULL, NULL);
	struct isotop_options *options = OPTIONS("without=all", "deadline_ms=300");
	struct probe *probe = probe_add(options, "probe", 0, 0);
	struct isotop_collector *collector = demanding(options, probe->bit);

	probe->hold_pid = bad->pid;

	struct isotop_snapshot *snapshot = refresh_until(collector, "probe", "partial");

	assert_contains(status_of(snapshot, "probe")->reason,
			test_format("pid %d is skipped", bad->pid));
	assert_state(probe_part(snapshot, "probe", bad->pid)->reading.state, "pending");
	assert_state(probe_part(snapshot, "probe", good->pid)->reading.state, "known");
	assert_int_equal(probe->blocked, 1);

	assert_ok(isotop_collector_settle(collector, 0, 100, &snapshot));
	assert_false(isotop_snapshot_is_complete(snapshot));
	isotop_snapshot_unref(snapshot);

	probe->hold_pid = 0;
	snapshot = refresh_until(collector, "probe", "active");
	assert_state(probe_part(snapshot, "probe", bad->pid)->reading.state, "known");
}

static void scan_that_sticks_after_its_deadline_is_replaced_too(void **state)
{
	struct child *bad = child_start(NULL, NULL);
	struct isotop_options *options = OPTIONS("without=all", "deadline_ms=100");
	struct probe *probe = probe_add(options, "probe", 0, 0);
	struct isotop_collector *collector = demanding(options, probe->bit);

	probe->hold = true;
	refresh_until(collector, "probe", "stalled");
	probe->hold_pid = bad->pid;
	probe->hold = false;
	assert_contains(status_of(refresh_until(collector, "probe", "partial"), "probe")->reason,
			test_format("pid %d is skipped", bad->pid));
}

/* The read of `slow` outlasts the deadline, and returns before the next cycle. */
static bool delivers_despite(struct isotop_collector *collector, struct probe *probe, pid_t slow)
{
	probe->hold_pid = slow;
	if (strcmp(status_of(refreshed(collector), "probe")->state, "stalled") != 0)
		return true;
	probe->hold_pid = 0;
	wait_until(count_threads("isotop-scan") == 0);
	return false;
}

static void process_that_is_always_slow_does_not_cost_every_scan(void **state)
{
	struct child *slow = child_start(NULL, NULL);
	struct isotop_options *options = OPTIONS("without=all", "deadline_ms=100");
	struct probe *probe = probe_add(options, "probe", 0, 0);
	struct isotop_collector *collector = demanding(options, probe->bit);

	refresh_until(collector, "probe", "active");
	wait_until(delivers_despite(collector, probe, slow->pid));
	assert_contains(status_of(sample(collector), "probe")->reason,
			test_format("pid %d is skipped", slow->pid));
}

static void source_that_keeps_sticking_leaves_the_eighth_worker_to_the_others(void **state)
{
	struct isotop_options *options = OPTIONS("without=all", "deadline_ms=60");
	struct probe *probe = probe_add(options, "probe", 0, 0);
	struct probe *other = probe_add(options, "other", 0, 0);
	struct isotop_collector *collector = demanding(options, probe->bit | other->bit);

	for (int i = 0; i < 12; i++)
		child_start(NULL, NULL);
	refresh_until(collector, "probe", "active");
	probe->hold_pid = -1;
	wait_until(strstr(status_of(refreshed(collector), "probe")->reason, "no worker is free") &&
		   probe->blocked == 7);
	refresh_until(collector, "other", "active");

	other->hold_pid = -1;
	wait_until(strstr(status_of(refreshed(collector), "other")->reason, "no worker is free") &&
		   other->blocked);
	refreshed(collector);
	assert_int_equal(probe->blocked + other->blocked, 8);
	assert_int_equal(count_threads("isotop-scan"), 8);
	probes_let_go();
	refresh_until(collector, "probe", "active");
	wait_until(count_threads("isotop-scan") == 1);
}

static void scan_that_always_overruns_still_delivers(void **state)
{
	struct isotop_options *options = OPTIONS("without=all", "deadline_ms=50");
	struct probe *slow = probe_add(options, "slow", 0, 0);
	struct isotop_collector *collector = demanding(options, slow->bit);

	slow->hold = true;
	assert_state(probe_part(refresh_until(collector, "slow", "stalled"), "slow", getpid())
			     ->reading.state,
		     "pending");
	wait_until(slow->blocked);
	slow->hold = false;
	wait_until(count_threads("isotop-scan") == 0);
	slow->hold = true;
	assert_int_equal(
		probe_part(refresh_until(collector, "slow", "stalled"), "slow", getpid())->scan, 1);
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(blocked_scan_holds_up_only_its_dependants),
		TEST(samples_and_free_return_while_a_scan_is_blocked_for_ever),
		TEST(replacement_skips_only_the_process_that_stuck),
		TEST(scan_that_sticks_after_its_deadline_is_replaced_too),
		TEST(process_that_is_always_slow_does_not_cost_every_scan),
		TEST(source_that_keeps_sticking_leaves_the_eighth_worker_to_the_others),
		TEST(scan_that_always_overruns_still_delivers),
	};

	sandbox_enter(arguments);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
