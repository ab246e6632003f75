/* The bytes that the hooks count, against those that the system calls returned. */
#include <linux/io_uring.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/utsname.h>

#include "bpf/programs/hook_records.h"
#include "support/frame_paths.h"
#include "support/network.h"
#include "support/own_maps.h"
#include "support/story.h"

#define ACCOUNTING(...) COLLECTOR("without=all", "demand=net_accounting", __VA_ARGS__)
#define CONNECTIONS 3000

static char block[60000];

/* Before Linux 6.3 the source must be missing, for that reason; and then this is false. */
static bool starts(struct isotop_collector *collector)
{
	const struct isotop_source_status *status =
		status_of(refreshed(collector), "net_accounting");
	struct utsname system;
	char *minor;

	assert_ok(uname(&system));
	if (strtol(system.release, &minor, 10) * 1000 + strtol(minor + 1, NULL, 10) >= 6003) {
		assert_string_equal(status->reason, "");
		assert_string_equal(status->state, "active");
		return true;
	}
	assert_string_equal(status->state, "missing");
	assert_contains(status->reason, "sock_send_length and sock_recv_length of Linux 6.3");
	return false;
}

static const struct isotop_net_accounting *account_of(struct isotop_collector *collector, pid_t pid)
{
	struct isotop_snapshot *snapshot = refreshed(collector);

	return isotop_snapshot_net_accounting(snapshot, index_of(snapshot, pid));
}

#define expect_bytes(row, tcp_send, tcp_recv, udp_send, udp_recv) \
	do {                                                      \
		__typeof__(*(row)) *row_ = (row);                 \
		assert_int_equal(row_->tcp_send_bytes, tcp_send); \
		assert_int_equal(row_->tcp_recv_bytes, tcp_recv); \
		assert_int_equal(row_->udp_send_bytes, udp_send); \
		assert_int_equal(row_->udp_recv_bytes, udp_recv); \
		assert_false(row_->reading.partial);              \
	} while (0)

static void put(int fd, size_t size)
{
	require(write(fd, block, size) == (ssize_t)size);
}

static void take(int fd, size_t size)
{
	require(recv(fd, block, size, MSG_WAITALL) == (ssize_t)size);
}

static void serve_short_connections(struct child *self)
{
	int listeners[] = { socket_serve(SOCK_STREAM, "127.0.0.1", 80),
			    socket_serve(SOCK_STREAM, "::1", 80) };

	child_pause(self);
	for (int i = 0; i < CONNECTIONS; i++) {
		int fd = socket_accept(listeners[i % 2]);

		take(fd, 100);
		put(fd, (size_t)i + 1);
		close(fd);
	}
}

static void short_connections_count_to_the_byte(void **state)
{
	struct child *server = child_start(serve_short_connections, NULL);
	struct isotop_collector *collector = ACCOUNTING(NULL);
	const uint64_t answers = (uint64_t)CONNECTIONS * (CONNECTIONS + 1) / 2;

	if (!starts(collector))
		return;
	child_resume(server);
	for (int i = 0; i < CONNECTIONS; i++) {
		int fd = socket_connect(SOCK_STREAM, i % 2 ? "::1" : "127.0.0.1", 80, 0);

		put(fd, 100);
		take(fd, (size_t)i + 1);
		close(fd);
	}
	child_await(server);
	expect_bytes(account_of(collector, server->pid), answers, 100 * CONNECTIONS, 0, 0);
	expect_bytes(account_of(collector, getpid()), 100 * CONNECTIONS, answers, 0, 0);
}

static void datagrams_count_but_peeks_errors_and_other_sockets_do_not(void **state)
{
	struct isotop_collector *collector = ACCOUNTING(NULL);
	int pair[2];

	if (!starts(collector))
		return;
	for (int i = 0; i < 2; i++) {
		int server = socket_serve(SOCK_DGRAM, i ? "::1" : "127.0.0.1", 53);
		int client = socket_connect(SOCK_DGRAM, i ? "::1" : "127.0.0.1", 53, 0);
		struct iovec part = { block, 500 };
		struct mmsghdr two[] = { { .msg_hdr = { .msg_iov = &part, .msg_iovlen = 1 } },
					 { .msg_hdr = { .msg_iov = &part, .msg_iovlen = 1 } } };

		assert_int_equal(sendmmsg(client, two, 2, 0), 2);
		assert_int_equal(recv(server, block, 500, MSG_PEEK), 500);
		assert_int_equal(recvmmsg(server, two, 2, 0, NULL), 2);
	}

	/* Nothing listens here, so the datagram comes back in the error queue. */
	struct pollfd refused = { .fd = socket_connect(SOCK_DGRAM, "127.0.0.1", 9, 0) };

	assert_ok(setsockopt(refused.fd, IPPROTO_IP, IP_RECVERR, &(int){ 1 }, sizeof(int)));
	put(refused.fd, 77);
	assert_int_equal(poll(&refused, 1, PATIENCE_MS), 1);
	assert_int_equal(recv(refused.fd, block, 500, MSG_ERRQUEUE), 77);
	assert_ok(socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
	put(pair[0], 10);
	take(pair[1], 10);
	expect_bytes(account_of(collector, getpid()), 0, 0, 2077, 2000);
}

static void splice_all(int from, int to, size_t size)
{
	for (ssize_t moved; size; size -= (size_t)moved)
		require((moved = splice(from, NULL, to, NULL, size, 0)) > 0);
}

static void sendfile_and_splice_count(void **state)
{
	int listener = socket_serve(SOCK_STREAM, "127.0.0.1", 80);
	int old_client = socket_connect(SOCK_STREAM, "127.0.0.1", 80, 0);
	int old_server = socket_accept(listener);
	struct isotop_collector *collector = ACCOUNTING(NULL);
	int ends[2];

	if (!starts(collector))
		return;
	scratch_write_bytes("file", block, 5000);
	assert_ok(pipe(ends));

	int client = socket_connect(SOCK_STREAM, "127.0.0.1", 80, 0);
	int server = socket_accept(listener);

	assert_int_equal(sendfile(client, open(scratch_path("file"), O_RDONLY), NULL, 5000), 5000);
	assert_ok(shutdown(client, SHUT_WR));
	splice_all(server, ends[1], 1000);
	assert_int_equal(recv(server, block, 300, MSG_PEEK), 300);
	take(server, 300);
	splice_all(server, ends[1], 3700);
	assert_int_equal(splice(server, NULL, ends[1], NULL, 1, 0), 0);
	splice_all(ends[0], server, 4700);
	take(client, 4700);
	expect_bytes(account_of(collector, getpid()), 9700, 9700, 0, 0);

	/* How much of this connection had been read before the source began cannot be told. */
	put(old_client, 10);
	splice_all(old_server, ends[1], 10);
	assert_true(account_of(collector, getpid())->reading.partial);
}

/* One operation on a ring of its own. */
static int through_io_uring(uint8_t operation, uint8_t flags, int fd, unsigned size)
{
	struct io_uring_params layout = { 0 };
	int ring = (int)syscall(SYS_io_uring_setup, 1, &layout);

	require(ring >= 0);

	char *queues =
		mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
	struct io_uring_sqe *entry =
		mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);

	require(queues != MAP_FAILED && entry != MAP_FAILED);
	*entry = (struct io_uring_sqe){
		.opcode = operation, .flags = flags, .fd = fd, .addr = (uintptr_t)block, .len = size
	};
	*(unsigned *)(queues + layout.sq_off.tail) = 1;
	require(syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0) == 1);
	return ((struct io_uring_cqe *)(queues + layout.cq_off.cqes))->res;
}

static void use_io_uring(struct child *self)
{
	int listener = socket_serve(SOCK_STREAM, "::1", 80);
	int client = socket_connect(SOCK_STREAM, "::1", 80, 0);
	int server = socket_accept(listener);

	require(through_io_uring(IORING_OP_SEND, 0, client, 700) == 700);
	require(through_io_uring(IORING_OP_RECV, IOSQE_ASYNC, server, 700) == 700);
	require(through_io_uring(IORING_OP_SEND, IOSQE_ASYNC, client, 30) == 30);
	require(through_io_uring(IORING_OP_READ, 0, server, 30) == 30);
}

static void io_uring_and_its_workers_count(void **state)
{
	struct isotop_collector *collector = ACCOUNTING(NULL);

	if (starts(collector))
		expect_bytes(account_of(collector, child_start(use_io_uring, NULL)->pid), 730, 730,
			     0, 0);
}

/* A datagram of 100 bytes at its start, and one more each time that it is resumed. */
static void send_datagrams(struct child *self)
{
	for (;;) {
		CLEANUP(close_fd) int fd = socket_connect(SOCK_DGRAM, "127.0.0.1", 9, 0);

		put(fd, 100);
		child_pause(self);
	}
}

static void an_exit_takes_the_bytes_and_the_next_owner_of_the_pid_has_none(void **state)
{
	struct story *story =
		story_begin(COLLECTOR("without=all", "demand=net_accounting,life_events"));

	if (!starts(story->collector))
		return;

	struct child *first = child_start(send_datagrams, NULL);

	expect_bytes(account_of(story->collector, first->pid), 0, 0, 100, 0);
	child_step(first);
	kill(first->pid, SIGKILL);
	expect_bytes(story_await(story, first->pid, "exit"), 0, 0, 200, 0);
	/* The row of the zombie does not fall. */
	expect_bytes(account_of(story->collector, first->pid), 0, 0, 200, 0);
	child_stop(first);

	struct child *second = child_start_as(first->pid, NULL, NULL);

	expect_bytes(account_of(story->collector, second->pid), 0, 0, 0, 0);
	assert_ok(isotop_collector_set_demand(story->collector, ISOTOP_SOURCE_LIFE_EVENTS));
	refreshed(story->collector);

	struct child *third = child_start(send_datagrams, NULL);

	child_stop(third);
	assert_state(story_await(story, third->pid, "exit")->net_state, "none");
}

static void a_full_table_is_reported(void **state)
{
	struct isotop_collector *collector = ACCOUNTING("net_accounting.max_processes=1");

	if (!starts(collector))
		return;

	struct child *first = child_start(send_datagrams, NULL);
	struct child *second = child_start(send_datagrams, NULL);

	expect_bytes(account_of(collector, first->pid), 0, 0, 100, 0);
	assert_true(account_of(collector, second->pid)->reading.partial);
	assert_contains(status_of(sample(collector), "net_accounting")->reason,
			"raise net_accounting.max_processes");
	child_stop(first);
	wait_until((child_step(second), account_of(collector, second->pid)->udp_send_bytes));
	assert_true(account_of(collector, second->pid)->reading.partial);
}

static void accounts_that_no_reaping_removed_make_room(void **state)
{
	struct isotop_collector *collector = ACCOUNTING("net_accounting.max_processes=4");

	if (!starts(collector))
		return;
	own_map_fill("net_accounts", sizeof(struct net_account));

	struct child *child = child_start(send_datagrams, NULL);

	wait_until((child_step(child), account_of(collector, child->pid)->udp_send_bytes));
	assert_true(account_of(collector, child->pid)->reading.partial);
}

static void an_exit_that_found_the_table_full_is_partial(void **state)
{
	struct story *story =
		story_begin(COLLECTOR("without=all", "demand=net_accounting,life_events",
				      "net_accounting.max_processes=1"));

	if (!starts(story->collector))
		return;

	struct child *counted = child_start(send_datagrams, NULL);
	struct child *refused = child_start(send_datagrams, NULL);

	child_stop(refused);
	child_stop(counted);
	assert_true(story_await(story, refused->pid, "exit")->reading.partial);
	assert_false(story_await(story, counted->pid, "exit")->reading.partial);
}

static void only_the_scope_is_counted_and_it_can_change(void **state)
{
	struct child *member = child_start(send_datagrams, NULL);
	struct child *stranger = child_start(send_datagrams, NULL);
	struct isotop_collector *collector = ACCOUNTING(test_format("scope.pids=%d", member->pid));

	if (!starts(collector))
		return;
	child_step(stranger);
	child_step(member);
	expect_bytes(account_of(collector, member->pid), 0, 0, 100, 0);
	assert_ok(isotop_collector_set_option(collector, "scope.pids",
					      test_format("%d", stranger->pid)));
	refreshed(collector);
	expect_bytes(account_of(collector, stranger->pid), 0, 0, 0, 0);
	child_step(stranger);
	child_step(member);
	assert_ok(isotop_collector_set_option(collector, "scope.pids", ""));
	expect_bytes(account_of(collector, stranger->pid), 0, 0, 100, 0);
	expect_bytes(account_of(collector, member->pid), 0, 0, 100, 0);
}

static void the_hooks_go_with_the_demand(void **state)
{
	struct isotop_collector *collector = COLLECTOR("without=all");

	refreshed(collector);

	size_t descriptors = own_descriptors();

	assert_ok(isotop_collector_set_demand(collector, ISOTOP_SOURCE_NET_ACCOUNTING));
	starts(collector);
	assert_ok(isotop_collector_set_demand(collector, 0));
	refreshed(collector);
	wait_until(own_descriptors() <= descriptors);
	assert_contains(
		status_of(refreshed(ACCOUNTING("frame_path=cpuclock")), "net_accounting")->reason,
		"frame_path");
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		NETWORK_TEST(short_connections_count_to_the_byte),
		NETWORK_TEST(datagrams_count_but_peeks_errors_and_other_sockets_do_not),
		NETWORK_TEST(sendfile_and_splice_count),
		NETWORK_TEST(io_uring_and_its_workers_count),
		NETWORK_TEST(an_exit_takes_the_bytes_and_the_next_owner_of_the_pid_has_none),
		NETWORK_TEST(a_full_table_is_reported),
		NETWORK_TEST(accounts_that_no_reaping_removed_make_room),
		NETWORK_TEST(an_exit_that_found_the_table_full_is_partial),
		NETWORK_TEST(only_the_scope_is_counted_and_it_can_change),
		NETWORK_TEST(the_hooks_go_with_the_demand),
	};

	sandbox_enter(arguments);
	return bpf_is_possible() ? cmocka_run_group_tests(tests, NULL, NULL) : SKIPPED_STATUS;
}
