/* The tables of `sockets`, for the sources that build on them. */
#pragma once

#include <isotop/sockets.h>

#include "util/base.h"

enum { SOCKETS_PROCESSES, SOCKETS_SOCKETS, SOCKETS_LINKS, SOCKETS_REMOTES, SOCKETS_FLOWS };

/* From tcp_info, which has grown over the years. */
struct tcp_counters {
	uint64_t cookie; /* Unlike a tuple or an inode, never reused. */
	uint64_t sent_bytes;
	uint64_t received_bytes;
	uint32_t rtt_us;
	uint8_t rtt_state;
	uint8_t bytes_state;
};

enum flow_kind {
	FLOW_LOCAL,  /* Counts for its process. */
	FLOW_REMOTE, /* Counts for its process and for a remote. */
	FLOW_SHARED, /* A remote whose bytes count for an older process. */
	FLOW_LINK,   /* Counts for a link. */
};

/* A row of the hidden table: a TCP connection, and what its bytes count for. */
struct flow {
	struct isotop_reading reading; /* Dated when the counters were read. */
	struct tcp_counters tcp;
	uint64_t netns;
	uint32_t kind;
	uint32_t row; /* Among the remotes or the links of its process. */
};
