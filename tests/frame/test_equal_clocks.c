/* Two owners of a pid can have used the very same CPU time. Here all processes have. */
#include <sys/prctl.h>

#include "os/clock.h"
#include "support/support.h"

int __wrap_clock_process_cpu(int32_t pid, uint64_t *cpu_ns);

int __wrap_clock_process_cpu(int32_t pid, uint64_t *cpu_ns)
{
	*cpu_ns = 1000;
	return 0;
}

static void take_name(struct child *self)
{
	prctl(PR_SET_NAME, self->argument);
}

static void check_successor_is_seen(const char *scope)
{
	struct child *child = child_start(take_name, "first");
	pid_t pid = child->pid;
	struct isotop_collector *collector =
		COLLECTOR("without=all", "frame_path=cpuclock", "max_idle_age_ms=86400000", scope);

	child_freeze(child);

	const struct isotop_process *first = process_of(settled(collector), pid);

	/* The fork of another is no reason to read it again. */
	child_start(NULL, NULL);
	assert_int_equal(process_of(sample(collector), pid)->reading.time_ns,
			 first->reading.time_ns);
	child_stop(child);
	child_freeze(child_start_as(pid, take_name, "second"));

	const struct isotop_process *second = process_of(sample(collector), pid);

	assert_string_equal(second->name, "second");
	assert_true(second->start_ticks > first->start_ticks);
}

static void successor_with_the_same_clock_is_another_process(void **state)
{
	check_successor_is_seen("scope.tree=");
}

static void so_it_is_under_a_scope(void **state)
{
	check_successor_is_seen(test_format("scope.tree=%d", getpid()));
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(successor_with_the_same_clock_is_another_process),
		TEST(so_it_is_under_a_scope),
	};

	sandbox_enter(arguments);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
