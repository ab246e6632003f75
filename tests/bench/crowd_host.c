/*
 * Crowds with TCP connections and network namespaces.
 *
 * `host` is a container host. Every member holds 16 memory files and a log that all share, and of
 * each 44 members:
 *
 *	35 are daemons, of which one in ten wakes every 200 ms. The first writes to the log.
 *	 4 are runtimes with 100 threads, two of which wake every 100 ms.
 *	 1 is a proxy with both ends of 600 connections, 30 of which take turns to talk.
 *	 4 are containers, each with a network namespace and a listener in it.
 *
 * In `connections`, each member has both ends of 1,000 connections. The members of `idle` only
 * sleep, and those of `namespaces` each do so in an empty network namespace.
 */
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include "crowd.h"

#define FIRST_PORT 8000
#define PROXY_CONNECTIONS 600

struct connection {
	int client;
	int server;
};

static int shared_log;

static void open_log(int folder)
{
	shared_log = must(memfd_create("log", 0), "memfd_create");
}

static _Noreturn void wake_for_ever(unsigned wake_ms)
{
	for (;;)
		usleep(wake_ms * 1000);
}

static _Noreturn void run_daemon(const struct member *member)
{
	member_is_ready(member);
	while (member->number == 0) {
		must(write(shared_log, "line\n", 5), "write");
		usleep(200000);
	}
	if (member->number % 10 == 0)
		wake_for_ever(200);
	sleep_for_ever();
}

static void *waking_thread(void *unused)
{
	wake_for_ever(100);
}

static void *sleeping_thread(void *unused)
{
	sleep_for_ever();
}

static _Noreturn void run_runtime(const struct member *member)
{
	pthread_t thread;

	for (int i = 0; i < 99; i++) {
		if (pthread_create(&thread, NULL, i < 2 ? waking_thread : sleeping_thread, NULL))
			errx(1, "cannot start a thread");
	}
	member_is_ready(member);
	sleep_for_ever();
}

static void open_connections(int port, struct connection *connections, int count)
{
	int listener = open_listener(port);

	for (int i = 0; i < count; i++) {
		connections[i].client = open_connected(SOCK_STREAM, port);
		connections[i].server = must(accept(listener, NULL, NULL), "accept");
		/* A reset at the end leaves nothing in TIME_WAIT for the next measure to list. */
		must(setsockopt(connections[i].client, SOL_SOCKET, SO_LINGER,
				&(struct linger){ .l_onoff = 1 }, sizeof(struct linger)),
		     "setsockopt");
	}
}

static _Noreturn void run_proxy(const struct member *member, int port)
{
	struct connection connections[PROXY_CONNECTIONS];
	char message[512] = "";

	open_connections(port, connections, PROXY_CONNECTIONS);
	member_is_ready(member);
	for (int turn = 0;; turn = (turn + 1) % 30) {
		must(write(connections[turn].client, message, sizeof(message)), "write");
		must(read(connections[turn].server, message, sizeof(message)), "read");
		usleep(50000);
	}
}

static _Noreturn void run_container(const struct member *member)
{
	must(unshare(CLONE_NEWNET), "unshare");
	/* With no address, listen(2) takes a free port on all of them. */
	must(listen(must(socket(AF_INET, SOCK_STREAM, 0), "socket"), 128), "listen");
	member_is_ready(member);
	sleep_for_ever();
}

static void run_host(const struct member *member)
{
	int share = member->crowd_size / 44;

	for (int i = 0; i < 16; i++)
		must(memfd_create("file", 0), "memfd_create");
	if (member->number < 35 * share)
		run_daemon(member);
	if (member->number < 39 * share)
		run_runtime(member);
	if (member->number < 40 * share)
		run_proxy(member, FIRST_PORT + member->number - 39 * share);
	run_container(member);
}

static _Noreturn void run_idle(const struct member *member)
{
	member_is_ready(member);
	sleep_for_ever();
}

static void run_connections(const struct member *member)
{
	struct connection connections[1000];

	open_connections(FIRST_PORT + member->number, connections, 1000);
	run_idle(member);
}

static void run_namespaces(const struct member *member)
{
	must(unshare(CLONE_NEWNET), "unshare");
	run_idle(member);
}

const struct kind host_crowd = { "host", open_log, run_host };
const struct kind connections_crowd = { "connections", .run = run_connections };
const struct kind idle_crowd = { "idle", .run = run_idle };
const struct kind namespaces_crowd = { "namespaces", .run = run_namespaces };
