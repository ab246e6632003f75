#include "os/clock.h"
#include "support/frame_paths.h"
#include "support/network.h"
#include "util/rate.h"

#define OUTSIDE "192.0.2.2"

/* A cycle that comes late enough to move the baselines. */
static struct isotop_snapshot *next_cycle(struct isotop_collector *collector)
{
	clock_sleep_until(isotop_now_ns() + RATE_SHORTEST_NS);
	return refreshed(collector);
}

/* One that has seen the processes once. */
static struct isotop_collector *new_collector(void)
{
	struct isotop_collector *collector = COLLECTOR(frame_path_setting(), "without=commands");

	refreshed(collector);
	return collector;
}

static uint64_t bytes_between(const struct isotop_reading *before,
			      const struct isotop_reading *after, double rate)
{
	return (uint64_t)llround(rate * seconds_from_ns(after->time_ns - before->time_ns));
}

static const struct isotop_process_traffic *process_part(const struct isotop_snapshot *snapshot,
							 pid_t pid)
{
	return isotop_snapshot_process_traffic(snapshot, index_of(snapshot, pid));
}

static const struct isotop_remote_traffic *remote_part(const struct isotop_snapshot *snapshot,
						       pid_t pid)
{
	return isotop_snapshot_remote_traffic(snapshot, find_remote(snapshot, pid, OUTSIDE));
}

static int listen_outside(void)
{
	return outside_listen("192.0.2.1/24", OUTSIDE "/24");
}

static void shared_remote_counts_its_bytes_once(void **state)
{
	int listener = listen_outside();
	struct isotop_collector *collector = new_collector();
	int client = socket_connect(SOCK_STREAM, OUTSIDE, 80, 0);
	int server = socket_accept(listener);
	struct child *younger = socket_holder(0, client);

	socket_pass(client, server, 777);

	struct isotop_snapshot *snapshot = refreshed(collector);
	const struct isotop_remote_traffic *before = remote_part(snapshot, getpid());

	assert_state(before->traffic_state, "pending");
	assert_true(isnan(before->send_rate));
	assert_between(before->rtt_seconds, 1e-6, 10);
	socket_pass(client, server, 300000);
	socket_pass(server, client, 5000);
	snapshot = next_cycle(collector);

	const struct isotop_remote_traffic *after = remote_part(snapshot, getpid());

	assert_int_equal(bytes_between(&before->reading, &after->reading, after->send_rate),
			 300000);
	assert_int_equal(bytes_between(&before->reading, &after->reading, after->recv_rate), 5000);
	assert_true(process_part(snapshot, getpid())->net_send_rate == after->send_rate);
	assert_true(process_part(snapshot, getpid())->net_recv_rate == after->recv_rate);
	assert_state(remote_part(snapshot, younger->pid)->traffic_state, "none");
	assert_state(remote_part(snapshot, younger->pid)->rtt_state, "known");
	assert_true(process_part(snapshot, younger->pid)->net_send_rate == 0);
}

static void link_adds_up_its_connections_both_ways(void **state)
{
	int listener = socket_serve(SOCK_STREAM, "::", 80);
	int clients[] = { socket_connect(SOCK_STREAM, "::1", 80, 0),
			  socket_connect(SOCK_STREAM, "127.0.0.1", 80, 0) };
	int servers[] = { socket_accept(listener), socket_accept(listener) };

	child_start(NULL, NULL);
	child_start(NULL, NULL);

	struct isotop_collector *collector = new_collector();
	struct isotop_snapshot *before = next_cycle(collector);

	socket_pass(clients[0], servers[0], 100000);
	socket_pass(servers[1], clients[1], 2000);

	struct isotop_snapshot *after = next_cycle(collector);
	const struct isotop_link_traffic *part = isotop_snapshot_link_traffic(after, 0);
	const struct isotop_reading *earlier = &isotop_snapshot_link_traffic(before, 0)->reading;
	const struct isotop_process_traffic *own = process_part(after, getpid());

	assert_int_equal(isotop_snapshot_link_count(after), 3);
	assert_int_equal(isotop_snapshot_link(after, 0)->tcp_connections, 2);
	assert_int_equal(bytes_between(earlier, &part->reading, part->traffic_rate), 102000);
	assert_state(isotop_snapshot_link_traffic(after, 1)->traffic_state, "none");
	assert_state(isotop_snapshot_link_traffic(after, 2)->traffic_state, "none");
	assert_int_equal(bytes_between(earlier, &own->reading, own->net_send_rate), 102000);
	assert_int_equal(bytes_between(earlier, &own->reading, own->net_recv_rate), 102000);
}

static void udp_and_unix_have_no_rates(void **state)
{
	int fds[2];

	listen_outside();
	socket_connect(SOCK_DGRAM, OUTSIDE, 53, 0);
	assert_ok(socketpair(AF_UNIX, SOCK_STREAM, 0, fds));
	socket_holder(0, fds[0]);

	struct isotop_snapshot *snapshot =
		settled(COLLECTOR(frame_path_setting(), "without=commands"));

	assert_state(remote_part(snapshot, getpid())->traffic_state, "none");
	assert_state(remote_part(snapshot, getpid())->rtt_state, "none");
	assert_state(isotop_snapshot_link_traffic(snapshot, 0)->traffic_state, "none");
}

/* A reset leaves no TIME_WAIT behind. */
static void reset(int client, int server)
{
	assert_ok(setsockopt(client, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 },
			     sizeof(struct linger)));
	close(client);
	require(read(server, &(char){ 0 }, 1) < 0);
	close(server);
}

static void reused_tuple_starts_a_new_baseline(void **state)
{
	int listener = listen_outside();
	struct isotop_collector *collector = new_collector();

	for (size_t round = 1; round <= 3; round++) {
		int client = socket_connect(SOCK_STREAM, OUTSIDE, 80, 4000);
		int server = socket_accept(listener);

		socket_pass(client, server, 1000 * round);

		struct isotop_snapshot *snapshot = next_cycle(collector);

		assert_state(remote_part(snapshot, getpid())->traffic_state, "pending");
		assert_state(process_part(snapshot, getpid())->net_rate_state, "known");
		assert_true(process_part(snapshot, getpid())->reading.partial);
		reset(client, server);
	}
}

/* Even where the newcomer holds the very same socket. */
static void reused_pid_inherits_no_rate(void **state)
{
	int listener = listen_outside();
	int client = socket_connect(SOCK_STREAM, OUTSIDE, 80, 0);
	int server = socket_accept(listener);
	struct child *first = socket_holder(0, client);
	struct isotop_collector *collector =
		COLLECTOR(frame_path_setting(), test_format("scope.tree=%d", getpid()));
	int pocket[2];
	char control[CMSG_SPACE(sizeof(int))] __attribute__((aligned(8))) = "";
	struct msghdr message = { .msg_control = control, .msg_controllen = sizeof(control) };
	struct cmsghdr *header = (void *)control;

	/* While it is in flight, the test itself is not among its holders. */
	*header = (struct cmsghdr){ CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS };
	memcpy(CMSG_DATA(header), &client, sizeof(client));
	assert_ok(socketpair(AF_UNIX, SOCK_DGRAM, 0, pocket));
	assert_ok(sendmsg(pocket[0], &message, 0));
	close(client);
	refreshed(collector);
	require(write(server, "abc", 3) == 3);
	wait_until(remote_part(next_cycle(collector), first->pid)->recv_rate > 0);

	child_stop(first);
	assert_ok(recvmsg(pocket[1], &message, 0));
	memcpy(&client, CMSG_DATA(header), sizeof(client));
	socket_holder(first->pid, client);
	close(client);
	assert_state(process_part(sample(collector), first->pid)->net_rate_state, "pending");

	struct isotop_snapshot *snapshot = next_cycle(collector);

	assert_state(remote_part(snapshot, first->pid)->rtt_state, "known");
	assert_state(remote_part(snapshot, first->pid)->traffic_state, "pending");
	assert_state(process_part(snapshot, first->pid)->net_rate_state, "pending");
	assert_true(process_part(next_cycle(collector), first->pid)->net_recv_rate == 0);
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		NETWORK_TEST(shared_remote_counts_its_bytes_once),
		NETWORK_TEST(link_adds_up_its_connections_both_ways),
		NETWORK_TEST(udp_and_unix_have_no_rates),
		NETWORK_TEST(reused_tuple_starts_a_new_baseline),
		NETWORK_TEST(reused_pid_inherits_no_rate),
	};

	sandbox_enter(arguments);
	return run_with_and_without_bpf(tests, COUNT_OF(tests));
}
