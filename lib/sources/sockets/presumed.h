/*
 * Checking the socket descriptors that the walk has presumed, without reading their links. A socket
 * is freed with its last descriptor. So if the kernel has just listed a socket that only one
 * descriptor is known to hold, that descriptor is still open. The links of the others are read.
 */
#pragma once

#include "sources/sockets/inventory.h"

/* After inventory_find_holders(), for networks that were read at or after `began_ns`. */
bool presumed_sockets_hold(const struct inventory *inventory, int64_t began_ns);

/* Whether the walk has presumed any. */
bool presumed_sockets_exist(const struct isotop_scan *scan);
