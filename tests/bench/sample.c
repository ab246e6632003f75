/*
 * sample steady INTERVAL_MS CYCLES [KEY=VALUE]...: time the samples of so many whole cycles.
 * sample first [KEY=VALUE]...: time a new collector up to the rows of its first cycle.
 */
#include <err.h>
#include <errno.h>
#include <malloc.h>
#include <poll.h>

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

	while (cycles > 0) {
		pace_begin_sample(&pace);
		cycles -= poll(&cycle_ended, 1, 0);
		isotop_snapshot_unref(snapshot);
		check(isotop_collector_sample(collector, &snapshot), "sample");
		pace_end_sample(&pace);
	}
	printf("{\"processes\": %zu, \"peak_mib\": %.2f, ", isotop_snapshot_process_count(snapshot),
	       memory_mib("VmHWM:") - before_mib);
	printf("\"sockets\": %zu, \"files\": %zu, ", count_rows(snapshot, "sockets"),
	       count_rows(snapshot, "files"));
	pace_print(&pace);
	printf(", \"held_mib\": %.2f}\n", allocated_mib());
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
	printf("{\"sockets\": %zu, \"files\": %zu, ", count_rows(snapshot, "sockets"),
	       count_rows(snapshot, "files"));
	printf("\"pipes\": %zu, ", count_rows(snapshot, "pipes"));
	printf("\"pass_ms\": %.2f}\n", clock_ms(CLOCK_MONOTONIC) - began_ms);
	isotop_snapshot_unref(snapshot);
	isotop_collector_free(collector);
}

int main(int count, char **arguments)
{
	if (count >= 4 && strcmp(arguments[1], "steady") == 0)
		time_steady_state(atof(arguments[2]), atoi(arguments[3]), arguments + 4);
	else if (count >= 2 && strcmp(arguments[1], "first") == 0)
		time_first_pass(arguments + 2);
	else
		errx(2, "usage: sample steady INTERVAL_MS CYCLES | first  [KEY=VALUE]...");
	return 0;
}
