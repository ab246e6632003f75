/* Pids reused as fast as one process can, under a sampler that hardly rests. ISOTOP_REUSES sets how
 * many. */
#include <sys/wait.h>

#include "faults/marked.h"
#include "support/frame_paths.h"
#include "support/random.h"

#define FIRST_PID 10000
#define POOL 96

static void reuse_pids(struct child *self)
{
	int next_pid = open("/proc/sys/kernel/ns_last_pid", O_WRONLY);
	pid_t owners[POOL] = { 0 };
	uint64_t seed = 7;

	child_pause(self);
	for (uint64_t token = 1; !*(volatile int64_t *)&self->values[1]; token++) {
		size_t place = random_below(&seed, POOL);
		/* Some room between them, for the threads that a sanitizer starts. */
		pid_t wanted = FIRST_PID + 8 * (pid_t)place;
		char text[16];

		if (owners[place])
			require(kill(owners[place], SIGKILL) == 0 &&
				waitpid(owners[place], NULL, 0) > 0);
		mark_self(token);
		require(pwrite(next_pid, text,
			       (size_t)snprintf(text, sizeof(text), "%d", wanted - 1), 0) > 0);

		pid_t pid = fork();

		if (pid == 0)
			child_rest();
		require(pid > 0);
		self->values[0] += pid == owners[place];
		owners[place] = pid;
	}
	for (size_t i = 0; i < POOL; i++)
		require(!owners[i] ||
			(kill(owners[i], SIGKILL) == 0 && waitpid(owners[i], NULL, 0) > 0));
}

static void no_value_lands_on_the_next_owner_of_a_pid(void **state)
{
	const char *setting = getenv("ISOTOP_REUSES");
	int64_t wanted = setting ? strtoll(setting, NULL, 10) : 1000;
	struct child *storm = child_start_as(100, reuse_pids, NULL);
	volatile int64_t *reuses = &storm->values[0];
	struct isotop_collector *collector = COLLECTOR(frame_path_setting(), "period_ms=1");
	int64_t deadline_ns = isotop_now_ns() + (PATIENCE_MS + 500 * wanted) * NS_PER_MS;
	struct sightings seen = { 0 };

	refreshed(collector);
	child_resume(storm);
	while (*reuses < wanted || LEAST(seen.commands, LEAST(seen.sockets, seen.files)) < 100) {
		struct isotop_snapshot *snapshot;

		assert_ok(isotop_collector_sample(collector, &snapshot));
		check_marks(snapshot, FIRST_PID, &seen);
		isotop_snapshot_unref(snapshot);
		assert_true(isotop_now_ns() < deadline_ns);
		/* On two cores the storm and the scans need the time more. */
		usleep(1000);
	}
	storm->values[1] = true;
	child_await(storm);
	print_message("%lld reuses; on the right process: %zu commands, %zu sockets, %zu files\n",
		      (long long)*reuses, seen.commands, seen.sockets, seen.files);
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = { TEST(no_value_lands_on_the_next_owner_of_a_pid) };

	sandbox_enter(arguments);
	marks_init(arguments);
	return run_on_each_frame_path(tests, COUNT_OF(tests));
}
