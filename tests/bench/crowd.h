/* A crowd is a workload: processes that each run the same function with a number of their own. */
#pragma once

#include <err.h>
#include <netinet/in.h>
#include <sys/types.h>

struct member {
	int number;
	int crowd_size;
	int folder; /* For its files. */
	int ready;  /* For member_is_ready(). */
};

struct kind {
	const char *name;
	/* Optional. Runs once, before the members are forked. */
	void (*prepare)(int folder);
	/* Opens what the member holds, calls member_is_ready(), and then works for ever. */
	void (*run)(const struct member *member);
};

extern const struct kind quiet_crowd, busy_crowd, forking_crowd;
extern const struct kind host_crowd, database_crowd, connections_crowd, idle_crowd,
	namespaces_crowd;

void member_is_ready(const struct member *member);

/* A child that ends with the thread that forked it. */
pid_t fork_follower(void);

_Noreturn void sleep_for_ever(void);

/* End the program if a system call has failed, and otherwise return its result. */
static inline int must(ssize_t result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return (int)result;
}

/* Sockets on the IPv4 loopback address. */
int open_bound(int type, int port);
int open_listener(int port);
int open_connected(int type, int port);
