/*
 * crowd KIND COUNT FOLDER: start the processes of a workload, print "ready", and keep them until
 * the input ends. Each holds 8 Unix sockets, 8 pipe ends and 16 files of its own in FOLDER.
 */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "timing.h"

struct kind {
	const char *name;
	int one_in; /* So many processes have one among them that wakes. */
	double wake_ms;
	int forks; /* Whether those that wake fork a child each time, which lives to the next. */
};

static const struct kind kinds[] = {
	{ "quiet", 20, 50, 0 },
	{ "busy", 1, 90, 0 },
	{ "forking", 100, 250, 1 },
};

static void open_descriptors(int folder, int number)
{
	char name[32];
	int ends[2];

	for (int i = 0; i < 4; i++) {
		if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0 || pipe(ends) < 0)
			err(1, "cannot make sockets and pipes");
	}
	for (int i = 0; i < 16; i++) {
		snprintf(name, sizeof(name), "%d-%d", number, i);
		if (openat(folder, name, O_RDWR | O_CREAT, 0600) < 0)
			err(1, "cannot make a file");
	}
}

static pid_t fork_follower(void)
{
	pid_t pid = fork();

	if (pid < 0)
		err(1, "cannot fork");
	if (pid == 0)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	return pid;
}

static _Noreturn void sleep_for_ever(void)
{
	for (;;)
		pause();
}

/* `phase`, from 0 to 1, spreads the wakers over the period. */
static _Noreturn void wake_for_ever(const struct kind *kind, double phase)
{
	pid_t child = 0;

	for (;;) {
		int64_t period =
			(int64_t)(clock_ms(CLOCK_MONOTONIC) / kind->wake_ms - phase + 0.01);

		sleep_until_ms(((double)period + 1 + phase) * kind->wake_ms);
		if (child && kill(child, SIGKILL) == 0)
			waitpid(child, NULL, 0);
		if (kind->forks && (child = fork_follower()) == 0)
			sleep_for_ever();
	}
}

static const struct kind *find_kind(const char *name)
{
	for (size_t i = 0; i < sizeof(kinds) / sizeof(*kinds); i++) {
		if (strcmp(name, kinds[i].name) == 0)
			return &kinds[i];
	}
	errx(2, "'%s' is not one of quiet, busy, forking", name);
}

int main(int count, char **arguments)
{
	if (count != 4)
		errx(2, "usage: crowd KIND COUNT FOLDER");

	const struct kind *kind = find_kind(arguments[1]);
	int size = atoi(arguments[2]);
	int folder = open(arguments[3], O_DIRECTORY);
	int ready[2];
	char byte;

	if (folder < 0 || pipe(ready) < 0)
		err(1, "%s", arguments[3]);
	for (int number = 0; number < size; number++) {
		if (fork_follower() != 0)
			continue;
		open_descriptors(folder, number);
		close(folder);
		close(ready[0]);
		if (write(ready[1], "", 1) != 1 || close(ready[1]) < 0)
			return 1;
		if (number % kind->one_in == 0)
			wake_for_ever(kind, (double)number / size);
		sleep_for_ever();
	}
	close(ready[1]);
	while (size > 0 && read(ready[0], &byte, 1) == 1)
		size--;
	if (size > 0)
		errx(1, "%d processes did not start", size);
	puts("ready");
	fflush(stdout);
	while (read(STDIN_FILENO, &byte, 1) > 0)
		continue;
	return 0;
}
