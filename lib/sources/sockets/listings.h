/* Reading the sockets of one network namespace, with as few of the kernel's lists as will do. */
#pragma once

#include "os/netlink.h"
#include "sources/sockets/census.h"
#include "sources/sockets/connection_table.h"

/*
 * The way to sock_diag in one namespace. Entering another namespace takes two switches between
 * threads, so that waits until a list needs it.
 */
struct diag_access {
	struct mnl_socket *socket;	/* NULL until it is open. */
	int namespace_fd;		/* Of a namespace that has yet to be entered, or -1. */
	struct netlink_opener **opener; /* Enters it. */
	size_t process;			/* One that is in it, which is blamed if that sticks. */
	int error;			/* Why there is no socket. */
};

void diag_access_close(struct diag_access *diag);

struct listings {
	struct inventory *inventory;  /* The sockets go into its newest network. */
	const struct network *before; /* As it was last read, or NULL. */
	struct census census;	      /* From before `diag` was opened. */
	struct diag_access *diag;
	int folder;	     /* /proc/PID/net, or why it could not be opened. */
	struct buffer *text; /* For the files. */
	struct connection_table *connections;

	bool any_read; /* Some list that every kernel has was read, or is known to be empty. */
	int error;     /* Of the last list that could not be read. */
};

/* Fails only if the scan must end. */
int listings_read(struct listings *listings);
