/*
 * What a process's rates in `socket_traffic` lack. Those come from the connections that two scans
 * have seen, which leaves out UDP and every connection that began or ended in between.
 *
 * With `net_accounting`, its rates take their place. Without, they are marked partial if the
 * process has run and its namespace has counted a datagram, or a connection that came or went.
 * After the first scan, a namespace in which nothing has run is not read.
 */
#pragma once

#include <isotop/socket_traffic.h>

#include "scan/scan.h"

struct missed_traffic;

/* NULL without memory. */
struct missed_traffic *missed_traffic_begin(struct isotop_scan *scan);

/* Correct a finished part. The processes must come in order. */
void missed_traffic_correct(struct missed_traffic *missed, size_t process,
			    const struct isotop_process_sockets *sockets,
			    struct isotop_process_traffic *part);

/* Leave it to the next scan, as this one's state. Takes NULL. 0 or -ENOMEM. */
int missed_traffic_end(struct missed_traffic *missed);
