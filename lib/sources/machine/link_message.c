#include "sources/machine/link_message.h"

#include <linux/rtnetlink.h>
#include <net/if.h>

#include "os/address.h"

/* The kernel's MAX_ADDR_LEN. */
#define LONGEST_HARDWARE_ADDRESS 32

static bool take_header(const struct nlmsghdr *message, uint16_t type, void *header, size_t size)
{
	if (message->nlmsg_type != type || mnl_nlmsg_get_payload_len(message) < size)
		return false;
	memcpy(header, mnl_nlmsg_get_payload(message), size);
	return true;
}

static const void *link_attribute(const struct nlmsghdr *message, uint16_t type, size_t *length)
{
	return netlink_attribute(message, sizeof(struct ifinfomsg), type, length);
}

/* Copy the first `size` bytes of an attribute, which need not be aligned. */
static uint8_t take_value(const struct nlmsghdr *message, uint16_t type, void *value, size_t size)
{
	size_t length;
	const void *bytes = link_attribute(message, type, &length);

	if (!bytes || length < size)
		return bytes ? ISOTOP_STATE_UNREADABLE : ISOTOP_STATE_UNSUPPORTED;
	memcpy(value, bytes, size);
	return ISOTOP_STATE_KNOWN;
}

static uint8_t take_text(struct arena *strings, const char *text, size_t length, const char **out)
{
	*out = text ? arena_string(strings, text, strnlen(text, length)) : "";
	return **out ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_NONE;
}

static void take_hardware_address(const struct nlmsghdr *message, struct arena *strings,
				  struct isotop_interface *row)
{
	static const char digits[] = "0123456789abcdef";
	char text[LONGEST_HARDWARE_ADDRESS * 3];
	size_t length;
	const uint8_t *bytes = link_attribute(message, IFLA_ADDRESS, &length);

	length = LEAST(length, LONGEST_HARDWARE_ADDRESS);
	for (size_t i = 0; i < length; i++) {
		text[i * 3] = digits[bytes[i] >> 4];
		text[i * 3 + 1] = digits[bytes[i] & 15];
		text[i * 3 + 2] = ':';
	}
	row->hardware_address_state =
		take_text(strings, length ? text : NULL, length * 3 - 1, &row->hardware_address);
}

/* Drops are as /proc/net/dev has them, with the packets that the device had no room for. */
static void take_traffic(const struct nlmsghdr *message, struct isotop_interface *row)
{
	struct rtnl_link_stats64 counts = { 0 };

	row->traffic_state = take_value(message, IFLA_STATS64, &counts,
					offsetof(struct rtnl_link_stats64, tx_aborted_errors));
	row->recv_bytes = counts.rx_bytes;
	row->send_bytes = counts.tx_bytes;
	row->recv_packets = counts.rx_packets;
	row->send_packets = counts.tx_packets;
	row->recv_errors = counts.rx_errors;
	row->send_errors = counts.tx_errors;
	row->recv_drops = counts.rx_dropped + counts.rx_missed_errors;
	row->send_drops = counts.tx_dropped;
}

bool link_message_parse(const struct nlmsghdr *message, struct arena *strings,
			struct isotop_interface *row)
{
	static const char *const states[] = { "unknown", "notpresent", "down", "lowerlayerdown",
					      "testing", "dormant",    "up" };
	struct ifinfomsg link;
	uint8_t state = 0;
	size_t length;

	if (!take_header(message, RTM_NEWLINK, &link, sizeof(link)))
		return false;
	*row = (struct isotop_interface){
		.reading = { .state = ISOTOP_STATE_KNOWN, .time_ns = isotop_now_ns() },
		.index = (uint32_t)link.ifi_index,
		.up = (link.ifi_flags & IFF_UP) && (link.ifi_flags & IFF_RUNNING),
		.loopback = (link.ifi_flags & IFF_LOOPBACK) != 0,
	};
	take_value(message, IFLA_OPERSTATE, &state, sizeof(state));
	row->state = states[state < COUNT_OF(states) ? state : 0];
	row->mtu_state = take_value(message, IFLA_MTU, &row->mtu_bytes, sizeof(row->mtu_bytes));
	take_hardware_address(message, strings, row);
	take_traffic(message, row);

	const void *info = link_attribute(message, IFLA_LINKINFO, &length);
	const char *kind = netlink_find(info, length, 0, IFLA_INFO_KIND, &length);

	row->kind_state = take_text(strings, kind, length, &row->kind);

	const char *name = link_attribute(message, IFLA_IFNAME, &length);

	return take_text(strings, name, length, &row->name) == ISOTOP_STATE_KNOWN;
}

static uint8_t take_address(const struct nlmsghdr *message, int family, uint16_t type,
			    struct arena *strings, const char **out)
{
	size_t length;
	const void *bytes = netlink_attribute(message, sizeof(struct ifaddrmsg), type, &length);

	*out = "";
	if (length != (family == AF_INET ? 4 : 16))
		return ISOTOP_STATE_NONE;

	struct address address = address_from(family, bytes);

	*out = arena_copy(strings, address_format(&address).text);
	return ISOTOP_STATE_KNOWN;
}

static const char *scope_name(uint8_t scope)
{
	if (scope >= RT_SCOPE_HOST)
		return "host";
	if (scope == RT_SCOPE_LINK)
		return "link";
	return scope >= RT_SCOPE_SITE ? "site" : "global";
}

bool address_message_parse(const struct nlmsghdr *message, struct arena *strings,
			   struct indexed_address *address)
{
	struct isotop_address *row = &address->row;
	struct ifaddrmsg header;

	if (!take_header(message, RTM_NEWADDR, &header, sizeof(header)) ||
	    (header.ifa_family != AF_INET && header.ifa_family != AF_INET6))
		return false;
	address->index = header.ifa_index;
	*row = (struct isotop_address){
		.reading = { .state = ISOTOP_STATE_KNOWN, .time_ns = isotop_now_ns() },
		.family = header.ifa_family == AF_INET ? "ipv4" : "ipv6",
		.scope = scope_name(header.ifa_scope),
		.prefix_length = header.ifa_prefixlen,
	};
	row->broadcast_state =
		take_address(message, header.ifa_family, IFA_BROADCAST, strings, &row->broadcast);
	/* IFA_ADDRESS is the far end where there is one, and otherwise the address itself. */
	row->peer_state =
		take_address(message, header.ifa_family, IFA_ADDRESS, strings, &row->peer);
	if (take_address(message, header.ifa_family, IFA_LOCAL, strings, &row->address) !=
	    ISOTOP_STATE_KNOWN)
		row->address = row->peer;
	if (strcmp(row->address, row->peer) == 0)
		row->peer_state = ISOTOP_STATE_NONE;
	return *row->address != '\0';
}
