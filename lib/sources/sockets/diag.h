/* Sockets from sock_diag. */
#pragma once

#include "os/netlink.h"
#include "sources/sockets/inventory.h"

/* Add the socket that one message describes. -EBADMSG if it is too short. */
int diag_parse(struct inventory *inventory, enum protocol protocol, const struct nlmsghdr *message);

int diag_read(struct inventory *inventory, const struct listing *listing, struct mnl_socket *diag);

/* Name the interfaces of the sockets from index `first` on, which are in `diag`'s namespace. */
void diag_name_interfaces(struct inventory *inventory, size_t first, struct mnl_socket *diag);
