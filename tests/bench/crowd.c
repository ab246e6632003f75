/*
 * crowd KIND COUNT FOLDER: start so many processes of a workload, print "ready" once they all are,
 * and keep them until the input ends. Their files go into FOLDER.
 */
#include "crowd.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

static const struct kind *const kinds[] = {
	&quiet_crowd,	 &busy_crowd,	     &forking_crowd, &host_crowd,
	&database_crowd, &connections_crowd, &idle_crowd,    &namespaces_crowd,
};

void member_is_ready(const struct member *member)
{
	close(member->folder);
	must(write(member->ready, "", 1), "write");
	close(member->ready);
}

pid_t fork_follower(void)
{
	pid_t pid = must(fork(), "fork");

	if (pid == 0)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	return pid;
}

_Noreturn void sleep_for_ever(void)
{
	for (;;)
		pause();
}

static struct sockaddr_in loopback(int port)
{
	return (struct sockaddr_in){ AF_INET, htons((uint16_t)port), { htonl(INADDR_LOOPBACK) } };
}

int open_bound(int type, int port)
{
	struct sockaddr_in address = loopback(port);
	int fd = must(socket(AF_INET, type, 0), "socket");

	/* An earlier crowd may have left connections in TIME_WAIT. */
	must(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)), "setsockopt");
	must(bind(fd, (struct sockaddr *)&address, sizeof(address)), "bind");
	return fd;
}

int open_listener(int port)
{
	int fd = open_bound(SOCK_STREAM, port);

	must(listen(fd, 128), "listen");
	return fd;
}

int open_connected(int type, int port)
{
	struct sockaddr_in address = loopback(port);
	int fd = must(socket(AF_INET, type, 0), "socket");

	must(connect(fd, (struct sockaddr *)&address, sizeof(address)), "connect");
	return fd;
}

static const struct kind *find_kind(const char *name)
{
	for (size_t i = 0; i < sizeof(kinds) / sizeof(kinds[0]); i++) {
		if (strcmp(name, kinds[i]->name) == 0)
			return kinds[i];
	}
	errx(2, "there is no crowd '%s'", name);
}

static void allow_all_descriptors(void)
{
	struct rlimit limit;

	must(getrlimit(RLIMIT_NOFILE, &limit), "getrlimit");
	limit.rlim_cur = limit.rlim_max;
	must(setrlimit(RLIMIT_NOFILE, &limit), "setrlimit");
}

int main(int count, char **arguments)
{
	if (count != 4)
		errx(2, "usage: crowd KIND COUNT FOLDER");

	const struct kind *kind = find_kind(arguments[1]);
	int size = atoi(arguments[2]);
	int folder = must(open(arguments[3], O_DIRECTORY), arguments[3]);
	int ready[2];
	char byte;

	allow_all_descriptors();
	if (kind->prepare)
		kind->prepare(folder);
	must(pipe(ready), "pipe");
	for (int number = 0; number < size; number++) {
		if (fork_follower() == 0) {
			close(ready[0]);
			kind->run(&(struct member){ number, size, folder, ready[1] });
		}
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
