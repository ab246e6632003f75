/* Forks, many lives, many collectors and many readers. */
#include <pthread.h>
#include <sys/wait.h>

#include "faults/allocator.h"
#include "faults/marked.h"

#define FIRST_PID 1000
#define THREADS 8

struct job {
	pthread_t thread;
	struct isotop_collector *collector;
	struct isotop_snapshot *snapshot;
	atomic_bool stop;
	int error;
	char *json;
};

static void *sample_until_stopped(void *argument)
{
	struct job *job = argument;

	while (!job->stop && !job->error) {
		struct isotop_snapshot *snapshot = NULL;

		job->error = isotop_collector_sample(job->collector, &snapshot);
		isotop_snapshot_unref(snapshot);
	}
	return NULL;
}

static void assert_sees_the_marks(const struct isotop_snapshot *snapshot)
{
	struct sightings seen = { 0 };

	check_marks(snapshot, FIRST_PID, &seen);
	assert_true(seen.commands == 1 && seen.sockets == 1 && seen.files == 1);
}

static void host_can_fork_at_any_moment(void **state)
{
	child_start_as(FIRST_PID, mark_child, NULL);

	struct job job = { .collector = COLLECTOR("demand=all", "period_ms=1") };
	struct isotop_snapshot *inherited = refreshed(job.collector);

	assert_ok(pthread_create(&job.thread, NULL, sample_until_stopped, &job));
	for (int i = 0; i < 500; i++) {
		struct isotop_snapshot *snapshot;
		int status = -1;
		pid_t pid = fork();

		if (pid == 0)
			_exit(isotop_collector_sample(job.collector, &snapshot) != -ECHILD ||
			      isotop_collector_free(job.collector) != 0 ||
			      isotop_snapshot_socket_count(inherited) == 0);
		wait_until(waitpid(pid, &status, WNOHANG) == pid);
		assert_int_equal(status, 0);
	}
	job.stop = true;
	assert_ok(pthread_join(job.thread, NULL));
	assert_ok(job.error);
	assert_sees_the_marks(refreshed(job.collector));
}

static void thousand_lives_leave_no_thread_descriptor_or_byte(void **state)
{
	const struct isotop_options *options[] = { OPTIONS("demand=all", "frame_path=cpuclock"),
						   OPTIONS("demand=all") };

	/* A thread of the test before may still be detaching its hooks. */
	wait_until(count_threads("isotop-") == 0);

	size_t descriptors = count_entries("/proc/self/fd");
	size_t threads = count_entries("/proc/self/task");
	int64_t bytes = allocator_live_bytes();

	for (int round = 0; round < 1000; round++) {
		struct isotop_snapshot *snapshot = NULL;
		struct isotop_collector *collector;

		/*
		 * Loading the BPF programs is slow. Free before a cycle, during one, and after one.
		 */
		assert_ok(isotop_collector_new(options[round % 50 < 2], &collector));
		if (round % 10 == 1)
			assert_ok(isotop_collector_refresh(collector, PATIENCE_MS));
		if (round % 10 > 0)
			assert_ok(isotop_collector_sample(collector, &snapshot));
		assert_ok(isotop_collector_free(collector));
		isotop_snapshot_unref(snapshot);
	}
	wait_until(count_entries("/proc/self/task") == threads);
	assert_int_equal(count_entries("/proc/self/fd"), descriptors);
	assert_int_equal(allocator_live_bytes(), bytes);
}

static void *settle_often(void *argument)
{
	struct job *job = argument;

	for (int i = 0; i < 3 && !job->error; i++) {
		isotop_snapshot_unref(job->snapshot);
		job->snapshot = NULL;
		job->error =
			isotop_collector_settle(job->collector, 0, PATIENCE_MS, &job->snapshot);
	}
	return NULL;
}

static void eight_collectors_run_at_once_each_with_its_own_demand(void **state)
{
	struct job jobs[THREADS] = { 0 };

	child_start_as(FIRST_PID, mark_child, NULL);
	for (size_t i = 0; i < THREADS; i++) {
		jobs[i].collector = COLLECTOR(i % 2 ? "demand=all" : "demand=", "period_ms=20");
		assert_ok(pthread_create(&jobs[i].thread, NULL, settle_often, &jobs[i]));
	}
	for (size_t i = 0; i < 100; i++)
		assert_ok(isotop_collector_set_demand(jobs[0].collector,
						      i % 2 ? 0 : ISOTOP_SOURCE_THREADS));
	for (size_t i = 0; i < THREADS; i++)
		assert_ok(pthread_join(jobs[i].thread, NULL));
	for (size_t i = 0; i < THREADS; i++) {
		assert_ok(jobs[i].error);
		assert_sees_the_marks(jobs[i].snapshot);
		assert_int_equal(has_name(isotop_snapshot_sources(jobs[i].snapshot), "oom"), i % 2);
		isotop_snapshot_unref(jobs[i].snapshot);
	}
}

static void *write_and_release(void *argument)
{
	struct job *job = argument;

	job->error = isotop_snapshot_to_json(job->snapshot, NULL, &job->json);
	isotop_snapshot_unref(job->snapshot);
	return NULL;
}

static void threads_read_one_snapshot_while_sampling_goes_on(void **state)
{
	child_start_as(FIRST_PID, mark_child, NULL);

	struct isotop_collector *collector = COLLECTOR("demand=all", "period_ms=1");

	for (int round = 0; round < 10; round++) {
		struct job jobs[THREADS] = { 0 };
		struct isotop_snapshot *snapshot;

		assert_ok(isotop_collector_refresh(collector, PATIENCE_MS));
		assert_ok(isotop_collector_sample(collector, &snapshot));
		for (size_t i = 0; i < THREADS; i++) {
			jobs[i].snapshot = isotop_snapshot_ref(snapshot);
			assert_ok(
				pthread_create(&jobs[i].thread, NULL, write_and_release, &jobs[i]));
		}
		isotop_snapshot_unref(snapshot);
		sample(collector);
		for (size_t i = 0; i < THREADS; i++) {
			assert_ok(pthread_join(jobs[i].thread, NULL));
			assert_ok(jobs[i].error);
			assert_string_equal(jobs[i].json, jobs[0].json);
		}
		assert_contains(jobs[0].json, "@mark-1000.");
		for (size_t i = 0; i < THREADS; i++)
			isotop_text_free(jobs[i].json);
	}
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(host_can_fork_at_any_moment),
		TEST(thousand_lives_leave_no_thread_descriptor_or_byte),
		TEST(eight_collectors_run_at_once_each_with_its_own_demand),
		TEST(threads_read_one_snapshot_while_sampling_goes_on),
	};

	sandbox_enter(arguments);
	marks_init(arguments);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
