/* Sockets from /proc/PID/net, which has no Unix peers or queues and no tcp_info. */
#pragma once

#include "sources/sockets/inventory.h"

/* Add the sockets of a whole file. -EBADMSG if a line made no sense; the others are still added. */
int proc_net_parse(struct inventory *inventory, const struct listing *listing, const char *text);
