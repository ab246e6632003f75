/* Sockets that a plain list of connections leaves out, or shows as alike. */
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "support/frame_paths.h"
#include "support/network.h"
#include "support/opens.h"

#define MPTCP 262

static struct isotop_snapshot *look(void)
{
	return refreshed(COLLECTOR(frame_path_setting(), "without=all", "demand=sockets"));
}

static const struct isotop_socket *row_of(const struct isotop_snapshot *snapshot, int fd)
{
	const struct isotop_socket *row = find_socket(snapshot, getpid(), socket_inode(fd));

	require(row);
	return row;
}

/* The number of lines from `ss` that have this text. */
static size_t ss_count(const char *flags, const char *text)
{
	FILE *ss = popen(test_format("ss -Hn %s", flags), "r");
	char line[512];
	size_t count = 0;

	require(ss);
	while (fgets(line, sizeof(line), ss))
		count += strstr(line, text) != NULL;
	assert_ok(pclose(ss));
	return count;
}

static int bind_to_port(int fd, int port)
{
	const struct sockaddr_in6 any = { .sin6_family = AF_INET6, .sin6_port = htons(port) };

	assert_ok(bind(fd, (const void *)&any, sizeof(any)));
	return fd;
}

static bool kernel_lists_bound_sockets(void)
{
	struct utsname kernel;
	char *minor;

	assert_ok(uname(&kernel));

	long major = strtol(kernel.release, &minor, 10);

	return major > 6 || (major == 6 && strtol(minor + 1, NULL, 10) >= 8);
}

/* sockstat counts no TCP socket here, which must not rule the dump out. */
static void port_that_is_only_bound_has_its_owner(void **state)
{
	int fd = bind_to_port(socket(AF_INET6, SOCK_STREAM, 0), 8080);
	const struct isotop_socket *row = find_socket(look(), getpid(), socket_inode(fd));

	if (!row) {
		assert_false(kernel_lists_bound_sockets());
		return;
	}
	assert_string_equal(row->state, "bound");
	assert_int_equal(row->local_port, 8080);
	assert_state(row->remote_port_state, "none");
}

/* An ordinary dump has nothing new to show, and only the counts of all protocols give it away. */
static void port_that_is_bound_later_shows_in_the_next_cycle(void **state)
{
	struct isotop_collector *collector =
		COLLECTOR(frame_path_setting(), "without=all", "demand=sockets");

	socket_serve(SOCK_STREAM, "::", 80);
	socket_serve(SOCK_STREAM, "@name", 0);
	socket_connect(SOCK_STREAM, "::1", 80, 0);
	refreshed(collector);
	refreshed(collector);

	uint64_t inode = socket_inode(bind_to_port(socket(AF_INET6, SOCK_STREAM, 0), 8080));

	for (int cycle = 0; cycle < 2; cycle++)
		assert_int_equal(find_socket(refreshed(collector), getpid(), inode) != NULL,
				 kernel_lists_bound_sockets());
}

static void listeners_on_one_port_are_told_apart(void **state)
{
	int ipv4 = socket_serve(SOCK_STREAM, "0.0.0.0", 80);
	int ipv6 = socket(AF_INET6, SOCK_STREAM, 0);
	int on_device = socket(AF_INET6, SOCK_STREAM, 0);
	int local = socket_serve(SOCK_STREAM, "@name", 0);

	assert_ok(setsockopt(ipv6, IPPROTO_IPV6, IPV6_V6ONLY, &(int){ 1 }, sizeof(int)));
	assert_ok(setsockopt(on_device, SOL_SOCKET, SO_BINDTODEVICE, "lo", 3));
	assert_ok(listen(bind_to_port(ipv6, 80), 1));
	assert_ok(listen(bind_to_port(on_device, 81), 1));

	struct isotop_snapshot *snapshot = look();

	assert_int_equal(ss_count("-tl", "[::]:80") + ss_count("-tl", "*%lo:81"), 2);
	assert_string_equal(row_of(snapshot, ipv4)->family, "ipv4");
	assert_state(row_of(snapshot, ipv4)->ipv6_only_state, "none");
	assert_string_equal(row_of(snapshot, ipv6)->family, "ipv6");
	assert_int_equal(row_of(snapshot, ipv6)->ipv6_only, 1);
	assert_state(row_of(snapshot, ipv6)->interface_state, "none");
	assert_int_equal(row_of(snapshot, on_device)->ipv6_only, 0);
	assert_string_equal(row_of(snapshot, on_device)->interface, "lo");
	assert_string_equal(row_of(snapshot, local)->family, "unix");
}

static void interface_is_named_as_in_its_own_namespace(void **state)
{
	int home = network_open();

	network_unshare();

	int far = network_open();
	int fd = socket_serve(SOCK_DGRAM, "0.0.0.0", 53);
	struct child *holder = socket_holder(0, fd);

	network_wire(home, "", far, "");
	assert_ok(setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, "far", 4));
	network_unshare();

	const struct isotop_socket *row = find_socket(look(), holder->pid, socket_inode(fd));

	require(row);
	assert_string_equal(row->interface, "far");
}

static void raw_and_packet_sockets_have_rows(void **state)
{
	const struct sockaddr_ll link = { .sll_family = AF_PACKET,
					  .sll_protocol = htons(ETH_P_ARP),
					  .sll_ifindex = (int)if_nametoindex("lo") };
	int raw = socket(AF_INET, SOCK_RAW, IPPROTO_ICMP);
	int raw6 = socket(AF_INET6, SOCK_RAW, IPPROTO_ICMPV6);
	int packet = socket(AF_PACKET, SOCK_DGRAM, 0);
	const struct sockaddr_in6 peer = { .sin6_family = AF_INET6,
					   .sin6_addr = IN6ADDR_LOOPBACK_INIT };

	assert_ok(bind(packet, (const void *)&link, sizeof(link)));
	assert_ok(connect(raw6, (const void *)&peer, sizeof(peer)));

	struct isotop_snapshot *snapshot = look();

	assert_int_equal(isotop_snapshot_socket_count(snapshot), ss_count("-aw0", ""));
	assert_string_equal(status_of(snapshot, "sockets")->state, "active");
	assert_string_equal(row_of(snapshot, raw)->protocol, "raw");
	assert_string_equal(row_of(snapshot, raw)->state, "unconnected");
	assert_int_equal(row_of(snapshot, raw)->protocol_number, IPPROTO_ICMP);
	assert_state(row_of(snapshot, raw)->local_port_state, "none");
	assert_string_equal(row_of(snapshot, raw6)->remote_address, "::1");
	assert_string_equal(row_of(snapshot, packet)->protocol, "packet");
	assert_string_equal(row_of(snapshot, packet)->type, "datagram");
	assert_string_equal(row_of(snapshot, packet)->interface, "lo");
	assert_int_equal(row_of(snapshot, packet)->protocol_number, ETH_P_ARP);
	assert_int_equal(isotop_snapshot_remote_count(snapshot), 0);
}

static void every_subflow_of_mptcp_has_its_owner(void **state)
{
	const struct sockaddr_in address = { AF_INET, htons(80), { htonl(INADDR_LOOPBACK) } };

	if (access("/proc/sys/net/mptcp/enabled", F_OK) < 0) {
		print_message("needs a kernel with MPTCP\n");
		skip();
	}
	/* Before the sockets are made: set later, these gave no second subflow. */
	assert_ok(system("ip mptcp limits set subflow 2 && "
			 "ip mptcp endpoint add 127.0.0.2 dev lo subflow"));

	int listener = socket(AF_INET, SOCK_STREAM, MPTCP);
	int client = socket(AF_INET, SOCK_STREAM, MPTCP);

	assert_ok(bind(listener, (const void *)&address, sizeof(address)));
	assert_ok(listen(listener, 7));
	assert_ok(connect(client, (const void *)&address, sizeof(address)));

	int server = socket_accept(listener);

	socket_pass(client, server, 100);
	socket_pass(server, client, 100);
	wait_until(ss_count("-te", test_format("ino:%llu ",
					       (unsigned long long)socket_inode(server))) == 2);

	struct child *holder = socket_holder(0, client);

	close(client);

	struct isotop_snapshot *snapshot = look();
	size_t process = index_of(snapshot, holder->pid);

	assert_int_equal(isotop_snapshot_socket_count(snapshot), ss_count("-ta", ""));
	assert_int_equal(isotop_snapshot_process_sockets(snapshot, process)->socket_count, 2);
	assert_int_equal(isotop_snapshot_link_count(snapshot), 1);
	assert_int_equal(isotop_snapshot_link(snapshot, 0)->tcp_connections, 2);
}

/* With sock_diag forbidden, each list that is read shows as the opening of its file. */
static void look_at_files(struct child *self)
{
	forbid_call(SYS_socket, EPROTONOSUPPORT);
	opens_watch("udp");
	look();
	require(opens_seen() == 0);

	struct isotop_collector *collector =
		COLLECTOR(frame_path_setting(), "without=all", "demand=sockets");

	refreshed(collector);
	opens_watch("tcp6");
	refreshed(collector);
	require(opens_seen() == 1);
}

static void lists_that_sockstat_shows_empty_are_not_read(void **state)
{
	int home = network_open();

	for (int i = 0; i < 3; i++) {
		require(unshare(CLONE_NEWNET) == 0);
		child_start(NULL, NULL);
	}
	assert_ok(setns(home, CLONE_NEWNET));
	socket_serve(SOCK_STREAM, "::", 80);
	child_run(look_at_files, NULL);
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		NETWORK_TEST(port_that_is_only_bound_has_its_owner),
		NETWORK_TEST(port_that_is_bound_later_shows_in_the_next_cycle),
		NETWORK_TEST(listeners_on_one_port_are_told_apart),
		NETWORK_TEST(interface_is_named_as_in_its_own_namespace),
		NETWORK_TEST(raw_and_packet_sockets_have_rows),
		NETWORK_TEST(every_subflow_of_mptcp_has_its_owner),
		NETWORK_TEST(lists_that_sockstat_shows_empty_are_not_read),
	};

	sandbox_enter(arguments);
	return run_with_and_without_bpf(tests, COUNT_OF(tests));
}
