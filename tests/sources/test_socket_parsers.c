/* What this machine's kernel cannot be made to say. */
#include <linux/inet_diag.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>

#include "sources/sockets/census.h"
#include "sources/sockets/diag.h"
#include "sources/sockets/proc_net.h"
#include "support/support.h"

#define SEQUENCE 7

struct datagram {
	_Alignas(8) char bytes[4096];
	size_t length;
};

static struct inventory new_inventory(void)
{
	struct inventory inventory = inventory_new(NULL);

	require(vector_push(&inventory.networks));
	return inventory;
}

static struct nlmsghdr *put_message(struct datagram *datagram, uint16_t type, const void *payload,
				    size_t size)
{
	struct nlmsghdr *message = mnl_nlmsg_put_header(datagram->bytes + datagram->length);

	message->nlmsg_type = type;
	message->nlmsg_seq = SEQUENCE;
	memcpy(mnl_nlmsg_put_extra_header(message, size), payload, size);
	datagram->length += message->nlmsg_len;
	return message;
}

static void put_socket(struct datagram *datagram, uint32_t inode, uint16_t port, size_t info_size)
{
	struct inet_diag_msg header = { .idiag_family = AF_INET,
					.id = { .idiag_sport = htons(port),
						.idiag_cookie = { 1, 2 } },
					.idiag_inode = inode };
	union {
		char bytes[400];
		struct tcp_info info;
	} padded = { "" };
	struct nlmsghdr *message =
		put_message(datagram, SOCK_DIAG_BY_FAMILY, &header, sizeof(header));

	padded.info.tcpi_rtt = 250;
	padded.info.tcpi_bytes_acked = 11;
	padded.info.tcpi_bytes_received = 22;
	datagram->length -= message->nlmsg_len;
	mnl_attr_put(message, INET_DIAG_INFO, info_size, &padded);
	datagram->length += message->nlmsg_len;
}

static int visit_tcp(const struct nlmsghdr *message, void *inventory)
{
	return diag_parse(inventory, PROTOCOL_TCP, message);
}

/* From a copy of just that size, so that the sanitizer sees a read past its end. */
static int parse(const struct datagram *datagram, struct inventory *inventory)
{
	CLEANUP(free_pointer) char *copy = malloc(datagram->length);

	require(copy);
	memcpy(copy, datagram->bytes, datagram->length);
	return netlink_parse(copy, datagram->length, SEQUENCE, visit_tcp, inventory);
}

static void error_inside_the_last_message_fails_the_dump(void **state)
{
	const uint16_t types[] = { NLMSG_DONE, NLMSG_ERROR };

	for (size_t i = 0; i < COUNT_OF(types); i++) {
		struct datagram datagram = { 0 };

		put_message(&datagram, types[i], &(int){ -ENOENT }, sizeof(int));
		assert_int_equal(parse(&datagram, NULL), -ENOENT);
	}
}

static void each_field_of_tcp_info_is_checked_for_length(void **state)
{
	CLEANUP(inventory_free) struct inventory inventory = new_inventory();
	const size_t sizes[] = { 8, 104, 144, 400 };
	struct datagram datagram = { 0 };

	for (uint32_t i = 0; i < COUNT_OF(sizes); i++)
		put_socket(&datagram, i + 1, 80, sizes[i]);
	assert_int_equal(parse(&datagram, &inventory), 1);
	assert_state(socket_at(&inventory, 0)->ip->tcp.rtt_state, "unsupported");
	assert_state(socket_at(&inventory, 1)->ip->tcp.rtt_state, "known");
	assert_int_equal(socket_at(&inventory, 1)->ip->tcp.rtt_us, 250);
	assert_state(socket_at(&inventory, 1)->ip->tcp.bytes_state, "unsupported");
	for (size_t i = 2; i < COUNT_OF(sizes); i++) {
		assert_state(socket_at(&inventory, i)->ip->tcp.bytes_state, "known");
		assert_int_equal(socket_at(&inventory, i)->ip->tcp.sent_bytes, 11);
		assert_int_equal(socket_at(&inventory, i)->ip->tcp.received_bytes, 22);
		assert_int_equal(socket_at(&inventory, i)->ip->tcp.cookie, 0x200000001);
	}
}

static void row_that_comes_twice_is_kept_once(void **state)
{
	CLEANUP(inventory_free) struct inventory inventory = new_inventory();
	struct datagram datagram = { 0 };

	for (int twice = 0; twice < 2; twice++) {
		put_socket(&datagram, 5, 80, 0);
		put_socket(&datagram, 0, 81, 0);
		put_socket(&datagram, 0, 82, 0);
	}
	put_message(&datagram, NLMSG_DONE, &(int){ 0 }, sizeof(int));
	assert_ok(parse(&datagram, &inventory));
	assert_int_equal(inventory.sockets.count, 3);
	assert_int_equal(inventory_find(&inventory, 5), 0);
	assert_int_equal(inventory_find(&inventory, 0), NO_INDEX);
}

static void message_that_is_cut_short_is_refused(void **state)
{
	CLEANUP(inventory_free) struct inventory inventory = new_inventory();
	struct datagram datagram = { 0 };

	put_socket(&datagram, 5, 80, 144);
	while (--datagram.length)
		assert_int_equal(parse(&datagram, &inventory), -EBADMSG);
	put_message(&datagram, SOCK_DIAG_BY_FAMILY, "abc", 4);
	assert_int_equal(parse(&datagram, &inventory), -EBADMSG);
	assert_int_equal(inventory.sockets.count, 0);
}

static void malformed_line_costs_only_itself(void **state)
{
	CLEANUP(inventory_free) struct inventory inventory = new_inventory();
	const char *text = "sl local_address rem_address st\n"
			   "0: 7F00007:0050 00000000:0000 0A 0:0 00:0 0 0 0 8\n"
			   "1: 7F00007F:0050 00000000:0000 0A\n"
			   "2: 7F00007F:0050 0A02020A:FFFF 01 00000010:00000020 00:0 0 0 0 9 1";

	assert_int_equal(
		proc_net_parse(&inventory, &(struct listing){ "tcp", AF_INET, PROTOCOL_TCP }, text),
		-EBADMSG);
	assert_int_equal(inventory.sockets.count, 1);

	const struct socket *socket = socket_at(&inventory, 0);

	assert_string_equal(address_format(&socket->ip->tuple.remote.address).text, "10.2.2.10");
	assert_int_equal(socket->ip->tuple.remote.port, 65535);
	assert_int_equal(socket->outgoing, 16);
	assert_int_equal(socket->incoming, 32);
	assert_int_equal(socket->inode, 9);
}

static void private_ranges_end_where_they_should(void **state)
{
	static const char *const edges[][2] = {
		{ "10.255.255.255", "11.0.0.0" },
		{ "172.31.255.255", "172.32.0.0" },
		{ "192.168.0.0", "192.167.255.255" },
		{ "100.127.0.1", "100.128.0.1" },
		{ "::ffff:169.254.0.1", "::a9fe:1" },
		{ "fdff::1", "fe00::1" },
		{ "febf::1", "fec0::1" },
		{ "::1", "::2" },
	};
	struct address address;

	for (size_t i = 0; i < COUNT_OF(edges); i++) {
		assert_true(address_parse(edges[i][0], &address) && address_is_private(&address));
		assert_true(address_parse(edges[i][1], &address) && !address_is_private(&address));
	}
}

static void interrupted_dump_is_not_taken_for_whole(void **state)
{
	struct datagram datagram = { 0 };

	put_message(&datagram, NLMSG_DONE, &(int){ 0 }, sizeof(int))->nlmsg_flags = NLM_F_DUMP_INTR;
	assert_int_equal(parse(&datagram, NULL), -EAGAIN);
}

static void subflows_share_an_inode_and_are_each_kept_once(void **state)
{
	CLEANUP(inventory_free) struct inventory inventory = new_inventory();

	for (uint64_t i = 0; i < 6; i++) {
		const struct ip_details ip = { .tuple.local.port = (uint16_t)(80 + i % 3),
					       .tcp.cookie = 1 + i % 3 };

		assert_ok(inventory_add(&inventory, &(struct socket){ .ip = &ip, .inode = 5 }));
	}
	assert_int_equal(inventory.sockets.count, 3);
}

static void absent_count_rules_nothing_out(void **state)
{
	const struct listing tcp = { "tcp", AF_INET, PROTOCOL_TCP };
	const struct listing udp = { "udp", AF_INET, PROTOCOL_UDP };
	const struct listing udp6 = { "udp6", AF_INET6, PROTOCOL_UDP };
	struct census census = census_parse(
		"sockets: used 0\nTCP: inuse 0 orphan 0 tw 2\nUDP: inuse 0\n", "UDP6:\n");

	assert_true(census_rules_out(&census, &udp));
	assert_false(census_rules_out(&census, &udp6));
	assert_false(census_rules_out(&census, &tcp));
	assert_false(census_is_empty(&census));
}

static void segments_and_protocols_are_summed_or_unknown(void **state)
{
	assert_int_equal(census_parse_segments("Ip: InSegs\nIp: 9\n"
					       "Tcp: MaxConn InSegs OutSegs RetransSegs\n"
					       "Tcp: -1 30 12 5\n"),
			 42);
	assert_int_equal(census_parse_segments("Tcp: InSegs OutSegs RetransSegs\nTcp: 30\n"),
			 UINT64_MAX);
	assert_int_equal(census_parse_protocols("protocol size sockets memory\n"
						"UNIX 1088 2 -1\nTCP 2496 5 484\n"),
			 7);
	assert_int_equal(census_parse_protocols("protocol size sockets\nTCP 2496\n"), UINT64_MAX);
	assert_int_equal(census_parse_protocols(""), UINT64_MAX);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(error_inside_the_last_message_fails_the_dump),
		TEST(each_field_of_tcp_info_is_checked_for_length),
		TEST(row_that_comes_twice_is_kept_once),
		TEST(message_that_is_cut_short_is_refused),
		TEST(malformed_line_costs_only_itself),
		TEST(private_ranges_end_where_they_should),
		TEST(interrupted_dump_is_not_taken_for_whole),
		TEST(subflows_share_an_inode_and_are_each_kept_once),
		TEST(segments_and_protocols_are_summed_or_unknown),
		TEST(absent_count_rules_nothing_out),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
