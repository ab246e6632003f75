/* Reading the sockets of one network namespace, with as few of the kernel's lists as will do. */
#pragma once

#include "os/netlink.h"
#include "sources/sockets/census.h"
#include "sources/sockets/connection_table.h"

struct listings {
	struct inventory *inventory;  /* The sockets go into its newest network. */
	const struct network *before; /* As it was last read, or NULL. */
	struct census census;	      /* From before `diag` was opened. */
	struct mnl_socket *diag;      /* NULL if sock_diag cannot be asked. */
	int folder;		      /* /proc/PID/net, or why it could not be opened. */
	struct buffer *text;	      /* For the files. */
	struct connection_table *connections;

	bool any_read; /* Some list that every kernel has was read, or is known to be empty. */
	int error;     /* Of the last list that could not be read. */
};

/* Fails only if the scan must end. */
int listings_read(struct listings *listings);
