/* Asking the kernel's taskstats, over a socket of NETLINK_GENERIC. */
#pragma once

#include "os/netlink.h"

/* This version of struct taskstats (Linux 6.14) alone has further numbers among the old ones. */
#define TASKSTATS_SHIFTED_VERSION 15

/* The number under which the kernel has taskstats. Ask before the socket is sent anything else. */
int taskstats_find_family(struct mnl_socket *socket, uint16_t *family);

/* Begin a request that is to be acknowledged, in room that is aligned to 8 bytes. */
struct nlmsghdr *taskstats_compose(void *room, size_t size, uint16_t family);
