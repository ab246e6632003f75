/*
 * Processes, sockets and demand come and go while all is recorded, and memory stays level.
 * ISOTOP_CHURN_SECONDS sets for how long.
 */
#include <arpa/inet.h>
#include <sys/wait.h>

#include "faults/allocator.h"
#include "faults/marked.h"
#include "support/random.h"

#define POOL 40
#define QUARTERS 4

/* Closing with no linger leaves no TIME_WAIT, whose rows would pile up for a minute. */
static void open_things(int listener, const struct sockaddr_in *address)
{
	int client = socket(AF_INET, SOCK_STREAM, 0);
	int ends[2];

	require(setsockopt(client, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 },
			   sizeof(struct linger)) == 0);
	require(connect(client, (const struct sockaddr *)address, sizeof(*address)) == 0);
	require(accept(listener, NULL, NULL) >= 0 && write(client, "hello", 5) == 5);
	require(pipe(ends) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	require(fcntl(open("/proc/self/exe", O_RDONLY), F_SETLK,
		      &(struct flock){ .l_type = F_RDLCK }) == 0);
}

static void churn(struct child *self)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	pid_t pool[POOL] = { 0 };

	require(bind(listener, (struct sockaddr *)&address, sizeof(address)) == 0 &&
		listen(listener, POOL) == 0);
	require(getsockname(listener, (struct sockaddr *)&address,
			    &(socklen_t){ sizeof(address) }) == 0);
	for (uint64_t token = 0;; token++) {
		pid_t *pid = &pool[token % POOL];

		if (token == POOL)
			child_pause(self);
		if (*pid)
			require(kill(*pid, SIGKILL) == 0 && waitpid(*pid, NULL, 0) == *pid);
		mark_self(token);
		*pid = fork();
		require(*pid >= 0);
		if (*pid == 0) {
			open_things(listener, &address);
			child_rest();
		}
		self->values[0]++;
		usleep(5000);
	}
}

static uint64_t all_sources(const struct isotop_collector *collector)
{
	const struct isotop_source *source;
	uint64_t sources = 0;

	for (size_t i = 0; (source = isotop_schema_source(isotop_collector_schema(collector), i));
	     i++)
		sources |= source->bit;
	return sources;
}

static void memory_levels_off(void **state)
{
	const char *setting = getenv("ISOTOP_CHURN_SECONDS");
	int64_t quarter_ns = (setting ? strtoll(setting, NULL, 10) : 6) * NS_PER_SECOND / QUARTERS;
	struct child *churner = child_start_as(100, churn, NULL);
	volatile int64_t *births = &churner->values[0];
	struct isotop_collector *collector = COLLECTOR("period_ms=20", "journal.linger_ms=100");
	int64_t mean_bytes[QUARTERS];
	struct sightings seen = { 0 };
	struct isotop_recorder *recorder;
	uint64_t seed = 3;

	assert_ok(isotop_recorder_new(&recorder));
	assert_ok(isotop_recorder_set(recorder, "keep", "20M"));
	assert_ok(isotop_recorder_open(recorder, scratch_path("recording")));
	child_resume(churner);
	for (size_t quarter = 0; quarter < QUARTERS; quarter++) {
		int64_t end_ns = isotop_now_ns() + quarter_ns;
		int64_t least_births = *births + (int64_t)3 * POOL;
		int64_t sum_bytes = 0;
		int64_t readings = 0;

		for (unsigned step = 0;
		     isotop_now_ns() < end_ns || *births < least_births || step < 40; step++) {
			struct isotop_snapshot *snapshot;

			/* Memory is compared under one demand: all, after a random stretch. */
			uint64_t demand =
				step % 20 < 10 ? random_below(&seed, UINT64_MAX) : UINT64_MAX;

			assert_ok(isotop_collector_set_demand(collector,
							      demand & all_sources(collector)));
			assert_ok(isotop_collector_refresh(collector, PATIENCE_MS));
			assert_ok(isotop_collector_sample(collector, &snapshot));
			check_marks(snapshot, churner->pid + 1, &seen);
			assert_ok(isotop_recorder_add(recorder, snapshot));
			isotop_snapshot_unref(snapshot);
			if (step % 20 >= 15) {
				sum_bytes += allocator_live_bytes();
				readings++;
			}
		}
		/* One reading depends on which streams and scans happen to be alive. */
		mean_bytes[quarter] = sum_bytes / readings;
		print_message(
			"after %lld processes: %lld bytes held, %zu descriptors, %zu threads\n",
			(long long)*births, (long long)mean_bytes[quarter],
			count_entries("/proc/self/fd"), count_threads("isotop-"));
		assert_true(count_entries("/proc/self/fd") < 64 && count_threads("isotop-") < 16);
	}
	assert_ok(isotop_recorder_close(recorder));
	isotop_recorder_free(recorder);
	assert_true(seen.sockets > 0 && seen.files > 0);
	assert_between(mean_bytes[QUARTERS - 1], 0,
		       1.15 * (double)GREATEST(mean_bytes[0], mean_bytes[1]));
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = { TEST(memory_levels_off) };

	sandbox_enter(arguments);
	marks_init(arguments);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
