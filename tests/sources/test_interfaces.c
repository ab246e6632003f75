#include <net/if.h>
#include <sys/stat.h>

#include "os/clock.h"
#include "support/network.h"
#include "util/rate.h"

#define INTERFACES(...) COLLECTOR("without=all", "demand=interfaces", __VA_ARGS__)

static const struct isotop_interface *find(const struct isotop_snapshot *snapshot, const char *name)
{
	const struct isotop_interface *row;

	for (size_t i = 0; (row = isotop_snapshot_interface(snapshot, i)); i++) {
		if (strcmp(row->name, name) == 0)
			break;
	}
	return row;
}

static const struct isotop_interface *named(const struct isotop_snapshot *snapshot,
					    const char *name)
{
	const struct isotop_interface *row = find(snapshot, name);

	require(row);
	return row;
}

static const struct isotop_address *address(const struct isotop_snapshot *snapshot,
					    const char *text)
{
	for (size_t i = 0;; i++) {
		const struct isotop_address *row = isotop_snapshot_address(snapshot, i);

		require(row);
		if (strcmp(row->address, text) == 0)
			return row;
	}
}

static struct isotop_snapshot *refreshed_later(struct isotop_collector *collector)
{
	clock_sleep_until(isotop_now_ns() + RATE_SHORTEST_NS);
	return refreshed(collector);
}

static void send_outside(int listener, size_t bytes)
{
	int client = socket_connect(SOCK_STREAM, "192.0.2.2", 80, 0);

	socket_pass(client, socket_accept(listener), bytes);
}

static void traffic_over_a_veth_pair_is_counted(void **state)
{
	int listener = outside_listen("192.0.2.1/24 2001:db8::1/64", "192.0.2.2/24");
	struct isotop_collector *collector = INTERFACES(NULL);
	const struct isotop_interface *before = named(refreshed(collector), "near");

	send_outside(listener, 1000000);
	clock_sleep_until(before->reading.time_ns + RATE_SHORTEST_NS);

	struct isotop_snapshot *snapshot = refreshed(collector);
	const struct isotop_interface *after = named(snapshot, "near");

	assert_between(after->send_bytes - before->send_bytes, 1000000, 1200000);
	assert_between(after->recv_bytes - before->recv_bytes, 1, 100000);
	assert_state(after->traffic_rate_state, "known");
	assert_string_equal(after->kind, "veth");
	assert_int_equal(after->mtu_bytes, 1500);
	assert_true(named(snapshot, "lo")->loopback && !after->loopback);
	assert_state(named(snapshot, "lo")->speed_state, "none");
	assert_null(find(snapshot, "far"));
	assert_string_equal(address(snapshot, "192.0.2.1")->interface, "near");
	assert_int_equal(address(snapshot, "192.0.2.1")->prefix_length, 24);
	assert_state(address(snapshot, "192.0.2.1")->peer_state, "none");
	assert_string_equal(address(snapshot, "2001:db8::1")->family, "ipv6");
	assert_string_equal(address(snapshot, "127.0.0.1")->scope, "host");
	wait_until(named(refreshed(collector), "near")->speed_bytes_per_second == 1250000000);
}

static void interface_that_returns_under_its_name_gives_no_spike(void **state)
{
	int listener = outside_listen("192.0.2.1/24", "192.0.2.2/24");
	struct isotop_collector *collector = INTERFACES(NULL);

	refreshed(collector);
	assert_state(named(refreshed_later(collector), "near")->traffic_rate_state, "known");
	/* The far namespace ends with its last socket, and takes the pair along. */
	close(listener);
	wait_until(if_nametoindex("near") == 0);
	send_outside(outside_listen("192.0.2.1/24", "192.0.2.2/24"), 1000000);
	assert_state(named(refreshed_later(collector), "near")->traffic_rate_state, "pending");
	assert_between(named(refreshed_later(collector), "near")->send_rate, 0, 100000);
}

static void leave_namespace(struct child *self)
{
	network_unshare();
}

static void other_namespaces_are_read_on_request(void **state)
{
	struct child *child = child_start(leave_namespace, NULL);
	int far = open(test_format("/proc/%d/ns/net", child->pid), O_RDONLY);
	struct stat status;

	assert_ok(fstat(far, &status));
	network_wire(network_open(), "192.0.2.1/24", far, "192.0.2.2/24");
	assert_null(find(refreshed(INTERFACES(NULL)), "far"));

	struct isotop_snapshot *snapshot = settled(INTERFACES("interfaces.all_namespaces=1"));

	assert_int_equal(named(snapshot, "far")->netns, status.st_ino);
	assert_int_not_equal(named(snapshot, "near")->netns, status.st_ino);
	assert_int_equal(address(snapshot, "192.0.2.2")->netns, status.st_ino);
	assert_string_equal(address(snapshot, "192.0.2.2")->interface, "far");
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		NETWORK_TEST(traffic_over_a_veth_pair_is_counted),
		NETWORK_TEST(interface_that_returns_under_its_name_gives_no_spike),
		NETWORK_TEST(other_namespaces_are_read_on_request),
	};

	sandbox_enter(arguments);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
