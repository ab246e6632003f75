/* What the program for TCP sockets writes, and the library reads. */
#pragma once

#include <stdint.h>

#define CONNECTIONS_PER_BATCH 1024

/*
 * A pass lists the namespaces, then the buckets of listeners, then those of connections, which are
 * numbered from 0.
 */
#define BUCKET_OF_NAMESPACES UINT32_MAX
#define FIRST_LISTENER_BUCKET (1U << 29) /* The kernel's LISTENING_NULLS_BASE. */
#define NO_MORE_BUCKETS (UINT32_MAX - 1)

/* The values are those that sock_diag gives. The record of a namespace has only `netns`. */
struct connection_record {
	uint64_t identity; /* In place of the cookie, which the kernel makes only when asked. */
	uint64_t sent_bytes;
	uint64_t received_bytes;
	uint32_t netns;
	uint32_t inode;
	uint32_t incoming; /* Bytes, or for a listener the connections that wait. */
	uint32_t outgoing; /* Bytes, or for a listener the most that may wait. */
	uint32_t rtt_us;
	uint32_t interface;
	uint32_t local_address[4];
	uint32_t remote_address[4];
	uint16_t local_port;
	uint16_t remote_port; /* In network order. */
	uint8_t family;
	uint8_t state;	      /* 0 for a namespace. */
	uint8_t has_counters; /* Not in TIME_WAIT or half open, where only a stub is kept. */
	uint8_t ipv6_only;    /* Of a listener. */
};

/* What one run of the program gives: the one entry of its map. */
struct connection_batch {
	uint32_t count;
	uint32_t next_bucket; /* For the next run. The same as for this one if it got nowhere. */
	uint32_t lacks_listeners; /* This run has given up on those that it had not reached. */
	uint32_t reserved;
	struct connection_record records[CONNECTIONS_PER_BATCH];
};
