/* Are any life events lost at the highest fork rate of one core, at ten samples a second? */
#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <isotop/isotop.h>

#define STORM_SECONDS 3
#define QUIET_SAMPLES 5

struct tally {
	unsigned long forks;
	unsigned long exits;
	unsigned long records;
	unsigned long long dropped;
	bool pending;
	bool connector;
	bool taskstats;
};

static _Noreturn void fail(const char *what, int error)
{
	fprintf(stderr, "events: %s: %s\n", what, strerror(-error));
	exit(2);
}

static int end_at_once(void *unused)
{
	return 0;
}

/* A child that shares the memory and ends at once is the cheapest process there is. */
static void storm(unsigned long *made)
{
	static _Alignas(16) char stack[65536];
	int64_t end_ns = isotop_now_ns() + STORM_SECONDS * INT64_C(1000000000);
	cpu_set_t core;

	CPU_ZERO(&core);
	CPU_SET(sched_getcpu(), &core);
	sched_setaffinity(0, sizeof(core), &core);
	while (isotop_now_ns() < end_ns) {
		pid_t pid = clone(end_at_once, stack + sizeof(stack),
				  CLONE_VM | CLONE_VFORK | SIGCHLD, NULL);

		*made += pid > 0 && waitpid(pid, NULL, 0) == pid;
	}
	_exit(0);
}

static bool has_source(const struct isotop_snapshot *snapshot, const char *name)
{
	const char *const *source = isotop_snapshot_sources(snapshot);

	while (*source && strcmp(*source, name) != 0)
		source++;
	return *source != NULL;
}

static void sample(struct isotop_collector *collector, pid_t parent, struct tally *tally)
{
	const struct isotop_life_event *event;
	struct isotop_snapshot *snapshot;

	usleep(100000);

	int error = isotop_collector_sample(collector, &snapshot);

	if (error)
		fail("sample", error);
	for (size_t i = 0; (event = isotop_snapshot_life_event(snapshot, i)); i++) {
		if (event->ppid != parent)
			continue;
		tally->forks += strcmp(event->kind, "fork") == 0;
		tally->exits += strcmp(event->kind, "exit") == 0;
		tally->records += event->cpu_state == ISOTOP_STATE_KNOWN;
	}
	tally->dropped = isotop_snapshot_life_events_loss(snapshot)->life_events_dropped;
	tally->pending = !has_source(snapshot, "life_events");
	tally->connector = has_source(snapshot, "proc_connector");
	tally->taskstats = has_source(snapshot, "taskstats");
	isotop_snapshot_unref(snapshot);
}

static double cpu_seconds(void)
{
	return (double)clock() / CLOCKS_PER_SEC;
}

int main(void)
{
	unsigned long *made = mmap(NULL, sizeof(*made), PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct isotop_collector *collector;
	struct isotop_options *options;
	struct tally tally = { .pending = true };

	if (made == MAP_FAILED || isotop_options_new(&options) < 0 ||
	    isotop_options_set(options, "without", "all") < 0 ||
	    isotop_options_set(options, "demand", "life_events") < 0 ||
	    isotop_options_set(options, "frame_path", "cpuclock") < 0 ||
	    isotop_collector_new(options, &collector) < 0)
		fail("cannot make a collector", -ENOMEM);
	isotop_options_free(options);
	for (int i = 0; i < 100 && tally.pending; i++)
		sample(collector, -1, &tally);
	if (!tally.connector)
		fail("the proc connector is needed, outside any sandbox", -ENOTSUP);

	double began = cpu_seconds();
	pid_t parent = fork();

	if (parent < 0)
		fail("fork", -errno);
	if (parent == 0)
		storm(made);
	while (waitpid(parent, NULL, WNOHANG) == 0)
		sample(collector, parent, &tally);

	double used = cpu_seconds() - began;

	for (int i = 0; i < QUIET_SAMPLES; i++)
		sample(collector, parent, &tally);
	isotop_collector_free(collector);

	printf("life events: %lu processes a second for %d s, sampled ten times a second\n",
	       *made / STORM_SECONDS, STORM_SECONDS);
	printf("  made %lu, forks %lu, exits %lu, with usage %lu, dropped %llu\n", *made,
	       tally.forks, tally.exits, tally.records, tally.dropped);
	printf("  cost %.1f%% of a core, %.1f us a process\n", 100 * used / STORM_SECONDS,
	       1e6 * used / (double)*made);
	return !*made || tally.dropped || tally.forks != *made || tally.exits != *made ||
	       (tally.taskstats && tally.records != *made);
}
