/* What is not demanded costs nothing, and what is demanded is either read or missing. */
#include "support/opens.h"
#include "support/probe.h"
#include "support/support.h"

static void assert_no_trace(const struct isotop_snapshot *snapshot, const char *source)
{
	assert_false(has_name(isotop_snapshot_sources(snapshot), source));
	assert_false(has_name(isotop_snapshot_missing(snapshot), source));
	assert_null(isotop_snapshot_find_source_status(snapshot, source));
}

static void source_that_is_not_demanded_opens_no_file(void **state)
{
	struct isotop_collector *collector = COLLECTOR(NULL);

	opens_watch("oom_");

	struct isotop_snapshot *snapshot = refreshed(collector);

	assert_int_equal(opens_seen(), 0);
	assert_no_trace(snapshot, "oom");
	assert_state(isotop_snapshot_oom(snapshot, 0)->reading.state, "off");

	assert_ok(isotop_collector_set_demand(collector, ISOTOP_SOURCE_OOM));
	assert_true(has_name(isotop_snapshot_sources(refreshed(collector)), "oom"));
	assert_true(opens_seen() > 0);

	assert_ok(isotop_collector_set_demand(collector, 0));
	opens_watch("oom_");
	assert_no_trace(refreshed(collector), "oom");
	assert_int_equal(opens_seen(), 0);
}

static void threads_start_with_the_first_sample_and_only_for_what_is_on(void **state)
{
	struct isotop_collector *collector = COLLECTOR("without=all");

	assert_int_equal(count_threads("isotop-"), 0);
	assert_true(isotop_snapshot_sampler(sample(collector))->running);
	assert_int_equal(isotop_snapshot_source_status_count(refreshed(collector)), 0);
	assert_int_equal(count_threads("isotop-sampler"), 1);
	assert_int_equal(count_threads("isotop-"), 1);
}

static void change_in_mid_cycle_takes_effect_at_the_next(void **state)
{
	struct isotop_options *options = OPTIONS("without=all");
	struct probe *first = probe_add(options, "first", 0, 0);
	struct probe *dropped = probe_add(options, "dropped", 0, 0);
	struct probe *added = probe_add(options, "added", 0, 0);
	struct isotop_collector *collector = collector_from(options);

	first->hold = true;
	assert_ok(isotop_collector_set_demand(collector, first->bit | dropped->bit));
	sample(collector);
	wait_until(first->blocked);
	assert_ok(isotop_collector_set_demand(collector, first->bit | added->bit));
	/* The next cycle follows at once, so hold that one at its start. */
	dropped->hold = true;
	first->hold = false;
	wait_until(dropped->blocked);
	first->hold = true;
	dropped->hold = false;
	wait_until(has_name(isotop_snapshot_sources(sample(collector)), "first"));

	struct isotop_snapshot *snapshot = sample(collector);

	assert_true(has_name(isotop_snapshot_sources(snapshot), "dropped"));
	assert_false(has_name(isotop_snapshot_sources(snapshot), "added"));
	assert_string_equal(status_of(snapshot, "added")->state, "pending");
	assert_int_equal(added->setups, 0);

	first->hold = false;
	snapshot = refreshed(collector);
	assert_true(has_name(isotop_snapshot_sources(snapshot), "added"));
	assert_no_trace(snapshot, "dropped");
	assert_int_equal(dropped->scans, 1);
	assert_int_equal(dropped->teardowns, 1);
}

static void keep_message(void *data, enum isotop_log_level level, const char *message)
{
	snprintf(data, 200, "%s", message);
}

static void source_that_fails_is_missing_until_it_recovers(void **state)
{
	static char logged[200];
	struct isotop_options *options = OPTIONS("without=all");
	struct probe *probe = probe_add(options, "probe", 0, 0);
	struct probe *user = probe_add(options, "reader", 0, probe->bit);

	isotop_options_set_log(options, keep_message, logged);
	probe->setup_error = -ENODEV;

	struct isotop_collector *collector = collector_from(options);

	assert_ok(isotop_collector_set_demand(collector, probe->bit | user->bit));

	struct isotop_snapshot *snapshot = refreshed(collector);

	assert_true(has_name(isotop_snapshot_missing(snapshot), "probe"));
	assert_false(has_name(isotop_snapshot_sources(snapshot), "probe"));
	assert_string_equal(status_of(snapshot, "probe")->reason, "the test has unplugged it");
	assert_state(probe_part(snapshot, "probe", getpid())->reading.state, "unsupported");
	assert_string_equal(logged, "reader is missing: needs probe, which is missing");
	assert_int_equal(user->scans, 0);

	probe->setup_error = 0;
	probe->scan_error = -EACCES;
	snapshot = refreshed(collector);
	assert_contains(status_of(snapshot, "probe")->reason, "Permission denied");
	assert_state(probe_part(snapshot, "probe", getpid())->reading.state, "unreadable");

	probe->scan_error = 0;
	snapshot = refreshed(collector);
	assert_string_equal(status_of(snapshot, "reader")->state, "active");
	assert_false(has_name(isotop_snapshot_missing(snapshot), "probe"));
	assert_true(status_of(snapshot, "probe")->latency_seconds > 0);
	assert_int_equal(probe->setups, 1);
}

static void switching_a_source_off_takes_its_dependants_along(void **state)
{
	struct isotop_options *options = OPTIONS(NULL);
	struct probe *base = probe_add(options, "base", ISOTOP_ON_BY_DEFAULT, 0);
	struct probe *user = probe_add(options, "reader", ISOTOP_ON_BY_DEFAULT, base->bit);
	struct isotop_collector *collector = collector_from(options);
	struct isotop_snapshot *snapshot = refreshed(collector);

	assert_string_equal(status_of(snapshot, "reader")->state, "active");
	assert_false(has_name(isotop_snapshot_sources(snapshot), "reader"));

	assert_ok(isotop_options_set(options, "without", "base"));
	collector = collector_from(options);
	snapshot = refreshed(collector);
	assert_no_trace(snapshot, "base");
	assert_no_trace(snapshot, "reader");

	assert_ok(isotop_collector_set_demand(collector, user->bit));
	assert_string_equal(status_of(refreshed(collector), "reader")->reason,
			    "needs base, which is switched off");
}

static void unknown_bit_is_refused(void **state)
{
	assert_int_equal(isotop_collector_set_demand(COLLECTOR(NULL), ISOTOP_SOURCE_HOST(3)),
			 -EINVAL);
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(threads_start_with_the_first_sample_and_only_for_what_is_on),
		TEST(source_that_is_not_demanded_opens_no_file),
		TEST(change_in_mid_cycle_takes_effect_at_the_next),
		TEST(source_that_fails_is_missing_until_it_recovers),
		TEST(switching_a_source_off_takes_its_dependants_along),
		TEST(unknown_bit_is_refused),
	};

	sandbox_enter(arguments);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
