/* The messages in which rtnetlink describes interfaces and their addresses. */
#pragma once

#include <isotop/interfaces.h>

#include "os/netlink.h"
#include "util/arena.h"

struct indexed_address {
	struct isotop_address row; /* But for its interface and its namespace. */
	uint32_t index;		   /* Of the interface. */
};

/* Fill in a row but for its namespace, speed and rates. False if the message is no interface. */
bool link_message_parse(const struct nlmsghdr *message, struct arena *strings,
			struct isotop_interface *row);

/* False if the message is no address of IPv4 or IPv6. */
bool address_message_parse(const struct nlmsghdr *message, struct arena *strings,
			   struct indexed_address *address);
