/* The BPF pass over TCP connections against sock_diag. The tests of `sockets` run on both too. */
#include <inttypes.h>
#include <libmnl/libmnl.h>
#include <linux/inet_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>

#include "bpf/programs/connection_records.h"
#include "os/clock.h"
#include "sources/sockets/diag.h"
#include "support/frame_paths.h"
#include "support/network.h"
#include "util/rate.h"

#define SOCKETS_ON(path) COLLECTOR("without=all", "demand=socket_traffic", "frame_path=" path)

static atomic_size_t connection_dumps;
static atomic_size_t listener_dumps;
static atomic_int reset_before_bound_dump; /* A descriptor, or 0. */

/* This takes the place of libmnl's, to count the dumps that BPF is to save. */
ssize_t mnl_socket_sendto(const struct mnl_socket *nl, const void *req, size_t siz)
{
	const struct nlmsghdr *header = req;
	const struct inet_diag_req *ask = mnl_nlmsg_get_payload(header);

	if (header->nlmsg_type == TCPDIAG_GETSOCK) {
		connection_dumps += (ask->idiag_states & 1 << TCP_ESTABLISHED) != 0;
		listener_dumps += (ask->idiag_states & 1 << TCP_LISTEN) != 0;
	}
	if (header->nlmsg_type == TCPDIAG_GETSOCK && ask->idiag_states == TCP_BOUND &&
	    reset_before_bound_dump &&
	    connect(reset_before_bound_dump, &(struct sockaddr){ AF_UNSPEC },
		    sizeof(struct sockaddr)) == 0)
		reset_before_bound_dump = 0;
	return send(mnl_socket_get_fd(nl), req, siz, 0);
}

static int compare_lines(const void *one, const void *other)
{
	return strcmp(*(char *const *)one, *(char *const *)other);
}

static const char *describe_socket(const struct isotop_socket *row)
{
	return test_format("%s %s %s:%u %s:%u pid %d (%d) inode %" PRIu64 " (%d) netns %" PRIu64
			   " queues %u %u (%d) on %s (%d) backlog %u of %u ipv6_only %u (%d)",
			   row->family, row->state, row->local_address, row->local_port,
			   row->remote_address ?: "", row->remote_port, row->pid, row->owner_state,
			   row->inode, row->inode_state, row->netns, row->unread_bytes,
			   row->send_queue_bytes, row->queue_state, row->interface ?: "",
			   row->interface_state, row->backlog, row->backlog_limit, row->ipv6_only,
			   row->ipv6_only_state);
}

/* A line for each socket and remote, in one order whatever the order of the rows. */
static const char *describe(const struct isotop_snapshot *snapshot)
{
	size_t sockets = isotop_snapshot_socket_count(snapshot);
	size_t count = sockets + isotop_snapshot_remote_count(snapshot);
	const char *lines[64];
	const char *text = "";

	require(count <= COUNT_OF(lines));
	for (size_t i = 0; i < sockets; i++)
		lines[i] = describe_socket(isotop_snapshot_socket(snapshot, i));
	for (size_t i = 0; sockets + i < count; i++)
		lines[sockets + i] = test_format(
			"remote %s rtt %g", isotop_snapshot_remote(snapshot, i)->address,
			isotop_snapshot_remote_traffic(snapshot, i)->rtt_seconds);
	qsort(lines, count, sizeof(lines[0]), compare_lines);
	for (size_t i = 0; i < count; i++)
		text = test_format("%s%s\n", text, lines[i]);
	return text;
}

static void connect_in_every_way(const char *address, int port)
{
	static const char bytes[1 << 16];
	int listener = socket_serve(SOCK_STREAM, "::", port);
	int deferring = socket_serve(SOCK_STREAM, "::", port + 1);

	close(socket_connect(SOCK_STREAM, address, port, 0));
	close(socket_accept(listener));

	int half_closed = socket_connect(SOCK_STREAM, address, port, 0);

	socket_accept(listener);
	assert_ok(shutdown(half_closed, SHUT_WR));

	int full = socket_connect(SOCK_STREAM, address, port, 0);

	socket_accept(listener);
	while (send(full, bytes, sizeof(bytes), MSG_DONTWAIT) > 0)
		continue;
	assert_ok(setsockopt(full, SOL_SOCKET, SO_BINDTODEVICE, "lo", 3));
	socket_connect(SOCK_STREAM, address, port, 0); /* Never accepted. */
	assert_ok(setsockopt(deferring, IPPROTO_TCP, TCP_DEFER_ACCEPT, &(int){ 600 }, sizeof(int)));
	socket_connect(SOCK_STREAM, address, port + 1, 0);
}

static void listen_in_other_ways(void)
{
	int strict = socket(AF_INET6, SOCK_STREAM, 0);

	assert_ok(setsockopt(strict, IPPROTO_IPV6, IPV6_V6ONLY, &(int){ 1 }, sizeof(int)));
	assert_ok(setsockopt(strict, SOL_SOCKET, SO_BINDTODEVICE, "lo", 3));
	assert_ok(listen(strict, 7));
	assert_ok(listen(socket_serve(SOCK_STREAM, "127.0.0.1", 70), 9));
	socket_connect(SOCK_STREAM, "127.0.0.1", 70, 0);
}

static void every_kind_of_connection_agrees_with_sock_diag(void **state)
{
	int outside = outside_listen("192.0.2.1/24", "192.0.2.2/24");
	int remote = socket_connect(SOCK_STREAM, "192.0.2.2", 80, 0);
	int far_end = socket_accept(outside);

	socket_pass(remote, far_end, 1000);
	connect_in_every_way("127.0.0.1", 80);
	connect_in_every_way("::1", 90);
	listen_in_other_ways();

	struct isotop_collector *with = SOCKETS_ON("bpf");
	struct isotop_collector *without = SOCKETS_ON("cpuclock");
	const char *by_bpf;

	/* The queues and states still move for a moment. */
	wait_until(count_in_state(refreshed(without), "fin_wait2") == 2 &&
		   strcmp(by_bpf = describe(refreshed(with)), describe(refreshed(without))) == 0);
	assert_contains(by_bpf, "ipv4 time_wait");
	assert_contains(by_bpf, "ipv6 syn_recv ::1:91");
	assert_contains(by_bpf, "close_wait");
	assert_contains(by_bpf, "on lo");
	assert_contains(by_bpf, "backlog 0 of 7 ipv6_only 1");
	assert_contains(by_bpf, "backlog 1 of 9");
	assert_contains(by_bpf, "remote 192.0.2.2 rtt");
	assert_null(strstr(by_bpf, "rtt 0\n"));
	assert_null(strstr(by_bpf, "rtt nan"));

	connection_dumps = listener_dumps = 0;
	refreshed(with);
	assert_int_equal(connection_dumps + listener_dumps, 0);
	refreshed(without);
	assert_true(connection_dumps > 0);
}

static atomic_bool churns;

/* A reset leaves no TIME_WAIT, so the memory of these sockets is used again at once. */
static void *churn(void *listener)
{
	struct sockaddr_in to = { AF_INET, htons(81), { htonl(INADDR_LOOPBACK) } };

	while (churns) {
		int fd = socket(AF_INET, SOCK_STREAM, 0);

		setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 },
			   sizeof(struct linger));
		if (connect(fd, (struct sockaddr *)&to, sizeof(to)) == 0)
			close(accept(*(int *)listener, NULL, NULL));
		close(fd);
	}
	return NULL;
}

static void raise_descriptor_limit(void)
{
	struct rlimit limit;

	assert_ok(getrlimit(RLIMIT_NOFILE, &limit));
	limit.rlim_cur = limit.rlim_max;
	assert_ok(setrlimit(RLIMIT_NOFILE, &limit));
}

static size_t count_on_port(const struct isotop_snapshot *snapshot, uint32_t port)
{
	const struct isotop_socket *row;
	size_t count = 0;

	for (size_t i = 0; (row = isotop_snapshot_socket(snapshot, i)); i++)
		count += row->local_port == port || row->remote_port == port;
	return count;
}

static void many_batches_lose_and_double_nothing_while_others_come_and_go(void **state)
{
	const size_t pairs = 3 * CONNECTIONS_PER_BATCH / 2;
	int listener = socket_serve(SOCK_STREAM, "127.0.0.1", 80);
	int busy = socket_serve(SOCK_STREAM, "127.0.0.1", 81);
	struct isotop_collector *collector = SOCKETS_ON("bpf");
	size_t counts[20];
	pthread_t thread;

	raise_descriptor_limit();
	for (size_t i = 0; i < pairs; i++) {
		socket_connect(SOCK_STREAM, "127.0.0.1", 80, 0);
		socket_accept(listener);
	}
	connection_dumps = 0;
	churns = true;
	assert_ok(pthread_create(&thread, NULL, churn, &busy));
	for (size_t i = 0; i < COUNT_OF(counts); i++)
		counts[i] = count_on_port(refreshed(collector), 80);
	churns = false;
	assert_ok(pthread_join(thread, NULL));
	for (size_t i = 0; i < COUNT_OF(counts); i++)
		assert_int_equal(counts[i], 2 * pairs + 1);
	assert_int_equal(connection_dumps, 0);
}

static void more_listeners_than_a_batch_holds_are_all_found(void **state)
{
	const size_t count = 2 * CONNECTIONS_PER_BATCH + 1;
	struct isotop_collector *collector = SOCKETS_ON("bpf");

	raise_descriptor_limit();
	for (size_t i = 0; i < count; i++)
		socket_serve(SOCK_STREAM, "127.0.0.1", 1000 + (int)i);
	listener_dumps = 0;
	assert_int_equal(count_in_state(refreshed(collector), "listen"), count);
	assert_int_equal(listener_dumps, 0);
}

static void too_many_listeners_on_one_port_leave_the_connections_to_the_walk(void **state)
{
	const struct sockaddr_in address = { AF_INET, htons(81), { htonl(INADDR_LOOPBACK) } };
	const size_t count = CONNECTIONS_PER_BATCH + 1;
	struct isotop_collector *collector = SOCKETS_ON("bpf");

	raise_descriptor_limit();
	socket_serve(SOCK_STREAM, "127.0.0.1", 80);
	socket_connect(SOCK_STREAM, "127.0.0.1", 80, 0);
	for (size_t i = 0; i < count; i++) {
		int fd = socket(AF_INET, SOCK_STREAM, 0);

		assert_ok(setsockopt(fd, SOL_SOCKET, SO_REUSEPORT, &(int){ 1 }, sizeof(int)));
		assert_ok(bind(fd, (const struct sockaddr *)&address, sizeof(address)));
		assert_ok(listen(fd, 1));
	}
	connection_dumps = 0;

	struct isotop_snapshot *snapshot = refreshed(collector);

	assert_int_equal(count_in_state(snapshot, "listen"), count + 1);
	assert_int_equal(count_in_state(snapshot, "established"), 2);
	assert_int_equal(connection_dumps, 0);
}

static void namespace_with_a_table_of_its_own_is_left_to_sock_diag(void **state)
{
	int home = network_open();
	int setting = open("/proc/sys/net/ipv4/tcp_child_ehash_entries", O_WRONLY);

	require(write(setting, "128", 3) == 3);
	network_unshare();
	/* The namespace of the next test is a child of this one too. */
	require(pwrite(setting, "0", 1, 0) == 1);
	socket_serve(SOCK_STREAM, "127.0.0.1", 80);

	int fd = socket_connect(SOCK_STREAM, "127.0.0.1", 80, 0);
	struct child *holder = socket_holder(0, fd);

	assert_ok(setns(home, CLONE_NEWNET));
	connection_dumps = 0;

	const struct isotop_socket *row =
		find_socket(refreshed(SOCKETS_ON("bpf")), holder->pid, socket_inode(fd));

	require(row);
	assert_string_equal(row->state, "established");
	assert_true(connection_dumps > 0);
}

static void look_without_the_right_to_enter(struct child *self)
{
	const struct child *holder = self->argument;

	child_become_with(65534, "cap_bpf,cap_perfmon,cap_sys_ptrace,cap_dac_read_search=ep");

	struct isotop_snapshot *snapshot = refreshed(SOCKETS_ON("bpf"));
	const struct isotop_socket *row =
		find_socket(snapshot, holder->pid, (uint64_t)holder->values[15]);

	require(row && row->backlog_limit == 7);
	require(!strstr(status_of(snapshot, "sockets")->reason, "cannot enter"));
}

static void namespace_with_only_tcp_need_not_be_entered(void **state)
{
	skip_unless_root("a second user");

	int home = network_open();

	network_unshare();

	int listener = socket_serve(SOCK_STREAM, "0.0.0.0", 80);
	struct child *holder = socket_holder(0, listener);

	holder->values[15] = (int64_t)socket_inode(listener);
	close(listener);
	assert_ok(setns(home, CLONE_NEWNET));
	child_run(look_without_the_right_to_enter, holder);
}

/* A scope of one process is too small for the walk. */
static void rate_goes_on_when_sock_diag_and_the_walk_take_turns(void **state)
{
	int outside = outside_listen("192.0.2.1/24", "192.0.2.2/24");
	int client = socket_connect(SOCK_STREAM, "192.0.2.2", 80, 0);
	int server = socket_accept(outside);
	struct isotop_collector *collector = COLLECTOR("without=all", "demand=socket_traffic",
						       "frame_path=bpf", "period_ms=3600000");

	refreshed(collector);
	for (int is_scoped = 1; is_scoped >= 0; is_scoped--) {
		socket_pass(client, server, 1000);
		clock_sleep_until(isotop_now_ns() + RATE_SHORTEST_NS);
		connection_dumps = 0;
		assert_ok(isotop_collector_set_option(
			collector, "scope.pids", is_scoped ? test_format("%d", getpid()) : ""));

		struct isotop_snapshot *snapshot = refreshed(collector);
		const struct isotop_remote_traffic *part = isotop_snapshot_remote_traffic(
			snapshot, find_remote(snapshot, getpid(), "192.0.2.2"));

		assert_int_equal(connection_dumps > 0, is_scoped);
		assert_state(part->traffic_state, "known");
		assert_true(part->send_rate > 0);
	}
}

/* It keeps its port, so the dump of bound ports lists it again. */
static void connection_that_is_reset_after_the_walk_has_one_row(void **state)
{
	int listener = socket_serve(SOCK_STREAM, "127.0.0.1", 80);
	int client = socket_connect(SOCK_STREAM, "127.0.0.1", 80, 4000);
	struct isotop_collector *collector =
		COLLECTOR("without=all", "demand=sockets", "frame_path=bpf", "period_ms=3600000");

	socket_accept(listener);
	/* A socket that no protocol counts calls for that dump. */
	require(socket(AF_INET, SOCK_STREAM, 0) >= 0);
	reset_before_bound_dump = client;

	struct isotop_snapshot *snapshot = refreshed(collector);

	assert_int_equal(reset_before_bound_dump, 0);
	assert_non_null(find_socket(snapshot, getpid(), socket_inode(client)));
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		NETWORK_TEST(every_kind_of_connection_agrees_with_sock_diag),
		NETWORK_TEST(many_batches_lose_and_double_nothing_while_others_come_and_go),
		NETWORK_TEST(more_listeners_than_a_batch_holds_are_all_found),
		NETWORK_TEST(too_many_listeners_on_one_port_leave_the_connections_to_the_walk),
		NETWORK_TEST(namespace_with_a_table_of_its_own_is_left_to_sock_diag),
		NETWORK_TEST(namespace_with_only_tcp_need_not_be_entered),
		NETWORK_TEST(rate_goes_on_when_sock_diag_and_the_walk_take_turns),
		NETWORK_TEST(connection_that_is_reset_after_the_walk_has_one_row),
	};

	sandbox_enter(arguments);
	return bpf_is_possible() ? cmocka_run_group_tests(tests, NULL, NULL) : SKIPPED_STATUS;
}
