/*
 * The TCP listeners and connections of all namespaces, through BPF. sock_diag walks the machine's
 * whole tables for each namespace. This walks them once in a scan, when the first namespace asks,
 * and keeps the sockets of the namespaces that the scan's processes are in.
 */
#pragma once

#include "scan/scan_feature.h"
#include "sources/sockets/inventory.h"

/* For one scan. Begin with CONNECTION_TABLE() and end with connection_table_free(). */
struct connection_table {
	struct feature_slot *slot;
	uint64_t own_netns;	 /* Its connections are kept even if no process is in it. */
	int64_t time_ns;	 /* Of the walk; 0 until one has been tried. */
	struct map by_namespace; /* A vector of records for each. */
	bool lacks_listeners;	 /* The walk has not found them all, so they must be dumped too. */
};

#define CONNECTION_TABLE(slot_)                      \
	((struct connection_table){ .slot = (slot_), \
				    .by_namespace = MAP(uint32_t, struct namespace_connections) })

struct namespace_connections {
	struct vector records;
	bool is_covered; /* The walk has seen all its connections. */
};

/*
 * Add those sockets of the inventory's newest network, and date it. Returns 1 if they must be
 * read in another way, 0, or an error that ends the scan.
 */
int connection_table_add(struct connection_table *table, struct inventory *inventory);

void connection_table_free(struct connection_table *table);
