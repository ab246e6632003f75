/* The columns of one row of `sockets`. */
#pragma once

#include "sources/sockets/inventory.h"

/* The text of the address in the row above, which the next row mostly has too. */
struct last_address {
	struct address address;
	const char *text;
};

/* Lasts for the rows of one process. All zero but for the inventory at first. */
struct row_writer {
	const struct inventory *inventory;
	struct last_address local;
	struct last_address remote;
};

/* Add a row with all but its owner's columns. NULL if the scan has failed. */
struct isotop_socket *socket_row_add(struct row_writer *writer, const struct socket *socket,
				     size_t process);

/* A number that changes when such a row would, the date aside. */
uint64_t socket_row_fingerprint(const struct inventory *inventory, const struct socket *socket);
