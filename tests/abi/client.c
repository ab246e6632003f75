/* A program as a user of the first release wrote it. It is built on the headers in include/ here.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <isotop/isotop.h>

#define check(condition) ((condition) ? (void)0 : fail(#condition))

static _Noreturn void fail(const char *what)
{
	fprintf(stderr, "the client found this false: %s\n", what);
	exit(1);
}

struct doubled {
	struct isotop_reading reading;
	int64_t x_twice_the_pid;
};

static int scan_doubled(struct isotop_scan *scan, void *state)
{
	int64_t factor = isotop_scan_option_number(scan, "x_doubled.factor");

	check(strcmp(isotop_scan_option_text(scan, "x_doubled.factor"), "2") == 0);
	for (size_t i = 0; i < isotop_scan_process_count(scan); i++) {
		struct doubled *part = isotop_scan_add(scan, 0, i);

		if (part)
			part->x_twice_the_pid = factor * isotop_scan_process(scan, i)->pid;
	}
	return 0;
}

static const struct isotop_column columns[] = {
	ISOTOP_COLUMN(doubled, x_twice_the_pid, "", 0, ""),
	{ 0 },
};

static const struct isotop_table tables[] = {
	{ .extends = "processes", .columns = columns, .row_size = sizeof(struct doubled) },
	{ 0 },
};

static const struct isotop_option keys[] = {
	{ .name = "x_doubled.factor", .default_value = "1", .maximum = 9 },
	{ 0 },
};

static const struct isotop_source doubled = {
	.name = "x_doubled",
	.bit = ISOTOP_SOURCE_HOST(0),
	.tables = tables,
	.options = keys,
	.scan = scan_doubled,
};

/* A part of `sockets` that repeats what the scan was shown of each row and of its process. */
struct echo {
	struct isotop_reading reading;
	int32_t x_fd;
	uint32_t x_socket_count;
};

static int scan_echoes(struct isotop_scan *scan, void *state)
{
	size_t self = isotop_scan_find_process(scan, getpid());
	const struct isotop_process_sockets *totals =
		isotop_scan_row(scan, ISOTOP_SOURCE_SOCKETS, "processes", self, 0);
	const struct isotop_socket *row;

	for (size_t i = 0;
	     totals && (row = isotop_scan_row(scan, ISOTOP_SOURCE_SOCKETS, "sockets", self, i));
	     i++) {
		struct echo *part = isotop_scan_add(scan, 0, self);

		check(part);
		part->x_fd = row->fd;
		part->x_socket_count = totals->socket_count;
	}
	return 0;
}

static const struct isotop_column echo_columns[] = {
	ISOTOP_COLUMN(echo, x_fd, "", 0, ""),
	ISOTOP_COLUMN(echo, x_socket_count, "", 0, ""),
	{ 0 },
};

static const struct isotop_table echo_tables[] = {
	{ .extends = "sockets", .columns = echo_columns, .row_size = sizeof(struct echo) },
	{ 0 },
};

static const struct isotop_source echoes = {
	.name = "x_echoes",
	.bit = ISOTOP_SOURCE_HOST(1),
	.needs = ISOTOP_SOURCE_SOCKETS,
	.flags = ISOTOP_ON_BY_DEFAULT,
	.tables = echo_tables,
	.scan = scan_echoes,
};

static union isotop_value cell(const struct isotop_snapshot *snapshot, const char *table,
			       const char *name, size_t row)
{
	const struct isotop_column *column = isotop_table_find_column(
		isotop_schema_find_table(isotop_snapshot_schema(snapshot), table), name);
	union isotop_value value;

	check(column);
	isotop_snapshot_value(snapshot, column, row, &value);
	return value;
}

static void check_own_process(const struct isotop_snapshot *snapshot, const char *program)
{
	size_t self = isotop_snapshot_find_process(snapshot, getpid());
	const struct isotop_process *process = isotop_snapshot_process(snapshot, self);

	check(self > 0 && process && process->pid == getpid() && process->ppid == getppid());
	check(process->scheduling_state == ISOTOP_STATE_KNOWN && process->uid == geteuid());
	check(strcmp(isotop_snapshot_command(snapshot, self)->command, program) == 0);
	check(isotop_snapshot_oom(snapshot, self)->oom_score ==
	      cell(snapshot, "processes", "oom_score", self).integer);
	check(cell(snapshot, "processes", "x_twice_the_pid", self).integer ==
	      2 * (int64_t)getpid());
	check(strcmp(isotop_snapshot_find_source_status(snapshot, "x_doubled")->state, "active") ==
	      0);
}

static void check_echoes(const struct isotop_snapshot *snapshot, const int ends[2])
{
	size_t self = isotop_snapshot_find_process(snapshot, getpid());
	const struct isotop_socket *row;
	size_t found = 0;

	for (size_t i = 0; (row = isotop_snapshot_socket(snapshot, i)); i++) {
		if (row->pid != getpid() || (row->fd != ends[0] && row->fd != ends[1]))
			continue;
		check(cell(snapshot, "sockets", "x_fd", i).integer == row->fd);
		check(cell(snapshot, "sockets", "x_socket_count", i).natural ==
		      cell(snapshot, "processes", "socket_count", self).natural);
		found++;
	}
	check(found == 2);
}

/* The second row of a table shows whether anything takes the size of a row for granted. */
#define SAME(accessor, table, member, kind) \
	check(isotop_snapshot_##accessor(demo, 1)->member == cell(demo, table, #member, 1).kind)

static void check_second_rows(const struct isotop_snapshot *demo)
{
	SAME(process, "processes", rss_bytes, natural);
	SAME(cpu, "cpus", cpu, natural);
	SAME(source_status, "source_status", name, text);
	SAME(argument, "arguments", argument, text);
	SAME(socket, "sockets", protocol, text);
	SAME(link, "links", peer_pid, integer);
	SAME(remote, "remotes", port, natural);
	SAME(location, "remotes", location, text);
	SAME(file, "files", size_bytes, natural);
	SAME(lock, "locks", kind, text);
	SAME(cgroup, "cgroups", path, text);
	SAME(interrupt, "interrupts", count, natural);
	SAME(softirq, "softirqs", count, natural);
	SAME(thread, "threads", tid, integer);
	SAME(life_event, "life_events", kind, text);
}

int main(int count, char **arguments)
{
	struct isotop_collector *collector;
	struct isotop_snapshot *snapshot;
	struct isotop_options *options;
	int ends[2];

	check(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	check(isotop_options_new(&options) == 0 &&
	      isotop_options_add_source(options, &doubled) == 0 &&
	      isotop_options_add_source(options, &echoes) == 0);
	check(isotop_options_set(options, "x_doubled.factor", "2") == 0);
	check(isotop_collector_new(options, &collector) == 0);
	check(isotop_collector_set_demand(collector, ISOTOP_SOURCE_OOM | doubled.bit) == 0);
	check(isotop_collector_settle(collector, 60, 60000, &snapshot) == 0);
	check_own_process(snapshot, arguments[0]);
	check_echoes(snapshot, ends);
	isotop_snapshot_unref(snapshot);
	isotop_options_free(options);
	check(isotop_collector_free(collector) == 0 && isotop_demo_snapshot(0, &snapshot) == 0);
	check_second_rows(snapshot);
	isotop_snapshot_unref(snapshot);
	return 0;
}
