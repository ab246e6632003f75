#include "scan/rate_table.h"
#include "scan/scan_internal.h"
#include "support/support.h"

/* A round asks its scan only whether it is cancelled. */
static struct isotop_scan scan = { .lead = &scan };

struct outcome {
	uint64_t value;
	double rate;
	uint8_t state;
};

static int make_table(void **state)
{
	return rate_table_setup(&scan, state);
}

static int free_table(void **state)
{
	rate_table_teardown(*state);
	return 0;
}

static struct outcome update(struct rate_round *round, const char *key, int second, uint64_t value)
{
	struct outcome outcome = { value };
	const struct rated_counter counter = { &outcome.value, &outcome.rate, &outcome.state,
					       .wraps_at_32_bits = true };

	assert_ok(rate_round_update(round, key, strlen(key), second * NS_PER_SECOND, &counter, 1));
	return outcome;
}

/* A whole round that sees one key. */
static struct outcome see(void *table, const char *key, int second, uint64_t value)
{
	CLEANUP(rate_round_end) struct rate_round round = rate_round_begin(&scan, table);

	return update(&round, key, second, value);
}

static void key_that_goes_and_returns_is_pending(void **state)
{
	assert_state(see(*state, "sda", 1, 100).state, "pending");
	assert_between(see(*state, "sda", 3, 160).rate, 30, 30);
	assert_state(see(*state, "sdb", 4, 170).state, "pending");
	assert_state(see(*state, "sda", 5, 900000).state, "pending");
}

static void fast_counter_wraps_again_and_again(void **state)
{
	const uint64_t step = 1000000000;

	see(*state, "eth0", 1, step);
	for (int second = 2; second < 20; second++) {
		struct outcome outcome = see(*state, "eth0", second, (uint32_t)(second * step));

		assert_int_equal(outcome.value, second * step);
		assert_between(outcome.rate, 1e9, 1e9);
	}
}

static void reset_from_high_up_is_no_wrap(void **state)
{
	see(*state, "eth0", 1, 4000000000);
	see(*state, "eth0", 2, 4000000100);

	struct outcome outcome = see(*state, "eth0", 3, 5);

	assert_state(outcome.state, "pending");
	assert_int_equal(outcome.value, 5);
	assert_between(see(*state, "eth0", 4, 12).rate, 7, 7);
}

static void shared_state_is_known_only_if_all_rates_are(void **state)
{
	static const uint64_t firsts[] = { 10, 20, 5, 15 };
	static const char *const expected[] = { "pending", "known", "pending", "known" };

	for (int i = 0; i < 4; i++) {
		CLEANUP(rate_round_end) struct rate_round round = rate_round_begin(&scan, *state);
		uint64_t values[] = { firsts[i], (uint64_t)i, 0 };
		double rates[3];
		uint8_t states[2] = { 0 };
		const struct rated_counter counters[] = {
			{ &values[0], &rates[0], &states[0] },
			{ &values[1], &rates[1], &states[0], .scale = 512 },
			{ &values[2], &rates[2], &states[1],
			  .value_state = ISOTOP_STATE_UNSUPPORTED },
		};

		assert_ok(rate_round_update(&round, "a", 1, (i + 1) * NS_PER_SECOND, counters, 3));
		assert_int_equal(rate_round_update(&round, "b", 1, 1, counters, 2), -EINVAL);
		assert_state(states[0], expected[i]);
		assert_state(states[1], "unsupported");
		assert_true(i == 0 || rates[1] == 512);
	}
}

static void scan_that_was_left_behind_changes_nothing(void **state)
{
	static struct isotop_scan stuck = { .lead = &stuck, .cancelled = true };

	see(*state, "sda", 1, 100);

	struct rate_round late = rate_round_begin(&stuck, *state);

	assert_between(see(*state, "sda", 2, 110).rate, 10, 10);
	assert_between(see(*state, "sda", 3, 130).rate, 20, 20);
	assert_between(update(&late, "sda", 2, 105).rate, 5, 5);
	rate_round_end(&late);
	assert_between(see(*state, "sda", 4, 160).rate, 30, 30);
}

#define TABLE_TEST(function) cmocka_unit_test_setup_teardown(function, make_table, free_table)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TABLE_TEST(key_that_goes_and_returns_is_pending),
		TABLE_TEST(fast_counter_wraps_again_and_again),
		TABLE_TEST(reset_from_high_up_is_no_wrap),
		TABLE_TEST(shared_state_is_known_only_if_all_rates_are),
		TABLE_TEST(scan_that_was_left_behind_changes_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
