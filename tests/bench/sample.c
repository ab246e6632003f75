/*
 * sample steady INTERVAL_MS CYCLES [KEY=VALUE]...: time the samples of so many whole cycles.
 * sample first [KEY=VALUE]...: time a new collector up to the rows of its first cycle.
 * sample refresh CYCLES [KEY=VALUE]...: the background's CPU time for a cycle, with no pauses.
 */
#include <err.h>
#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <stdbool.h>

#include <isotop/isotop.h>

#include "timing.h"

#define PATIENCE_MS 120000

static void log_error(void *data, enum isotop_log_level level, const char *message)
{
	if (level == ISOTOP_LOG_ERROR)
		warnx("%s", message);
}

static struct isotop_collector *open_collector(char **settings)
{
	struct isotop_options *options;
	struct isotop_collector *collector;

	check(isotop_options_new(&options), "isotop_options_new");
	isotop_options_set_log(options, log_error, NULL);
	for (; *settings; settings++) {
		const char *key = strsep(settings, "=");

		if (isotop_options_set(options, key, *settings ? *settings : "") < 0)
			errx(2, "%s", isotop_options_error(options));
	}
	if (isotop_collector_new(options, &collector) < 0)
		exit(1);
	isotop_options_free(options);
	return collector;
}

/* A line of /proc/self/status, in MiB. */
static double memory_mib(const char *key)
{
	FILE *status = fopen("/proc/self/status", "re");
	char line[256];
	double kib = 0;

	if (!status)
		err(1, "/proc/self/status");
	while (fgets(line, sizeof(line), status)) {
		if (strncmp(line, key, strlen(key)) == 0)
			kib = atof(line + strlen(key));
	}
	fclose(status);
	return kib / 1024;
}

static double allocated_mib(void)
{
	struct mallinfo2 heap = mallinfo2();

	return (double)(heap.uordblks + heap.hblkhd) / (1 << 20);
}

static size_t count_rows(const struct isotop_snapshot *snapshot, const char *name)
{
	const struct isotop_table *table =
		isotop_schema_find_table(isotop_snapshot_schema(snapshot), name);

	return table ? isotop_snapshot_row_count(snapshot, table) : 0;
}

static void print_counts(const struct isotop_snapshot *snapshot)
{
	static const char *const tables[] = { "processes", "sockets", "files", "pipes" };

	for (size_t i = 0; i < sizeof(tables) / sizeof(*tables); i++)
		printf("\"%s\": %zu, ", tables[i], count_rows(snapshot, tables[i]));
}

static bool ends_before_next_sample(struct pollfd *cycle_ended, const struct pace *pace)
{
	double wait_ms = pace->sample_began_ms + pace->interval_ms - clock_ms(CLOCK_MONOTONIC);

	return poll(cycle_ended, 1, wait_ms > 0 ? (int)wait_ms : 0) == 1 && pace->samples > 0;
}

static void time_steady_state(double interval_ms, int cycles, char **settings)
{
	double before_mib = memory_mib("VmRSS:");
	struct isotop_collector *collector = open_collector(settings);
	struct pollfd cycle_ended = { .fd = isotop_collector_fd(collector), .events = POLLIN };
	struct isotop_snapshot *snapshot;

	/* This ends with a cycle, and so does the loop: the background is counted in full. */
	check(isotop_collector_settle(collector, 0, PATIENCE_MS, &snapshot), "settle");
	if (!isotop_snapshot_is_complete(snapshot))
		errx(1, "the collector did not settle");

	struct pace pace = pace_start(interval_ms);

	while (cycles > 1 || !ends_before_next_sample(&cycle_ended, &pace)) {
		pace_begin_sample(&pace);
		cycles -= poll(&cycle_ended, 1, 0);
		isotop_snapshot_unref(snapshot);
		check(isotop_collector_sample(collector, &snapshot), "sample");
		pace_end_sample(&pace);
		if (cycles == 0)
			break;
	}
	printf("{");
	pace_print(&pace);
	/* This lets go of the results of the cycle before. */
	isotop_snapshot_unref(snapshot);
	check(isotop_collector_sample(collector, &snapshot), "sample");
	printf(", \"peak_mib\": %.2f, ", memory_mib("VmHWM:") - before_mib);
	print_counts(snapshot);
	printf("\"held_mib\": %.2f}\n", allocated_mib());
	isotop_snapshot_unref(snapshot);
	isotop_collector_free(collector);
}

static void time_first_pass(char **settings)
{
	double began_ms = clock_ms(CLOCK_MONOTONIC);
	struct isotop_collector *collector = open_collector(settings);
	struct pollfd cycle_ended = { .fd = isotop_collector_fd(collector), .events = POLLIN };
	struct isotop_snapshot *snapshot;

	check(isotop_collector_sample(collector, &snapshot), "sample");
	isotop_snapshot_unref(snapshot);
	if (poll(&cycle_ended, 1, PATIENCE_MS) != 1)
		errx(1, "the first cycle did not end");
	check(isotop_collector_sample(collector, &snapshot), "sample");
	printf("{");
	print_counts(snapshot);
	printf("\"pass_ms\": %.2f}\n", clock_ms(CLOCK_MONOTONIC) - began_ms);
	isotop_snapshot_unref(snapshot);
	isotop_collector_free(collector);
}

static void time_refreshes(int cycles, char **settings)
{
	struct isotop_collector *collector = open_collector(settings);
	struct isotop_snapshot *snapshot;

	check(isotop_collector_refresh(collector, PATIENCE_MS), "refresh");

	double began_ms = clock_ms(CLOCK_PROCESS_CPUTIME_ID) - clock_ms(CLOCK_THREAD_CPUTIME_ID);

	for (int i = 0; i < cycles; i++)
		check(isotop_collector_refresh(collector, PATIENCE_MS), "refresh");

	double ended_ms = clock_ms(CLOCK_PROCESS_CPUTIME_ID) - clock_ms(CLOCK_THREAD_CPUTIME_ID);

	check(isotop_collector_sample(collector, &snapshot), "sample");
	if (isotop_snapshot_sampler(snapshot)->stalled)
		errx(1, "%s", isotop_snapshot_sampler(snapshot)->status);
	printf("{");
	print_counts(snapshot);
	printf("\"cycle_ms\": %.2f}\n", (ended_ms - began_ms) / cycles);
	isotop_snapshot_unref(snapshot);
	isotop_collector_free(collector);
}

int main(int count, char **arguments)
{
	if (count >= 4 && strcmp(arguments[1], "steady") == 0)
		time_steady_state(atof(arguments[2]), atoi(arguments[3]), arguments + 4);
	else if (count >= 2 && strcmp(arguments[1], "first") == 0)
		time_first_pass(arguments + 2);
	else if (count >= 3 && strcmp(arguments[1], "refresh") == 0)
		time_refreshes(atoi(arguments[2]), arguments + 3);
	else
		errx(2,
		     "usage: sample steady INTERVAL_MS CYCLES | first | refresh CYCLES  [KEY=VALUE]...");
	return 0;
}
