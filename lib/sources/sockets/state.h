/* What a scan of `sockets` leaves for the next scan, and for `socket_traffic`. */
#pragma once

#include "sources/sockets/inventory.h"

enum flow_kind {
	FLOW_LOCAL,  /* Counts for its process. */
	FLOW_REMOTE, /* Counts for its process and for a remote. */
	FLOW_SHARED, /* A remote whose bytes count for an older process. */
	FLOW_LINK,   /* Counts for a link. */
};

/* A TCP connection, and what its bytes count for. */
struct flow {
	struct tcp_counters tcp; /* Its `cookie` is a hash of the inode and the ends. */
	uint32_t network;	 /* The index of its namespace, which dates the counters. */
	uint32_t kind;
	uint32_t row; /* Among the remotes or the links of its process. */
};

struct owner_state {
	int32_t pid; /* First, so that compare_ids() takes it. */
	uint32_t first_flow;
	uint32_t flow_count;
	uint64_t start_ticks;
	uint64_t fingerprint; /* Of all that its rows were made from, but for the dates. */
	int64_t dated_ns;     /* The date of those rows. */
};

struct sockets_state {
	/* Only its networks are left, unless the next scan may have to postpone some. */
	struct inventory inventory;
	size_t socket_count; /* The next scan makes room for as many. */
	size_t link_count;
	struct vector owners; /* In the order of their pids. */
	struct owner_state unowned;
	struct vector flows; /* In the order of their owners. */
};

/* NULL without memory. */
struct sockets_state *sockets_state_new(struct isotop_scan *scan);
void sockets_state_free(void *state);

/* What `state` has for one of a scan's processes, or for ISOTOP_NO_PROCESS. Both may be NULL. */
const struct owner_state *sockets_state_find(const struct sockets_state *state,
					     const struct isotop_scan *scan, size_t process);
