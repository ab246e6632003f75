/*
 * measure_command COMMAND...: the CPU time and peak memory of a command's whole process tree.
 *
 * Both are lower bounds: a peak can fall between two samples, and an orphan that exits takes its
 * CPU time with it.
 */
#include "example.h"

#include <errno.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

struct usage {
	double cpu_seconds;
	double rss_bytes;
	size_t processes;
};

static void sample(struct isotop_collector *collector, struct usage *peak)
{
	struct isotop_snapshot *snapshot;
	const struct isotop_process *process;
	struct usage now = { 0 };

	check(isotop_collector_sample(collector, &snapshot), "sample");
	for (; (process = isotop_snapshot_process(snapshot, now.processes)); now.processes++) {
		now.cpu_seconds += process->cpu_seconds + process->children_cpu_seconds;
		now.rss_bytes += (double)process->rss_bytes;
	}
	isotop_snapshot_unref(snapshot);

	if (now.cpu_seconds > peak->cpu_seconds)
		peak->cpu_seconds = now.cpu_seconds;
	if (now.rss_bytes > peak->rss_bytes)
		peak->rss_bytes = now.rss_bytes;
	if (now.processes > peak->processes)
		peak->processes = now.processes;
}

int main(int argc, char **argv)
{
	struct isotop_collector *collector;
	struct isotop_options *options;
	struct usage peak = { 0 };
	siginfo_t end = { 0 };
	char tree[16];
	pid_t child;

	if (argc < 2) {
		fputs("usage: measure_command COMMAND...\n", stderr);
		return 2;
	}
	check(-posix_spawnp(&child, argv[1], NULL, NULL, argv + 1, environ), argv[1]);

	snprintf(tree, sizeof(tree), "%d", child);
	check(isotop_options_new(&options), "options");
	check(isotop_options_set(options, "scope.tree", tree), "scope.tree");
	check(isotop_options_set(options, "without", "all"), "without");
	check(isotop_collector_new(options, &collector), "collector");
	isotop_options_free(options);

	/* WNOWAIT leaves a zombie, from which the last sample reads the final CPU time. */
	while (end.si_pid == 0) {
		usleep(50000);
		if (waitid(P_PID, (id_t)child, &end, WEXITED | WNOHANG | WNOWAIT) < 0)
			check(-errno, "waitid");
		sample(collector, &peak);
	}
	isotop_collector_free(collector);

	fprintf(stderr, "%.2f s of CPU; at most %.1f MiB and %zu processes\n", peak.cpu_seconds,
		peak.rss_bytes / MIB, peak.processes);
	return end.si_code == CLD_EXITED ? end.si_status : 128 + end.si_status;
}
