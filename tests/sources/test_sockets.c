#include <poll.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "support/frame_paths.h"
#include "support/network.h"

/* A child that takes a descriptor over from the test. */
struct end {
	pid_t pid;
	uint64_t inode;
	struct child *child;
};

static struct end hand_over(int fd)
{
	struct child *child = socket_holder(0, fd);
	struct end end = { child->pid, socket_inode(fd), child };

	close(fd);
	return end;
}

static const struct isotop_socket *row_of(const struct isotop_snapshot *snapshot, struct end end)
{
	const struct isotop_socket *row = find_socket(snapshot, end.pid, end.inode);

	require(row);
	return row;
}

static const struct isotop_link *link_of(const struct isotop_snapshot *snapshot, struct end one,
					 struct end other)
{
	const struct isotop_link *row =
		isotop_snapshot_link(snapshot, find_link(snapshot, one.pid, other.pid));

	require(row);
	return row;
}

static const struct isotop_process_sockets *part_of(const struct isotop_snapshot *snapshot,
						    pid_t pid)
{
	return isotop_snapshot_process_sockets(snapshot, index_of(snapshot, pid));
}

static struct isotop_snapshot *look(void)
{
	return refreshed(COLLECTOR(frame_path_setting(), "without=commands"));
}

static void await_input(int fd)
{
	require(poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, PATIENCE_MS) == 1);
}

static void tcp_ends_have_their_addresses_and_queues(void **state)
{
	int listener = socket_serve(SOCK_STREAM, "::1", 80);
	int connected = socket_connect(SOCK_STREAM, "::1", 80, 4000);
	int accepted = socket_accept(listener);

	require(write(connected, "hello", 5) == 5);
	await_input(accepted);

	struct end waiting = hand_over(socket_connect(SOCK_STREAM, "::1", 80, 0));

	await_input(listener);

	struct end server = hand_over(accepted);
	struct end client = hand_over(connected);
	struct isotop_snapshot *snapshot = look();
	const struct isotop_socket *row = row_of(snapshot, server);

	assert_string_equal(status_of(snapshot, "sockets")->state, "active");
	assert_string_equal(row->protocol, "tcp");
	assert_string_equal(row->state, "established");
	assert_string_equal(row->local_address, "::1");
	assert_int_equal(row->local_port, 80);
	assert_int_equal(row->remote_port, 4000);
	assert_int_equal(row->unread_bytes, 5);
	assert_int_equal(row->fd, accepted);
	assert_int_equal(row->netns, socket_inode(network_open()));
	assert_int_equal(part_of(snapshot, server.pid)->netns, row->netns);
	assert_state(row->backlog_state, "none");

	row = row_of(snapshot, (struct end){ getpid(), socket_inode(listener) });
	assert_string_equal(row->state, "listen");
	assert_int_equal(row->backlog, 1);
	assert_int_equal(row->backlog_limit, 7);
	assert_state(row->queue_state, "none");
	assert_state(row->remote_address_state, "none");

	assert_int_equal(link_of(snapshot, server, client)->tcp_connections, 1);
	assert_int_equal(isotop_snapshot_link_count(snapshot), 1);
	assert_int_equal(part_of(snapshot, waiting.pid)->socket_count, 1);
	assert_int_equal(isotop_snapshot_remote_count(snapshot), 0);
}

static void ipv4_client_of_a_dual_stack_listener_makes_one_link(void **state)
{
	int listener = socket_serve(SOCK_STREAM, "::", 80);
	struct end client = hand_over(socket_connect(SOCK_STREAM, "127.0.0.1", 80, 0));
	struct end server = hand_over(socket_accept(listener));
	struct isotop_snapshot *snapshot = look();

	assert_int_equal(isotop_snapshot_link_count(snapshot), 1);
	assert_int_equal(link_of(snapshot, client, server)->tcp_connections, 1);
	assert_string_equal(row_of(snapshot, server)->remote_address, "127.0.0.1");
}

static void udp_client_is_linked_to_an_unconnected_server(void **state)
{
	outside_listen("192.0.2.1/24", "192.0.2.2/24");

	struct end server = hand_over(socket_serve(SOCK_DGRAM, "::", 53));
	struct end local = hand_over(socket_connect(SOCK_DGRAM, "192.0.2.1", 53, 0));
	struct end outside = hand_over(socket_connect(SOCK_DGRAM, "192.0.2.2", 53, 0));

	hand_over(socket_connect(SOCK_DGRAM, "127.0.0.53", 54, 0));

	struct isotop_snapshot *snapshot = look();

	assert_string_equal(row_of(snapshot, server)->state, "unconnected");
	assert_int_equal(link_of(snapshot, local, server)->udp_connections, 1);
	assert_int_equal(isotop_snapshot_link_count(snapshot), 1);
	assert_int_equal(isotop_snapshot_remote_count(snapshot), 1);
	assert_int_equal(find_remote(snapshot, outside.pid, "192.0.2.2"), 0);
	assert_string_equal(isotop_snapshot_remote(snapshot, 0)->protocol, "udp");
	assert_int_equal(isotop_snapshot_remote(snapshot, 0)->port, 53);
	assert_int_equal(part_of(snapshot, outside.pid)->outside_connections, 1);
	assert_int_equal(part_of(snapshot, local.pid)->outside_connections, 0);
}

static void unix_names_keep_every_byte(void **state)
{
	const struct sockaddr_un name = { AF_UNIX, "\0a\nb\0\xff\"" };
	const char *path = scratch_path("a b\n\x1b");
	int abstract = socket(AF_UNIX, SOCK_SEQPACKET, 0);
	int listener = socket_serve(SOCK_STREAM, path, 0);
	int connected = socket_connect(SOCK_STREAM, path, 0, 0);

	assert_ok(bind(abstract, (const void *)&name, sizeof(name.sun_family) + 7));
	require(write(connected, "abc", 3) == 3);

	struct end odd = hand_over(abstract);
	struct end client = hand_over(connected);
	struct end server = hand_over(socket_accept(listener));
	struct isotop_snapshot *snapshot = look();

	assert_string_equal(row_of(snapshot, odd)->local_address, "@a\nb@\xff\"");
	assert_string_equal(row_of(snapshot, odd)->type, "seqpacket");
	assert_string_equal(row_of(snapshot, server)->local_address, path);
	assert_int_equal(row_of(snapshot, server)->unread_bytes, 3);
	assert_string_equal(row_of(snapshot, client)->remote_address, path);
	assert_state(row_of(snapshot, client)->local_address_state, "none");
	assert_state(row_of(snapshot, client)->local_port_state, "none");
	assert_int_equal(link_of(snapshot, client, server)->unix_connections, 1);
}

static void one_way_datagrams_are_linked_whichever_inode_is_lower(void **state)
{
	for (int receiver = 0; receiver < 2; receiver++) {
		const struct sockaddr_un name = { AF_UNIX, { 0, (char)('a' + receiver) } };
		int fds[] = { socket(AF_UNIX, SOCK_DGRAM, 0), socket(AF_UNIX, SOCK_DGRAM, 0) };

		assert_ok(bind(fds[receiver], (const void *)&name, sizeof(name)));
		assert_ok(connect(fds[!receiver], (const void *)&name, sizeof(name)));

		struct end first = hand_over(fds[0]);
		struct end second = hand_over(fds[1]);

		assert_int_equal(link_of(look(), first, second)->unix_connections, 1);
	}
}

static void shared_socket_has_a_row_for_every_owner(void **state)
{
	int fds[2];

	assert_ok(socketpair(AF_UNIX, SOCK_STREAM, 0, fds));
	require(dup(fds[0]) >= 0);

	struct end ends[] = { { getpid(), socket_inode(fds[0]) },
			      { child_start(NULL, NULL)->pid, socket_inode(fds[0]) },
			      { socket_holder(0, fds[0])->pid, socket_inode(fds[0]) } };
	struct isotop_snapshot *snapshot = look();

	for (size_t i = 0; i < COUNT_OF(ends); i++) {
		assert_int_equal(row_of(snapshot, ends[i])->fd, fds[0]);
		assert_int_equal(link_of(snapshot, ends[i], ends[(i + 1) % 3])->unix_connections,
				 1);
	}
	assert_int_equal(isotop_snapshot_link_count(snapshot), 3);
	assert_int_equal(part_of(snapshot, getpid())->socket_count, 2);
}

static void links_of_a_widely_shared_connection_are_bounded(void **state)
{
	int fds[2];

	assert_ok(socketpair(AF_UNIX, SOCK_STREAM, 0, fds));
	for (int i = 1; i < 100; i++)
		child_start(NULL, NULL);

	struct isotop_snapshot *snapshot = look();

	assert_between(isotop_snapshot_link_count(snapshot), 99, 4096);
	assert_string_equal(status_of(snapshot, "sockets")->state, "partial");
	assert_contains(status_of(snapshot, "sockets")->reason, "4096 pairs");
}

static void sockets_with_no_inode_have_no_owner_and_no_link(void **state)
{
	int listener = socket_serve(SOCK_STREAM, "127.0.0.1", 80);
	struct isotop_collector *collector = COLLECTOR(frame_path_setting(), "without=commands");
	struct isotop_snapshot *snapshot;

	close(socket_connect(SOCK_STREAM, "127.0.0.1", 80, 4000));
	close(socket_accept(listener));
	socket_serve(SOCK_STREAM, "@waiting", 0);
	hand_over(socket_connect(SOCK_STREAM, "@waiting", 0, 0));
	hand_over(socket_connect(SOCK_STREAM, "@waiting", 0, 0));
	wait_until(count_in_state(snapshot = refreshed(collector), "time_wait") == 1 &&
		   count_in_state(snapshot, "last_ack") == 0);

	const struct isotop_socket *row = find_socket(snapshot, INT32_MIN, UINT64_MAX);

	require(row);
	assert_string_equal(row->state, "time_wait");
	assert_int_equal(row->local_port, 4000);
	assert_state(row->owner_state, "none");
	assert_state(row->inode_state, "none");
	assert_int_equal(isotop_snapshot_link_count(snapshot), 0);
	assert_int_equal(isotop_snapshot_remote_count(snapshot), 0);
}

static void reused_pid_inherits_no_socket_link_or_remote(void **state)
{
	outside_listen("192.0.2.1/24", "192.0.2.2/24");

	int fds[2];

	assert_ok(socketpair(AF_UNIX, SOCK_STREAM, 0, fds));

	struct end remote = hand_over(socket_connect(SOCK_STREAM, "192.0.2.2", 80, 0));
	struct end peer = hand_over(fds[1]);
	struct isotop_collector *collector = COLLECTOR(frame_path_setting(), "without=commands");
	struct isotop_snapshot *snapshot = refreshed(collector);

	assert_int_equal(find_link(snapshot, getpid(), peer.pid), 0);
	assert_int_equal(find_remote(snapshot, remote.pid, "192.0.2.2"), 0);
	child_stop(remote.child);
	child_stop(peer.child);
	socket_holder(remote.pid, -1);
	socket_holder(peer.pid, -1);
	for (int cycles = 0; cycles < 2; cycles++) {
		snapshot = cycles ? refreshed(collector) : sample(collector);
		assert_state(part_of(snapshot, peer.pid)->reading.state,
			     cycles ? "known" : "pending");
		assert_null(find_socket(snapshot, peer.pid, peer.inode));
		assert_null(find_socket(snapshot, remote.pid, remote.inode));
		assert_non_null(find_socket(snapshot, getpid(), socket_inode(fds[0])));
		assert_int_equal(isotop_snapshot_link_count(snapshot), 0);
		assert_int_equal(isotop_snapshot_remote_count(snapshot), 0);
	}
}

static void scope_leaves_out_other_sockets_but_knows_them_as_local(void **state)
{
	outside_listen("192.0.2.1/24", "192.0.2.2/24");

	int listener = socket_serve(SOCK_STREAM, "192.0.2.1", 80);
	struct end client = hand_over(socket_connect(SOCK_STREAM, "192.0.2.1", 80, 0));

	socket_accept(listener);
	socket_connect(SOCK_STREAM, "192.0.2.2", 80, 0);

	struct isotop_snapshot *snapshot = refreshed(
		COLLECTOR(frame_path_setting(), test_format("scope.pids=%d", client.pid)));

	assert_int_equal(row_of(snapshot, client)->remote_port, 80);
	assert_int_equal(isotop_snapshot_socket_count(snapshot), 1);
	assert_int_equal(isotop_snapshot_link_count(snapshot), 0);
	assert_int_equal(isotop_snapshot_remote_count(snapshot), 0);
}

static void zombie_does_not_stay_pending(void **state)
{
	struct child *child = child_start(NULL, NULL);

	assert_ok(kill(child->pid, SIGKILL));
	assert_ok(waitid(P_PID, (id_t)child->pid, &(siginfo_t){ 0 }, WEXITED | WNOWAIT));

	struct isotop_snapshot *snapshot =
		settled(COLLECTOR(frame_path_setting(), "without=commands"));

	assert_true(isotop_snapshot_is_complete(snapshot));
	assert_int_not_equal(part_of(snapshot, child->pid)->netns_state, ISOTOP_STATE_KNOWN);
}

static void *sleep_until_killed(void *unused)
{
	pause();
	return NULL;
}

static void leave_socket_to_a_thread(struct child *self)
{
	pthread_t thread;

	self->values[0] = (int64_t)socket_inode(socket_serve(SOCK_STREAM, "::", 80));
	require(pthread_create(&thread, NULL, sleep_until_killed, NULL) == 0);
	sem_post(&self->paused);
	syscall(SYS_exit, 0);
}

static void process_whose_main_thread_has_ended_keeps_its_sockets(void **state)
{
	struct child *child = child_start(leave_socket_to_a_thread, NULL);

	/* Only its thread can now lead to its namespace. */
	network_unshare();
	wait_until(access(test_format("/proc/%d/ns/net", child->pid), F_OK) < 0);
	assert_non_null(find_socket(look(), child->pid, (uint64_t)child->values[0]));
}

static const char *as_ss_writes(const char *address, uint32_t port, enum isotop_state state)
{
	if (state != ISOTOP_STATE_KNOWN)
		return "";
	return test_format(strchr(address, ':') ? "[%s]:%u" : "%s:%u", address, port);
}

/* The start of a row's line in `ss`, with single spaces. */
static const char *ss_line(const struct isotop_socket *row)
{
	bool listens = strcmp(row->state, "listen") == 0;
	bool is_unix = strcmp(row->protocol, "unix") == 0;
	const char *unix_kind = *row->type == 's' ? "u_str" : "u_dgr";
	const char *state = *row->state == 'e' ? "ESTAB" : "UNCONN";
	const char *ends =
		is_unix ? test_format("%s %llu", *row->local_address ? row->local_address : "*",
				      (unsigned long long)row->inode) :
			  test_format("%s %s",
				      as_ss_writes(row->local_address, row->local_port,
						   row->local_port_state),
				      as_ss_writes(row->remote_address, row->remote_port,
						   row->remote_port_state));

	return test_format("%s %s %u %u %s", is_unix ? unix_kind : row->protocol,
			   listens ? "LISTEN" : state, listens ? row->backlog : row->unread_bytes,
			   listens ? row->backlog_limit : row->send_queue_bytes, ends);
}

static void ss_lists_the_same_sockets(void **state)
{
	static const char *const addresses[] = { "127.0.0.1", "::1", "@name" };
	char line[512];
	size_t lines = 0;

	for (size_t i = 0; i < COUNT_OF(addresses); i++) {
		int listener = socket_serve(SOCK_STREAM, addresses[i], 80);
		int client = socket_connect(SOCK_STREAM, addresses[i], 80, 0);
		int server = socket_accept(listener);
		int receiver = socket_serve(SOCK_DGRAM, addresses[i], 53);

		require(write(client, "unread", 6) == 6);
		socket_pass(server, client, 1);
		require(write(socket_connect(SOCK_DGRAM, addresses[i], 53, 0), "ping", 4) == 4);
		await_input(receiver);
	}

	struct isotop_snapshot *snapshot = look();
	FILE *ss = popen("ss -Htuxanp | tr -s ' '", "r");

	require(ss);
	for (; fgets(line, sizeof(line), ss); lines++) {
		const struct isotop_socket *row;
		size_t i = 0;

		while ((row = isotop_snapshot_socket(snapshot, i++)) &&
		       !strstr(line, test_format("pid=%d,fd=%d)", row->pid, row->fd)))
			continue;
		require(row);
		assert_contains(line, ss_line(row));
	}
	assert_ok(pclose(ss));
	assert_int_equal(lines, 15);
	assert_int_equal(isotop_snapshot_socket_count(snapshot), 15);
}

struct fault {
	unsigned call;
	int error;
	const char *reason;
};

static void compare_with_fallback(struct child *self)
{
	const struct fault *fault = self->argument;
	struct isotop_collector *collector = COLLECTOR(frame_path_setting(), "without=commands");
	struct isotop_snapshot *by_diag = refreshed(collector);
	const struct isotop_socket *expected;

	collector_close(collector);
	forbid_call(fault->call, fault->error);

	struct isotop_snapshot *snapshot = look();

	for (size_t i = 0; (expected = isotop_snapshot_socket(by_diag, i)); i++) {
		const struct isotop_socket *row =
			row_of(snapshot, (struct end){ expected->pid, expected->inode });

		assert_string_equal(row->type, expected->type);
		assert_string_equal(row->state, expected->state);
		assert_string_equal(row->local_address, expected->local_address);
		assert_int_equal(row->local_port, expected->local_port);
		assert_int_equal(row->remote_port, expected->remote_port);
		if (strcmp(row->protocol, "unix") == 0) {
			assert_state(row->backlog_state, "unsupported");
			continue;
		}
		assert_string_equal(row->remote_address, expected->remote_address);
		assert_int_equal(row->unread_bytes, expected->unread_bytes);
	}
	assert_int_equal(isotop_snapshot_socket_count(snapshot), 2 * 5 + 1);
	assert_int_equal(isotop_snapshot_link_count(snapshot), 2);
	assert_string_equal(status_of(snapshot, "sockets")->state, "partial");
	assert_contains(status_of(snapshot, "sockets")->reason, fault->reason);
	assert_true(has_name(isotop_snapshot_missing(snapshot), "socket_traffic"));
	assert_contains(status_of(snapshot, "socket_traffic")->reason, "tcp_diag");
}

static void proc_net_stands_in_for_sock_diag(void **state)
{
	int listener = socket_serve(SOCK_STREAM, "::", 80);
	int client = socket_connect(SOCK_STREAM, "127.0.0.1", 80, 0);

	require(write(client, "abc", 3) == 3);
	hand_over(client);
	await_input(socket_accept(listener));
	socket_serve(SOCK_DGRAM, "::1", 53);
	socket_serve(SOCK_DGRAM, "0.0.0.0", 54);
	socket_serve(SOCK_STREAM, "@two\nlines", 0);
	child_run(compare_with_fallback,
		  &(struct fault){ SYS_socket, EPROTONOSUPPORT, "cannot ask sock_diag" });
	child_run(compare_with_fallback, &(struct fault){ SYS_sendto, ENOENT, "module udp_diag" });
}

static void unreadable_lists_are_missing_and_not_empty(void **state)
{
	scratch_write("uptime", "1.00 1.00\n");
	scratch_write("1/stat", "1 (a) S 0 0 0 0 0 0 0 0 0 0 0 0 0 0 20 0 1 0 5 0 0\n");
	scratch_write("1/net/unix", "%s", "");

	struct isotop_snapshot *snapshot = refreshed(
		COLLECTOR(frame_path_setting(), test_format("proc_root=%s", scratch_path("."))));

	assert_true(has_name(isotop_snapshot_missing(snapshot), "sockets"));
	assert_contains(status_of(snapshot, "sockets")->reason, "/proc/PID/net/tcp");
	assert_int_not_equal(part_of(snapshot, 1)->socket_count_state, ISOTOP_STATE_KNOWN);
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		NETWORK_TEST(tcp_ends_have_their_addresses_and_queues),
		NETWORK_TEST(ipv4_client_of_a_dual_stack_listener_makes_one_link),
		NETWORK_TEST(udp_client_is_linked_to_an_unconnected_server),
		NETWORK_TEST(unix_names_keep_every_byte),
		NETWORK_TEST(one_way_datagrams_are_linked_whichever_inode_is_lower),
		NETWORK_TEST(shared_socket_has_a_row_for_every_owner),
		NETWORK_TEST(links_of_a_widely_shared_connection_are_bounded),
		NETWORK_TEST(sockets_with_no_inode_have_no_owner_and_no_link),
		NETWORK_TEST(reused_pid_inherits_no_socket_link_or_remote),
		NETWORK_TEST(scope_leaves_out_other_sockets_but_knows_them_as_local),
		NETWORK_TEST(zombie_does_not_stay_pending),
		NETWORK_TEST(process_whose_main_thread_has_ended_keeps_its_sockets),
		NETWORK_TEST(ss_lists_the_same_sockets),
		NETWORK_TEST(proc_net_stands_in_for_sock_diag),
		NETWORK_TEST(unreadable_lists_are_missing_and_not_empty),
	};

	sandbox_enter(arguments);
	return run_with_and_without_bpf(tests, COUNT_OF(tests));
}
