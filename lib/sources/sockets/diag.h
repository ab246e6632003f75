/* Sockets from sock_diag. */
#pragma once

#include "os/netlink.h"
#include "sources/sockets/inventory.h"

/* Add the socket that one message describes. -EBADMSG if it is too short. */
int diag_parse(struct inventory *inventory, enum protocol protocol, const struct nlmsghdr *message);

/* A list of UDP or Unix sockets. */
int diag_read(struct inventory *inventory, struct mnl_socket *diag, const struct listing *listing);

/*
 * The states of the kernel's three tables of TCP sockets. Those that are only bound come in the
 * state "close"; kernels before 6.8 ignore that bit.
 */
#define TCP_LISTENERS (1U << SOCKET_LISTEN)
#define TCP_BOUND (1U << (SOCKET_NEW_SYN_RECV + 1))
#define TCP_CONNECTIONS ((TCP_BOUND - 1) & ~TCP_LISTENERS)

/* Of both families. The kernel applies the inventory's filter to a dump that has connections. */
int diag_read_tcp(struct inventory *inventory, struct mnl_socket *diag, uint32_t states);

/* Name the interfaces of the sockets from index `first` on, which are in `diag`'s namespace. */
void diag_name_interfaces(struct inventory *inventory, size_t first, struct mnl_socket *diag);
