/* When cycles run: the pace, a demand that grows, and the CPU budget. */

#include "background/cpu_budget.h"
#include "background/pace.h"
#include "model/options.h"
#include "os/clock.h"
#include "support/probe.h"
#include "support/support.h"

#define S NS_PER_SECOND
#define MS NS_PER_MS

static void cycle_is_timed_to_end_before_the_next_sample(void **state)
{
	struct pace pace = { true, 2 * S, .cycle_began_ns = 100 * S, .cycle_ended_ns = 101 * S };

	assert_int_equal(pace_next_cycle_ns(&pace), NO_DEADLINE);
	pace.sampled_ns = 42 * S;
	pace_note_sample(&pace, 102 * S);
	assert_int_equal(pace_next_cycle_ns(&pace), 160 * S - 50 * MS);

	/* Samples that come sooner bring it forward, but not into the period. */
	pace_note_sample(&pace, 102 * S + 100 * MS);
	assert_int_equal(pace_next_cycle_ns(&pace), 103 * S);
	pace.by_sample = false;
	pace.waiting_ns = 0;
	assert_int_equal(pace_next_cycle_ns(&pace), 103 * S);
}

static void nothing_runs_while_nobody_samples_and_that_is_no_stall(void **state)
{
	struct isotop_options *options = OPTIONS("without=all", "period_ms=1", "pace=sample");
	struct isotop_options *beside =
		OPTIONS("without=all", "period_ms=1", "cpu_budget_percent=100");
	struct probe *paced = probe_add(options, "paced", 0, 0);
	struct probe *periodic = probe_add(beside, "periodic", 0, 0);
	struct isotop_collector *collector = collector_from(options);
	struct isotop_collector *clock = collector_from(beside);

	assert_ok(isotop_collector_set_demand(collector, paced->bit));
	assert_ok(isotop_collector_set_demand(clock, periodic->bit));
	sample(clock);
	for (int samples = 1; samples <= 3; samples++) {
		assert_false(isotop_snapshot_sampler(sample(collector))->stalled);
		await_cycle(collector);

		int later = periodic->scans + 30;

		wait_until(periodic->scans > later);
		assert_int_equal(paced->scans, samples);
	}
	assert_ok(isotop_collector_set_option(collector, "pace", "period"));
	wait_until(paced->scans > 10);
}

static void cycle_that_hangs_is_a_stall_with_either_pace(void **state)
{
	struct isotop_options *options =
		OPTIONS("without=all", "period_ms=5", "pace=sample", "deadline_ms=86400000");
	struct probe *probe = probe_add(options, "probe", 0, 0);
	struct isotop_collector *collector = collector_from(options);

	assert_ok(isotop_collector_set_demand(collector, probe->bit));
	refreshed(collector);
	probe->hold = true;
	wait_until(isotop_snapshot_sampler(sample(collector))->stalled);
}

static void demand_that_grows_starts_a_cycle_at_once(void **state)
{
	struct isotop_collector *collector = COLLECTOR("without=all");

	refreshed(collector);
	assert_ok(isotop_collector_set_demand(collector, ISOTOP_SOURCE_OOM));
	wait_until(has_name(isotop_snapshot_sources(sample(collector)), "oom"));
}

/* Sockets cost a second and the walk 40 ms, as with 100,000 connections. */
static void budget_slows_only_what_costs_more_than_its_share(void **state)
{
	const struct isotop_schema *schema = OPTIONS(NULL)->schema;
	const uint64_t dear = ISOTOP_SOURCE_SOCKETS | ISOTOP_SOURCE_SOCKET_TRAFFIC;
	const uint64_t on = dear | ISOTOP_SOURCE_OPEN_FILES | SOURCE_DESCRIPTORS;
	struct cpu_budget budget = { 0 };
	int64_t now_ns = S;
	int64_t spent_ns = 0;

	while (now_ns < 3600 * S) {
		struct cpu_bill bill = { on, cpu_budget_allows(&budget, schema, on, now_ns), now_ns,
					 .pause_ns = 2 * S };

		assert_int_equal(bill.ran & ~dear, on & ~dear);
		assert_true((bill.ran & dear) == dear || !(bill.ran & dear));
		now_ns += bill.costs_ns[source_slot(SOURCE_DESCRIPTORS)] = 40 * MS;
		now_ns += bill.costs_ns[source_slot(ISOTOP_SOURCE_SOCKETS)] =
			bill.ran & dear ? S : 0;
		spent_ns += now_ns - bill.began_ns;
		bill.ended_ns = now_ns;
		cpu_budget_settle(&budget, schema, &bill, 10);
		now_ns += bill.pause_ns;
	}
	assert_between(100.0 * (double)spent_ns / (double)now_ns, 9, 10.2);
}

static atomic_int dear_scans;

static int scan_dearly(struct isotop_scan *scan, void *unused)
{
	child_spin(0.06);
	dear_scans++;
	return 0;
}

static void slowed_source_says_so_and_a_refresh_still_runs_it(void **state)
{
	static const struct isotop_table tables[] = { { 0 } };
	const struct isotop_source dear = { .name = "x_dear",
					    .bit = ISOTOP_SOURCE_HOST(15),
					    .flags = ISOTOP_ON_BY_DEFAULT,
					    .tables = tables,
					    .scan = scan_dearly };
	struct isotop_options *options =
		OPTIONS("period_ms=20", "cpu_budget_percent=1",
			"without=commands,sockets,gpu_memory,cgroups,open_files,file_locks");
	const struct isotop_source_status *status;

	assert_ok(isotop_options_add_source(options, &dear));

	struct isotop_collector *collector = collector_from(options);

	wait_until(*(status = status_of(sample(collector), "x_dear"))->reason);
	assert_string_equal(status->state, "partial");
	assert_contains(status->reason, "slowed by cpu_budget_percent: it runs every");

	int scans = dear_scans;

	for (int cycle = 0; cycle < 3; cycle++) {
		await_cycle(collector);
		sample(collector);
	}
	assert_int_equal(dear_scans, scans);
	refreshed(collector);
	assert_int_equal(dear_scans, scans + 1);
	assert_ok(isotop_collector_set_option(collector, "cpu_budget_percent", "100"));
	wait_until(dear_scans > scans + 3);
	assert_string_equal(status_of(sample(collector), "x_dear")->state, "active");
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(cycle_is_timed_to_end_before_the_next_sample),
		TEST(nothing_runs_while_nobody_samples_and_that_is_no_stall),
		TEST(cycle_that_hangs_is_a_stall_with_either_pace),
		TEST(demand_that_grows_starts_a_cycle_at_once),
		TEST(budget_slows_only_what_costs_more_than_its_share),
		TEST(slowed_source_says_so_and_a_refresh_still_runs_it),
	};

	sandbox_enter(arguments);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
