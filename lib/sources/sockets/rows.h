/* Turning a paired inventory into rows. */
#pragma once

#include "sources/sockets/inventory.h"

/* The rows of `sockets` and `remotes`, their flows, and the counts on the processes. */
int rows_add_sockets(const struct inventory *inventory);

/* The rows of `links`, and their flows. */
int rows_add_links(const struct inventory *inventory);

/* Does nothing but for TCP. */
int rows_add_flow(const struct inventory *inventory, const struct socket *socket, size_t process,
		  enum flow_kind kind, uint32_t row);
