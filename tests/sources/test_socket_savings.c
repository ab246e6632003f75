/* What `sockets` leaves undone to save time, and that nothing is missed for it. */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>

#include "support/frame_paths.h"
#include "support/network.h"

#define SOCKETS_ONLY "without=all", "demand=sockets"

static const struct isotop_socket *row_of(const struct isotop_snapshot *snapshot, int fd)
{
	const struct isotop_socket *row = find_socket(snapshot, getpid(), socket_inode(fd));

	require(row);
	return row;
}

/* No count of the kernel has a half-open connection, so the namespace seems to have a listener. */
static void half_open_connection_shows_beside_a_lone_listener(void **state)
{
	int home = network_open();
	int listener = socket_serve(SOCK_STREAM, "0.0.0.0", 80);
	struct isotop_collector *collector = COLLECTOR(frame_path_setting(), SOCKETS_ONLY);

	assert_ok(setsockopt(listener, IPPROTO_TCP, TCP_DEFER_ACCEPT, &(int){ 600 }, sizeof(int)));
	assert_int_equal(isotop_snapshot_socket_count(refreshed(collector)), 1);
	network_unshare();
	network_wire(home, "192.0.2.1/24", network_open(), "192.0.2.2/24");
	socket_connect(SOCK_STREAM, "192.0.2.1", 80, 0);
	assert_ok(setns(home, CLONE_NEWNET));
	for (int cycle = 0; cycle < 2; cycle++)
		assert_int_equal(count_in_state(refreshed(collector), "syn_recv"), 1);
}

static void each_kind_of_newcomer_shows_in_the_next_cycle(void **state)
{
	int listener = socket_serve(SOCK_STREAM, "::", 80);
	struct isotop_collector *collector = COLLECTOR(frame_path_setting(), SOCKETS_ONLY);

	refreshed(collector);
	assert_int_equal(row_of(refreshed(collector), listener)->backlog, 0);

	int second = socket_serve(SOCK_STREAM, "0.0.0.0", 81);

	assert_string_equal(row_of(refreshed(collector), second)->state, "listen");

	int local = socket_serve(SOCK_STREAM, "@name", 0);

	assert_string_equal(row_of(refreshed(collector), local)->protocol, "unix");

	int client = socket_connect(SOCK_STREAM, "127.0.0.1", 80, 0);

	assert_string_equal(row_of(refreshed(collector), client)->state, "established");
	wait_until(row_of(refreshed(collector), listener)->backlog == 1);
	close(second);
	assert_int_equal(count_in_state(refreshed(collector), "listen"), 2);
}

static void rows_are_shared_until_a_queue_changes(void **state)
{
	int fds[2];

	assert_ok(socketpair(AF_UNIX, SOCK_STREAM, 0, fds));

	struct child *sleeper = socket_holder(0, fds[0]);
	uint64_t inode = socket_inode(fds[0]);
	struct isotop_collector *collector = COLLECTOR(frame_path_setting(), SOCKETS_ONLY);
	struct isotop_snapshot *first = refreshed(collector);

	/* This process has run in between, and its descriptors have been listed again. */
	assert_ptr_equal(row_of(refreshed(collector), fds[1]), row_of(first, fds[1]));
	require(write(fds[1], "abc", 3) == 3);
	assert_int_equal(find_socket(refreshed(collector), sleeper->pid, inode)->unread_bytes, 3);
	assert_int_equal(isotop_snapshot_link_count(refreshed(collector)), 1);
	child_stop(sleeper);
	assert_int_equal(isotop_snapshot_link_count(refreshed(collector)), 0);
}

static void port_option_leaves_only_its_sockets_and_says_so(void **state)
{
	int listener = socket_serve(SOCK_STREAM, "::", 80);
	int datagrams = socket_serve(SOCK_DGRAM, "0.0.0.0", 80);
	int client = socket_connect(SOCK_STREAM, "127.0.0.1", 80, 4000);
	int server = socket_accept(listener);

	socket_serve(SOCK_STREAM, "::", 81);
	socket_serve(SOCK_DGRAM, "::", 81);
	socket_serve(SOCK_STREAM, "@name", 0);

	struct isotop_snapshot *snapshot = refreshed(
		COLLECTOR(frame_path_setting(), "without=commands", "sockets.local_port=80"));

	assert_int_equal(isotop_snapshot_socket_count(snapshot), 3);
	assert_int_equal(row_of(snapshot, listener)->backlog_limit, 7);
	assert_string_equal(row_of(snapshot, datagrams)->protocol, "udp");
	assert_int_equal(row_of(snapshot, server)->remote_port, 4000);
	assert_int_equal(isotop_snapshot_remote_count(snapshot), 0);
	assert_state(isotop_snapshot_process_sockets(snapshot, index_of(snapshot, getpid()))
			     ->socket_count_state,
		     "unsupported");
	assert_contains(status_of(snapshot, "sockets")->reason, "no links");
	assert_true(has_name(isotop_snapshot_missing(snapshot), "socket_traffic"));

	snapshot =
		refreshed(COLLECTOR(frame_path_setting(), SOCKETS_ONLY, "sockets.remote_port=80"));
	assert_int_equal(isotop_snapshot_socket_count(snapshot), 1);
	assert_int_equal(row_of(snapshot, client)->local_port, 4000);
}

static void serve_in_a_namespace(struct child *self)
{
	close_all_but(-1);
	network_unshare();
	self->values[0] = (int64_t)socket_inode(socket_serve(SOCK_STREAM, "@first", 0));
	child_pause(self);
	self->values[0] = (int64_t)socket_inode(socket_serve(SOCK_STREAM, "::", 80));
}

static size_t count_found(const struct isotop_snapshot *snapshot, struct child *const *children)
{
	size_t found = 0;

	for (; *children; children++)
		found +=
			!!find_socket(snapshot, (*children)->pid, (uint64_t)(*children)->values[0]);
	return found;
}

/* With no time at all, a cycle reads one namespace besides ours. */
static void namespaces_take_turns_under_their_budget(void **state)
{
	struct child *children[4] = { 0 };

	for (size_t i = 0; i < 3; i++)
		children[i] = child_start(serve_in_a_namespace, NULL);

	struct isotop_collector *collector =
		COLLECTOR(frame_path_setting(), SOCKETS_ONLY, "sockets.namespace_budget_ms=0",
			  "period_ms=3600000");
	struct isotop_snapshot *snapshot = settled(collector);

	assert_int_equal(count_found(snapshot, children), 3);
	assert_string_equal(status_of(snapshot, "sockets")->state, "partial");
	assert_contains(status_of(snapshot, "sockets")->reason, "sockets.namespace_budget_ms");
	for (size_t i = 0; i < 3; i++)
		child_step(children[i]);

	size_t found = 0;

	/* The sandbox's own namespace takes a turn too. */
	for (int port = 50; port < 54; port++) {
		int own = socket_serve(SOCK_DGRAM, "::", port);
		size_t found_before = found;

		snapshot = refreshed(collector);
		found = count_found(snapshot, children);
		assert_int_equal(row_of(snapshot, own)->local_port, port);
		assert_in_range(found, found_before, found_before + 1);
		assert_int_equal(count_in_state(snapshot, "listen"), 3 + found);
	}
	assert_int_equal(found, 3);
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		NETWORK_TEST(half_open_connection_shows_beside_a_lone_listener),
		NETWORK_TEST(each_kind_of_newcomer_shows_in_the_next_cycle),
		NETWORK_TEST(rows_are_shared_until_a_queue_changes),
		NETWORK_TEST(port_option_leaves_only_its_sockets_and_says_so),
		NETWORK_TEST(namespaces_take_turns_under_their_budget),
	};

	sandbox_enter(arguments);
	return run_with_and_without_bpf(tests, COUNT_OF(tests));
}
