/*
 * The made-up machine is written as text, by column name, so the schema does the rest.
 *
 * A row is "key=value|key=value", and the first of two equal keys counts. A number is a sum of
 * products of: amounts such as 1.5M; `t`, the uptime in seconds; `~`, which sways around 1 as time
 * passes; and other keys of the row that hold an amount. Times count from the boot. "io=?pending"
 * sets a state, and a column that gets no value is none.
 *
 * The first block that names a table lists its rows. A later block for the same table adds values:
 * its `common` to every row, and each of its `rows` to those that have its first "key=value". So a
 * source brings its tables, and its columns of other tables, in a file of its own: see
 * demo_pipes.c.
 */
#pragma once

#include <stddef.h>

struct demo_block {
	const char *table;
	const char *common;	 /* What follows each row. */
	const char *const *rows; /* Up to a NULL, in the order of their processes. May be NULL. */
};

/* clang-format off */
#define ROWS(...) (const char *const[]){ __VA_ARGS__, NULL }

/* The start times that go with `pid` and `peer_pid`. */
#define OWNED "start_ticks=pid*10|peer_start_ticks=peer_pid*10|"

/* The cgroups that several files name. */
#define CONTAINER_ID "5f2c9d1e7a4b3c8d6e0f1a2b3c4d5e6f7a8b9c0d1e2f3a4b5c6d7e8f9a0b1c2d"
#define CONTAINER "/system.slice/docker-" CONTAINER_ID ".scope"
#define TERMINAL "/user.slice/user-1000.slice/user@1000.service/app.slice/terminal.service"

/* One row for each file. demo_NAME.c defines demo_NAME: blocks up to one with no table. */
#define EACH_DEMO_FILE(FILE) \
	FILE(machine) \
	FILE(hooks) \
	FILE(totals) \
	FILE(disks) \
	FILE(interfaces) \
	FILE(filesystems) \
	FILE(sensors) \
	FILE(gpu_usage) \
	FILE(system_detail) \
	FILE(cgroup_detail) \
	FILE(delays) \
	FILE(handles) \
	FILE(limits) \
	FILE(process_detail) \
	FILE(pipes)
/* clang-format on */

#define DECLARE_DEMO_FILE(name) extern const struct demo_block demo_##name[];
EACH_DEMO_FILE(DECLARE_DEMO_FILE)

/* Processes that start later do not make the snapshot incomplete. */
#define DEMO_HORIZON_TICKS 40000
