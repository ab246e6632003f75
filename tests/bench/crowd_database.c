/*
 * A database server and its clients, where little sleeps for long. Every member holds 40 of 200
 * shared table files, 6 Unix sockets and a UDP socket, and inherits a TCP listener. It wakes every
 * 250 ms to write to a table, pass a message over a Unix socket and send a datagram. One in ten is
 * also a client: it keeps 50 TCP connections, and at each waking replaces the oldest and talks on
 * five others. The closed ones stay in TIME_WAIT.
 */
#include <fcntl.h>
#include <unistd.h>

#include "crowd.h"
#include "timing.h"

#define DATABASE_PORT 5432
#define STATISTICS_PORT 8125
#define FIRST_POOL_PORT 9000
#define TABLES 200
#define TABLES_EACH 40
#define POOL_SIZE 50
#define WAKE_MS 250

struct pool {
	int port;
	int listener;
	int clients[POOL_SIZE];
	int servers[POOL_SIZE];
};

static void open_shared_sockets(int folder)
{
	open_listener(DATABASE_PORT);
	open_bound(SOCK_DGRAM, STATISTICS_PORT);
}

static void pass_message(int from, int to)
{
	char message[256] = "";

	must(write(from, message, sizeof(message)), "write");
	must(read(to, message, sizeof(message)), "read");
}

static void pool_connect(struct pool *pool, unsigned slot)
{
	pool->clients[slot] = open_connected(SOCK_STREAM, pool->port);
	pool->servers[slot] = must(accept(pool->listener, NULL, NULL), "accept");
}

static void pool_work(struct pool *pool, unsigned turn)
{
	unsigned oldest = turn % POOL_SIZE;

	close(pool->clients[oldest]);
	close(pool->servers[oldest]);
	pool_connect(pool, oldest);
	for (unsigned i = 0; i < 5; i++) {
		unsigned slot = (turn * 5 + i) % POOL_SIZE;

		pass_message(pool->clients[slot], pool->servers[slot]);
	}
}

static void run_database(const struct member *member)
{
	struct pool pool = { .port = FIRST_POOL_PORT + member->number, .listener = -1 };
	int statistics = open_connected(SOCK_DGRAM, STATISTICS_PORT);
	int tables[TABLES_EACH];
	int ends[3][2];
	char name[32];

	for (int i = 0; i < TABLES_EACH; i++) {
		snprintf(name, sizeof(name), "table-%d", (member->number * 7 + i) % TABLES);
		tables[i] = must(openat(member->folder, name, O_WRONLY | O_CREAT | O_APPEND, 0600),
				 name);
	}
	for (int i = 0; i < 3; i++)
		must(socketpair(AF_UNIX, SOCK_STREAM, 0, ends[i]), "socketpair");
	if (member->number % 10 == 0)
		pool.listener = open_listener(pool.port);
	for (unsigned slot = 0; pool.listener >= 0 && slot < POOL_SIZE; slot++)
		pool_connect(&pool, slot);
	member_is_ready(member);

	double wake_ms = clock_ms(CLOCK_MONOTONIC) + member->number % WAKE_MS;

	for (unsigned turn = 0;; turn++) {
		sleep_until_ms(wake_ms += WAKE_MS);
		must(write(tables[turn % TABLES_EACH], "row\n", 4), "write");
		pass_message(ends[turn % 3][0], ends[turn % 3][1]);
		must(write(statistics, "query", 5), "write");
		if (pool.listener >= 0)
			pool_work(&pool, turn);
	}
}

const struct kind database_crowd = { "database", open_shared_sockets, run_database };
