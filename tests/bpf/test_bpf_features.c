/* The loader, with this program's own declarations and BPF object in place of the library's. */
#include <poll.h>

#include "bpf/feature.h"
#include "support/frame_paths.h"

#define FORKS 0
#define BROKEN 1

enum { COUNTS_MAP, EVENTS_MAP };

const struct feature_declaration feature_declarations[FEATURE_COUNT] = {
	[FORKS] = { .programs = { { "enrol", ATTACH_NOTHING },
				  { "count_fork", ATTACH_TRACEPOINT } },
		    .maps = { { "fork_counts" }, { "fork_events" } } },
	[BROKEN] = { .programs = { { "never_loads", ATTACH_TRACEPOINT } } },
};

static uint64_t count_after_a_fork(const struct feature *feature, uint32_t key)
{
	uint64_t count;

	child_start(NULL, NULL);
	assert_ok(feature_map_read(feature, COUNTS_MAP, &key, &count));
	return count;
}

static void declaration_is_all_that_a_new_feature_takes(void **state)
{
	CLEANUP(buffer_free) struct buffer reason = { 0 };
	size_t descriptors = count_entries("/proc/self/fd");
	struct feature *feature;
	uint32_t key = 0;

	assert_ok(feature_open(&(struct feature_loader){ 0 }, FORKS, 0, &feature, &reason));

	struct pollfd events = { .fd = feature->maps[EVENTS_MAP], .events = POLLIN };

	assert_ok(feature_run(feature, 0, &key, sizeof(key)));
	assert_int_equal(count_after_a_fork(feature, key), 0);
	assert_int_equal(poll(&events, 1, 0), 0);
	assert_ok(feature_attach(feature, &reason));
	/* The two maps, the `syscall` program, and one for all tracepoints. */
	assert_int_equal(count_entries("/proc/self/fd"), descriptors + 4);
	assert_ok(feature_count_skipped(feature, &(uint64_t){ 0 }));
	assert_ok(feature_map_write(feature, COUNTS_MAP, &key, &(uint64_t){ 41 }));
	assert_int_equal(count_after_a_fork(feature, key), 42);
	assert_int_equal(poll(&events, 1, 0), 1);
	feature_free(feature);
	assert_int_equal(count_entries("/proc/self/fd"), descriptors);
}

static void feature_that_does_not_load_costs_only_itself(void **state)
{
	CLEANUP(buffer_free) struct buffer reason = { 0 };
	struct feature_loader loader = { 0 };
	struct feature *feature;

	assert_ok(feature_open(&loader, FORKS, FEATURE_BIT(BROKEN), &feature, &reason));
	feature_free(feature);
	assert_true(feature_open(&loader, BROKEN, 0, &feature, &reason) < 0);
	assert_null(feature);
	assert_contains(buffer_text(&reason), "does not load");
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(declaration_is_all_that_a_new_feature_takes),
		TEST(feature_that_does_not_load_costs_only_itself),
	};

	sandbox_enter(arguments);
	return bpf_is_possible() ? cmocka_run_group_tests(tests, NULL, NULL) : SKIPPED_STATUS;
}
