/* The pass over the TCP connections of all network namespaces: see programs/connections.c. */
#pragma once

#include "bpf/feature.h"
#include "bpf/programs/connection_records.h"

/*
 * Call `visit` for each namespace that the pass covers, and then for each socket, until it returns
 * other than 0. -EAGAIN if the pass could not get through some part of the table of connections.
 * For the table of listeners, it sets `*lacks_listeners` and goes on.
 */
int connections_visit(const struct feature *feature,
		      int (*visit)(const struct connection_record *record, void *data), void *data,
		      bool *lacks_listeners);
