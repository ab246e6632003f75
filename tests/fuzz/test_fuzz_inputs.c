/* Replays inputs/TARGET: the seeds, and the inputs that once found a bug. */
#include "formats.h"
#include "fuzz.h"
#include "os/file.h"
#include "support/support.h"

#define INPUTS SOURCE_ROOT "/tests/fuzz/inputs"

static void inputs_pass_and_seeds_are_understood(void **state)
{
	size_t count = 0;

	for (const struct named_target *target = fuzz_targets; target->name; target++, count++) {
		CLEANUP(directory_close) struct directory folder;
		CLEANUP(buffer_free) struct buffer input = { 0 };
		struct directory_entry file;
		size_t seeds = 0;

		assert_ok(
			directory_open(&folder, AT_FDCWD, test_format(INPUTS "/%s", target->name)));
		while (directory_next(&folder, &file)) {
			bool is_seed = strncmp(file.name, "seed-", strlen("seed-")) == 0;

			print_message("%s/%s\n", target->name, file.name);
			assert_ok(file_read(folder.fd, file.name, &input));
			assert_true(fuzz_run(target->run, input.text, input.length) || !is_seed);
			seeds += is_seed;
		}
		assert_true(seeds > 0);
	}
	assert_int_equal(count, count_entries(INPUTS));
}

static void readers_refuse_what_is_not_valid(void **state)
{
	static const struct {
		format_reader *read;
		const char *good;
		const char *bad;
	} pairs[] = {
		{ read_json, "{\"a\":-1.5e+20}\n", "{\"a\":nan}\n" },
		{ read_json, "{\"a\":[1,{}]}\n", "{\"a\":[1,]}\n" },
		{ read_json, "{\"a\":1,\"b\":1}\n", "{\"a\":1,\"a\":1}\n" },
		{ read_json, "{\"a\":\"\\u001b\"}\n", "{\"a\":\"\x1b\"}\n" },
		{ read_json, "{\"a\":\"\xed\x9f\xbf\"}\n", "{\"a\":\"\xed\xa0\x80\"}\n" },
		{ read_csv, "a,b\n1,\n", "a,b\n1\n" },
		{ read_csv, "\"' =1\"\n", "\" =1\"\n" },
		{ read_csv, "\"a\"\"b\"\n", "\"a\"b\"\n" },
		{ read_prometheus, "isotop_a{b=\"\\\\\"} 1\n", "isotop_a{b=\"\\\"} 1\n" },
		{ read_prometheus, "isotop_a 0\n", "isotop_a inf\n" },
	};
	CLEANUP(buffer_free) struct buffer strings = { 0 };

	for (size_t i = 0; i < COUNT_OF(pairs); i++) {
		assert_true(pairs[i].read(pairs[i].good, &strings));
		assert_false(pairs[i].read(pairs[i].bad, &strings));
	}
	assert_false(repeats_series("isotop_a{b=\"1\"} 1\nisotop_a{b=\"2\"} 1\n"));
	assert_true(repeats_series("isotop_a{b=\"1\"} 1\nisotop_a{b=\"1\"} 2\n"));
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(inputs_pass_and_seeds_are_understood),
		TEST(readers_refuse_what_is_not_valid),
	};

	sandbox_enter(arguments);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
