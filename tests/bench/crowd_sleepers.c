/* Crowds of single threads. Each holds 8 Unix sockets, 8 pipe ends and 16 files of its own. */
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/wait.h>
#include <unistd.h>

#include "crowd.h"
#include "timing.h"

static void open_descriptors(const struct member *member)
{
	char name[32];
	int ends[2];

	for (int i = 0; i < 4; i++) {
		must(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), "socketpair");
		must(pipe(ends), "pipe");
	}
	for (int i = 0; i < 16; i++) {
		snprintf(name, sizeof(name), "%d-%d", member->number, i);
		must(openat(member->folder, name, O_RDWR | O_CREAT, 0600), name);
	}
}

/*
 * One member in `one_in` wakes every `wake_ms`, and those are spread over that period. With
 * `forks`, it forks a child each time, which lives to the next.
 */
static _Noreturn void run(const struct member *member, int one_in, double wake_ms, bool forks)
{
	double phase = (double)member->number / member->crowd_size;
	pid_t child = 0;

	open_descriptors(member);
	member_is_ready(member);
	if (member->number % one_in != 0)
		sleep_for_ever();
	for (;;) {
		int64_t period = (int64_t)(clock_ms(CLOCK_MONOTONIC) / wake_ms - phase + 0.01);

		sleep_until_ms(((double)period + 1 + phase) * wake_ms);
		if (child && kill(child, SIGKILL) == 0)
			waitpid(child, NULL, 0);
		if (forks && (child = fork_follower()) == 0)
			sleep_for_ever();
	}
}

static void run_quiet(const struct member *member)
{
	run(member, 20, 50, false);
}

static void run_busy(const struct member *member)
{
	run(member, 1, 90, false);
}

static void run_forking(const struct member *member)
{
	run(member, 100, 250, true);
}

const struct kind quiet_crowd = { "quiet", .run = run_quiet };
const struct kind busy_crowd = { "busy", .run = run_busy };
const struct kind forking_crowd = { "forking", .run = run_forking };
