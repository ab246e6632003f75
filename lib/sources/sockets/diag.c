#include "sources/sockets/diag.h"

#include <linux/inet_diag.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <linux/unix_diag.h>
#include <net/if.h>
#include <sys/ioctl.h>

#define ALL_STATES (TCP_LISTENERS | TCP_CONNECTIONS)

/* For a dump that the kernel marks as interrupted. */
#define MOST_TRIES 3

#define TCP_INFO_END(member) \
	(offsetof(struct tcp_info, member) + sizeof(((struct tcp_info *)0)->member))

struct dump {
	struct inventory *inventory;
	enum protocol protocol;
};

/* Copy as much of an attribute as fits, and return how long it is. */
static size_t copy_attribute(const struct nlmsghdr *message, size_t header_size, uint16_t type,
			     void *out, size_t size)
{
	size_t length;
	const void *payload = netlink_attribute(message, header_size, type, &length);

	if (payload)
		memcpy(out, payload, LEAST(length, size));
	return length;
}

static struct tcp_counters parse_counters(const struct nlmsghdr *message,
					  const struct inet_diag_msg *header)
{
	struct tcp_info info = { 0 };
	size_t length =
		copy_attribute(message, sizeof(*header), INET_DIAG_INFO, &info, sizeof(info));

	return (struct tcp_counters){
		.cookie = (uint64_t)header->id.idiag_cookie[1] << 32 | header->id.idiag_cookie[0],
		.sent_bytes = info.tcpi_bytes_acked,
		.received_bytes = info.tcpi_bytes_received,
		.rtt_us = info.tcpi_rtt,
		.rtt_state = length >= TCP_INFO_END(tcpi_rtt) ? ISOTOP_STATE_KNOWN :
								ISOTOP_STATE_UNSUPPORTED,
		.bytes_state = length >= TCP_INFO_END(tcpi_bytes_received) ?
				       ISOTOP_STATE_KNOWN :
				       ISOTOP_STATE_UNSUPPORTED,
	};
}

static void parse_inet(const struct nlmsghdr *message, struct socket *socket, struct ip_details *ip)
{
	const struct inet_diag_msg *header = mnl_nlmsg_get_payload(message);
	bool is_tcp = socket->protocol == PROTOCOL_TCP;
	uint8_t ipv6_only = 0;

	ip->tuple.local.address = address_from(header->idiag_family, header->id.idiag_src);
	ip->tuple.local.port = ntohs(header->id.idiag_sport);
	ip->tuple.remote.address = address_from(header->idiag_family, header->id.idiag_dst);
	ip->tuple.remote.port = ntohs(header->id.idiag_dport);
	ip->interface = header->id.idiag_if;
	ip->has_ipv6_only = header->idiag_family == AF_INET6 &&
			    copy_attribute(message, sizeof(*header), INET_DIAG_SKV6ONLY, &ipv6_only,
					   sizeof(ipv6_only));
	ip->ipv6_only = ipv6_only;
	socket->family = header->idiag_family;
	socket->inode = header->idiag_inode;
	socket->type = is_tcp ? SOCK_STREAM : SOCK_DGRAM;
	socket->state = header->idiag_state;
	socket->incoming = header->idiag_rqueue;
	socket->outgoing = header->idiag_wqueue;
	socket->has_queues = true;
	if (is_tcp)
		ip->tcp = parse_counters(message, header);
}

static void parse_unix(struct inventory *inventory, const struct nlmsghdr *message,
		       struct socket *socket)
{
	const struct unix_diag_msg *header = mnl_nlmsg_get_payload(message);
	struct unix_diag_rqlen queues = { 0 };
	uint32_t peer = 0;
	size_t length;
	const char *name = netlink_attribute(message, sizeof(*header), UNIX_DIAG_NAME, &length);

	socket->name = inventory_name(inventory, name, length);
	socket->family = AF_UNIX;
	socket->inode = header->udiag_ino;
	socket->type = header->udiag_type;
	socket->state = header->udiag_state;
	length = copy_attribute(message, sizeof(*header), UNIX_DIAG_PEER, &peer, sizeof(peer));
	socket->peer_inode = length == sizeof(peer) ? peer : 0;
	length = copy_attribute(message, sizeof(*header), UNIX_DIAG_RQLEN, &queues, sizeof(queues));
	socket->has_queues = length >= sizeof(queues);
	socket->incoming = queues.udiag_rqueue;
	socket->outgoing = queues.udiag_wqueue;
}

int diag_parse(struct inventory *inventory, enum protocol protocol, const struct nlmsghdr *message)
{
	struct ip_details ip = { 0 };
	struct socket socket = { .ip = &ip, .protocol = protocol, .from_diag = true };
	bool is_unix = protocol == PROTOCOL_UNIX;

	if (mnl_nlmsg_get_payload_len(message) <
	    (is_unix ? sizeof(struct unix_diag_msg) : sizeof(struct inet_diag_msg)))
		return -EBADMSG;
	if (is_unix)
		parse_unix(inventory, message, &socket);
	else
		parse_inet(message, &socket, &ip);
	return inventory_add(inventory, &socket);
}

static int visit(const struct nlmsghdr *message, void *data)
{
	const struct dump *dump = data;

	if (isotop_scan_cancelled(dump->inventory->scan))
		return -ECANCELED;
	return diag_parse(dump->inventory, dump->protocol, message);
}

static int dump(struct inventory *inventory, struct mnl_socket *diag,
		const struct nlmsghdr *request, enum protocol protocol)
{
	int error = -EAGAIN;

	/* The inventory drops the sockets that an earlier try has added. */
	for (int tries = 0; error == -EAGAIN && tries < MOST_TRIES; tries++)
		error = netlink_dump(diag, request, visit, &(struct dump){ inventory, protocol });
	return error;
}

static struct nlmsghdr *begin_request(void *bytes, uint16_t type, uint32_t sequence)
{
	struct nlmsghdr *request = mnl_nlmsg_put_header(bytes);

	request->nlmsg_type = type;
	request->nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP;
	request->nlmsg_seq = sequence;
	return request;
}

int diag_read(struct inventory *inventory, struct mnl_socket *diag, const struct listing *listing)
{
	_Alignas(8) char bytes[MNL_NLMSG_HDRLEN + sizeof(struct inet_diag_req_v2)];
	struct nlmsghdr *request = begin_request(
		bytes, SOCK_DIAG_BY_FAMILY, (uint32_t)listing->family << 24 | listing->protocol);

	if (listing->protocol == PROTOCOL_UNIX) {
		struct unix_diag_req *ask = mnl_nlmsg_put_extra_header(request, sizeof(*ask));

		ask->sdiag_family = AF_UNIX;
		ask->udiag_states = ALL_STATES;
		ask->udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER | UDIAG_SHOW_RQLEN;
	} else {
		struct inet_diag_req_v2 *ask = mnl_nlmsg_put_extra_header(request, sizeof(*ask));

		ask->sdiag_family = listing->family;
		ask->sdiag_protocol = IPPROTO_UDP;
		ask->idiag_states = ALL_STATES;
	}
	return dump(inventory, diag, request, listing->protocol);
}

/* This older request lists both families in one walk of a table, where the newer takes two. */
int diag_read_tcp(struct inventory *inventory, struct mnl_socket *diag, uint32_t states)
{
	_Alignas(8) char bytes[MNL_NLMSG_HDRLEN + sizeof(struct inet_diag_req)];
	struct nlmsghdr *request = begin_request(bytes, TCPDIAG_GETSOCK, states);
	struct inet_diag_req *ask = mnl_nlmsg_put_extra_header(request, sizeof(*ask));

	ask->idiag_states = states;
	if (states & TCP_CONNECTIONS) {
		ask->idiag_ext = inventory->has_counters ? 1 << (INET_DIAG_INFO - 1) : 0;
		ask->id.idiag_sport = htons(inventory->local_port);
		ask->id.idiag_dport = htons(inventory->remote_port);
	}
	return dump(inventory, diag, request, PROTOCOL_TCP);
}

void diag_name_interfaces(struct inventory *inventory, size_t first, struct mnl_socket *diag)
{
	const struct socket *last = NULL;

	for (size_t i = first; i < inventory->sockets.count; i++) {
		struct socket *socket = socket_at(inventory, i);

		if (!socket->ip->interface)
			continue;

		struct ifreq request = { .ifr_ifindex = (int)socket->ip->interface };

		if (last && last->ip->interface == socket->ip->interface)
			socket->name = last->name;
		else if (ioctl(mnl_socket_get_fd(diag), SIOCGIFNAME, &request) == 0)
			socket->name = arena_string(&inventory->arena, request.ifr_name,
						    strnlen(request.ifr_name, IFNAMSIZ));
		last = socket;
	}
}
