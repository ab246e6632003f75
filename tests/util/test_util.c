#include "support/random.h"
#include "support/support.h"
#include "util/map.h"
#include "util/rate.h"
#include "util/text.h"
#include "util/vector.h"

static void map_behaves_as_an_array(void **state)
{
	CLEANUP(map_free) struct map map = MAP(uint32_t, uint64_t);
	uint64_t model[300] = { 0 };
	uint64_t seed = 1;

	for (uint64_t step = 1; step < 100000; step++) {
		uint32_t key = (uint32_t)random_below(&seed, COUNT_OF(model));
		const uint64_t *found = map_find(&map, &key);

		assert_int_equal(found ? *found : 0, model[key]);
		model[key] = random_below(&seed, 3) ? step : 0;
		if (model[key])
			*(uint64_t *)map_insert(&map, &key) = step;
		else
			map_remove(&map, &key);
	}

	const uint64_t *value;
	const void *key;
	size_t count = 0;

	for (size_t position = 0; (value = map_next(&map, &position, &key)); count++)
		assert_int_equal(*value, model[*(const uint32_t *)key]);
	assert_int_equal(count, map.count);
}

static void numbers_are_read_to_their_limits_and_no_further(void **state)
{
	const char *cursor =
		" 18446744073709551615 -9223372036854775808 fF 0.07 18446744073709551616";
	uint64_t natural;
	int64_t integer;
	double real;

	assert_true(text_unsigned(&cursor, &natural) && natural == UINT64_MAX);
	assert_false(text_unsigned(&cursor, &natural));
	assert_true(text_signed(&cursor, &integer) && integer == INT64_MIN);
	assert_true(text_hex(&cursor, &natural) && natural == 255);
	assert_true(text_decimal(&cursor, &real) && real == 0.07);
	assert_false(text_unsigned(&cursor, &natural));
}

static void keys_match_whole(void **state)
{
	const char *text = "Pss_Anon: 1 kB\nSwapPss: 2 kB\nPss: 3 kB\nEmpty:\n4\n";
	uint64_t value;

	assert_true(text_field(text, "Pss", &value) && value == 3072);
	assert_false(text_field(text, "Swap", &value));
	assert_false(text_field(text, "Empty", &value));
}

/* Whatever the steps, the rates shown, each over its own interval, add up to the counter's gain. */
static void rates_neither_lose_nor_invent(void **state)
{
	for (uint64_t seed = 1, round = 0; round < 200; round++) {
		struct rate rate = { 0 };
		uint64_t counter = random_below(&seed, UINT64_C(1) << 50);
		uint64_t first = counter;
		int64_t now_ns = 1;
		double total = 0;
		double per_second;

		assert_state(rate_update(&rate, counter, now_ns, &per_second), "pending");
		for (int step = 0; step < 100; step++) {
			int64_t baseline_ns = rate.time_ns;

			counter += random_below(&seed, 1000);
			now_ns += (int64_t)random_below(&seed, 3) *
				  (int64_t)random_below(&seed, RATE_SHORTEST_NS);
			rate_update(&rate, counter, now_ns, &per_second);
			assert_int_equal(rate.time_ns != baseline_ns,
					 now_ns - baseline_ns >= RATE_SHORTEST_NS);
			if (rate.time_ns != baseline_ns)
				total += per_second * seconds_from_ns(now_ns - baseline_ns);
		}
		assert_between(total - (double)(rate.counter - first), -1e-6, 1e-6);
		assert_state(rate_update(&rate, first - 1, now_ns + NS_PER_SECOND, &per_second),
			     "pending");
		assert_true(isnan(per_second));
	}
}

static void sort_by_id_keeps_the_order_of_equals(void **state)
{
	struct item {
		uint32_t id;
		uint32_t place;
	};
	/* Ids that differ in no digit, in the lowest, in the highest, and in all. */
	const uint32_t masks[] = { 0, 0xff, 0xff000000, 0xffffffff };
	uint64_t seed = 1;

	for (size_t round = 0; round < COUNT_OF(masks); round++) {
		CLEANUP(vector_free) struct vector items = VECTOR(struct item);
		CLEANUP(vector_free) struct vector spare = VECTOR(struct item);
		uint32_t ids[1000];

		for (uint32_t i = 0; i < COUNT_OF(ids); i++) {
			ids[i] = (uint32_t)random_below(&seed, UINT32_MAX) & masks[round];
			assert_ok(vector_append(&items, &(struct item){ ids[i], i }));
		}
		assert_ok(vector_sort_by_id(&items, &spare));
		assert_int_equal(items.count, COUNT_OF(ids));
		for (size_t i = 0; i < items.count; i++) {
			const struct item *item = vector_at(&items, i);

			assert_int_equal(item->id, ids[item->place]);
			assert_true(i == 0 || item[-1].id < item->id ||
				    (item[-1].id == item->id && item[-1].place < item->place));
		}
	}
}

static void narrow_counter_wraps(void **state)
{
	assert_int_equal(counter_extend32(4294967290, 5) - 4294967290, 11);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(map_behaves_as_an_array),
		TEST(sort_by_id_keeps_the_order_of_equals),
		TEST(numbers_are_read_to_their_limits_and_no_further),
		TEST(keys_match_whole),
		TEST(rates_neither_lose_nor_invent),
		TEST(narrow_counter_wraps),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
