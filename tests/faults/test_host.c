/* A host with habits of its own. */
#include <locale.h>
#include <pthread.h>
#include <sys/resource.h>

#include "faults/marked.h"
#include "os/thread.h"

static void sigwait_gets_every_signal(void **state)
{
	sigset_t wanted;
	int taken = 0;

	/* The threads start while the signal is not blocked. One that took it would die of it. */
	refreshed(COLLECTOR("demand=all", "period_ms=1"));
	sigemptyset(&wanted);
	sigaddset(&wanted, SIGUSR1);
	assert_ok(pthread_sigmask(SIG_BLOCK, &wanted, NULL));
	for (int i = 0; i < 100; i++) {
		assert_ok(kill(getpid(), SIGUSR1));
		assert_ok(sigwait(&wanted, &taken));
		assert_int_equal(taken, SIGUSR1);
	}
}

static void sample_with_few_descriptors(struct child *self)
{
	struct sightings seen = { 0 };

	require(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 64, 64 }) == 0);

	struct isotop_snapshot *snapshot = settled(COLLECTOR("demand=all"));

	check_marks(snapshot, 1000, &seen);
	require(seen.commands == 100 && seen.sockets == 100 && seen.files == 100);
	require(count_entries("/proc/self/fd") <= 32);
	for (int fd = 0; fd < 64; fd++)
		require(((bool *)self->argument)[fd] || fcntl(fd, F_GETFD) != 0);
	sampling_release();
}

static void limit_of_64_descriptors_is_enough_and_ours_close_on_exec(void **state)
{
	bool inherited[64];

	for (int fd = 0; fd < 64; fd++)
		inherited[fd] = fcntl(fd, F_GETFD) >= 0;
	for (int i = 0; i < 100; i++)
		child_start_as(1000 + 4 * i, mark_child, NULL);
	child_run(sample_with_few_descriptors, inherited);
}

static void write_in_a_comma_locale(struct child *self)
{
	struct isotop_snapshot *snapshot = settled(COLLECTOR(NULL));
	char *plain;
	char *local;

	require(isotop_snapshot_to_json(snapshot, NULL, &plain) == 0);
	require(setenv("LOCPATH", self->argument, 1) == 0 && setlocale(LC_ALL, "comma"));
	require(strcmp(test_format("%.1f", 1.5), "1,5") == 0);
	require(isotop_snapshot_to_json(snapshot, NULL, &local) == 0 && strcmp(plain, local) == 0);
	scratch_write("uptime", "12.75 1.00\n");
	require(isotop_snapshot_system(
			sample(COLLECTOR("without=all",
					 test_format("proc_root=%s", (char *)self->argument))))
			->uptime_seconds == 12.75);
	require(strcmp(setlocale(LC_NUMERIC, NULL), "comma") == 0);
}

static void comma_locale_changes_nothing(void **state)
{
	assert_ok(
		system(test_format("localedef -i de_DE -f ISO-8859-1 %s", scratch_path("comma"))));
	child_run(write_in_a_comma_locale, (void *)scratch_path("."));
}

static void measure_stack(void *size)
{
	pthread_attr_t attributes;

	require(pthread_getattr_np(pthread_self(), &attributes) == 0);
	pthread_attr_getstacksize(&attributes, size);
	pthread_attr_destroy(&attributes);
}

static void threads_take_little_address_space(void **state)
{
	struct thread *thread;
	size_t size = 0;

	assert_ok(thread_start("isotop-test", measure_stack, &size, &thread));
	assert_true(thread_finish(thread, NO_DEADLINE));
	/* A sanitizer adds room for its own state. */
	assert_in_range(size, 1 << 19, 1 << 22);
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(limit_of_64_descriptors_is_enough_and_ours_close_on_exec),
		TEST(threads_take_little_address_space),
		TEST(comma_locale_changes_nothing),
		TEST(sigwait_gets_every_signal),
	};

	sandbox_enter(arguments);
	marks_init(arguments);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
