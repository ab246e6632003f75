/* The driver's rule for reading a process again. */
#include "os/clock.h"
#include "scan/due.h"
#include "scan/run_clocks.h"
#include "support/support.h"

#define NOW_NS 1000
#define ALL (CHANGE_RAN | CHANGE_EXEC | CHANGE_DESCRIPTORS | CHANGE_FINGERPRINT | CHANGE_POSSIBLE)

static void only_declared_changes_make_a_process_due(void **state)
{
	/* The marks are the CPU clock, the fingerprint, the walk's date and the name. */
	static const struct {
		struct marks then, now;
		unsigned changes;
	} cases[] = {
		{ { 1, 2, 3, 4 }, { 1, 2, 3, 4 }, 0 },
		{ { 1, 2, 3, 4 }, { 9, 2, 3, 4 }, CHANGE_RAN },
		{ { 0, 2, 3, 4 }, { 0, 2, 3, 4 }, CHANGE_RAN },
		{ { 1, 2, 3, 4 }, { 1, 9, 3, 4 }, CHANGE_FINGERPRINT },
		{ { 1, 2, 3, 4 }, { 1, 0, 3, 4 }, CHANGE_POSSIBLE },
		{ { 1, 0, 3, 4 }, { 1, 2, 3, 4 }, CHANGE_POSSIBLE },
		{ { 1, 0, 3, 4 }, { 1, 0, 3, 4 }, CHANGE_POSSIBLE },
		{ { 1, 2, 3, 4 }, { 1, 2, 9, 4 }, CHANGE_DESCRIPTORS },
		{ { 1, 2, 3, 4 }, { 1, 2, 3, 9 }, CHANGE_EXEC },
		{ { 1, 2, 3, 4 }, { 9, 9, 9, 9 }, ALL & ~CHANGE_POSSIBLE },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		const struct last_read last = { cases[i].then, NOW_NS + 1 };

		assert_int_equal(due_changes(ALL, &last, &cases[i].now, NOW_NS), cases[i].changes);
		assert_int_equal(due_changes(ALL & ~cases[i].changes, &last, &cases[i].now, NOW_NS),
				 0);
	}
}

static void new_old_and_unfinished_are_due_for_every_source(void **state)
{
	const struct marks same = { 1, 2, 3, 4 };

	assert_int_equal(due_changes(0, NULL, &same, NOW_NS), CHANGE_NEW);
	assert_int_equal(due_changes(0, &(struct last_read){ same, NOW_NS }, &same, NOW_NS),
			 CHANGE_AGE);
	assert_int_equal(
		due_changes(0, &(struct last_read){ same, NOW_NS + 1, true }, &same, NOW_NS),
		CHANGE_UNFINISHED);
}

static void sample_that_saw_a_run_spares_the_clock_and_an_older_one_hides_no_run(void **state)
{
	const struct isotop_identity self = { .pid = getpid() };
	const struct procfs procfs = { .own_namespace = true };
	const uint64_t sampled_ns = 5;
	struct identity_set *scanned;

	assert_ok(
		identity_set_new(&self, &sampled_ns, 1, isotop_now_ns() - NS_PER_SECOND, &scanned));

	struct run_clocks *clocks = run_clocks_new(scanned);

	assert_int_equal(run_clocks_read(clocks, &procfs, 0, sampled_ns - 1), sampled_ns);
	assert_true(run_clocks_read(clocks, &procfs, 0, sampled_ns) > sampled_ns);
	run_clocks_unref(clocks);
	identity_set_unref(scanned);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_declared_changes_make_a_process_due),
		cmocka_unit_test(new_old_and_unfinished_are_due_for_every_source),
		cmocka_unit_test(
			sample_that_saw_a_run_spares_the_clock_and_an_older_one_hides_no_run),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
