/* A netlink socket to which the kernel sends unasked, one message at a time. All zero is closed. */
#pragma once

#include "os/netlink.h"

struct listener {
	struct mnl_socket *socket;
	uint32_t drops;
	_Alignas(8) char message[8192]; /* The last one, sent or received. */
};

int listener_open(struct listener *listener, int bus, unsigned groups, int buffer_bytes);

/* Begin a message, to be filled in and then sent. */
struct nlmsghdr *listener_compose(struct listener *listener, uint16_t type, uint16_t flags);
int listener_send(struct listener *listener);

/* The next message, or NULL if none waits. */
const struct nlmsghdr *listener_next(struct listener *listener);

/* How many messages the kernel has dropped since the last call, as the buffer was full. */
uint32_t listener_take_drops(struct listener *listener);
