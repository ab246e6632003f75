#include <sys/resource.h>

#include "support/written_proc.h"

static const struct isotop_limit *limit_of(const struct isotop_snapshot *snapshot, pid_t pid,
					   const char *resource)
{
	const struct isotop_limit *limit;
	size_t i = 0;

	while ((limit = isotop_snapshot_limit(snapshot, i)) &&
	       (limit->pid != pid || strcmp(limit->resource, resource) != 0))
		i++;
	require(limit);
	return limit;
}

static void limit_that_is_set_on_a_sleeper_shows_in_the_next_cycle(void **state)
{
	struct child *child = child_start(NULL, NULL);
	struct isotop_collector *collector = COLLECTOR("without=all", "demand=limits");

	child_freeze(child);
	assert_int_not_equal(limit_of(refreshed(collector), child->pid, "nofile")->soft, 33);
	assert_ok(prlimit(child->pid, RLIMIT_NOFILE, &(struct rlimit){ 33, 44 }, NULL));

	const struct isotop_limit *limit = limit_of(refreshed(collector), child->pid, "nofile");

	assert_int_equal(limit->soft, 33);
	assert_int_equal(limit->hard, 44);
}

static void malformed_value_costs_only_itself(void **state)
{
	written_process(7, 1);
	written_process(8, 1);
	scratch_write("7/limits", "Limit           Soft Limit  Hard Limit  Units\n"
				  "Max stack size  8388608     unlimited   bytes\n"
				  "Max open files  1024\n"
				  "Max novelties   1           2\n");

	struct isotop_snapshot *snapshot = refreshed(WRITTEN_COLLECTOR("demand=limits"));

	assert_int_equal(isotop_snapshot_limit_list(snapshot, 0)->limits_listed, 2);
	assert_int_equal(limit_of(snapshot, 7, "stack")->soft, 8388608);
	assert_state(limit_of(snapshot, 7, "stack")->hard_state, "none");
	assert_int_equal(limit_of(snapshot, 7, "nofile")->soft, 1024);
	assert_state(limit_of(snapshot, 7, "nofile")->hard_state, "unreadable");
	assert_state(isotop_snapshot_limit_list(snapshot, 1)->reading.state, "unsupported");
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(limit_that_is_set_on_a_sleeper_shows_in_the_next_cycle),
		TEST(malformed_value_costs_only_itself),
	};

	sandbox_enter(arguments);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
