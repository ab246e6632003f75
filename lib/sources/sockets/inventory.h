/*
 * The sockets of every namespace, for the length of one scan. They are read (namespaces.c, through
 * diag.c or proc_net.c), given their holders (inventory.c), paired (pairing.c) and made into rows.
 */
#pragma once

#include "os/address.h"
#include "sources/descriptors/descriptors.h"
#include "sources/sockets/tables.h"
#include "util/arena.h"
#include "util/map.h"
#include "util/vector.h"

/* In place of the index of a socket or a holder. */
#define NO_INDEX UINT32_MAX

enum protocol { PROTOCOL_TCP, PROTOCOL_UDP, PROTOCOL_UNIX, PROTOCOL_RAW, PROTOCOL_PACKET };

/* The kernel numbers the states of all protocols as it does those of TCP. */
enum socket_state {
	SOCKET_ESTABLISHED = 1,
	SOCKET_SYN_SENT,
	SOCKET_SYN_RECV,
	SOCKET_FIN_WAIT1,
	SOCKET_FIN_WAIT2,
	SOCKET_TIME_WAIT,
	SOCKET_CLOSE,
	SOCKET_CLOSE_WAIT,
	SOCKET_LAST_ACK,
	SOCKET_LISTEN,
	SOCKET_CLOSING,
	SOCKET_NEW_SYN_RECV,
};

/* One of the kernel's lists of sockets. */
struct listing {
	const char *name; /* Of its file in /proc/PID/net. */
	uint8_t family;
	uint8_t protocol;
};

struct endpoint {
	struct address address;
	uint16_t port;
};

/* What tells an IP socket from the others. It has no padding, so it can be a key. */
struct tuple {
	struct endpoint local;
	struct endpoint remote;
	uint32_t protocol;
	uint32_t network; /* The index of its namespace. */
};

/* What Unix sockets lack. */
struct ip_details {
	struct tuple tuple;
	struct tcp_counters tcp;
	uint32_t interface;	  /* The index of the one that it is bound to, or 0. */
	uint16_t protocol_number; /* Raw and packet only. */
	bool has_ipv6_only;
	bool ipv6_only;
};

struct socket {
	const struct ip_details *ip; /* For a Unix socket in the inventory, all zero. */
	const char *name;	     /* A Unix socket's own, another's interface's, or NULL. */
	uint32_t inode;		     /* 0 while no descriptor can refer to it. */
	uint32_t peer_inode;	     /* Unix only. */
	uint32_t incoming;	     /* Bytes, or for a listener the connections that wait. */
	uint32_t outgoing;	     /* Bytes, or for a listener the most that may wait. */
	uint32_t peer;		     /* The index of the other end, where it is known. */
	uint32_t holders;	     /* The first of a list that starts with the oldest process. */
	uint32_t network;	     /* The index of its namespace. */
	uint32_t next_subflow;	     /* The index of another socket with this inode, or NO_INDEX. */
	uint8_t family;
	uint8_t protocol;
	uint8_t type; /* SOCK_STREAM and so on. */
	uint8_t state;
	bool has_queues : 1;
	bool from_diag : 1;
	bool is_remote : 1;
};

/* A process that has a descriptor of a socket. */
struct holder {
	int32_t fd;
	uint32_t socket;
	uint32_t process;
	uint32_t next;
};

/* A network namespace. */
struct network {
	uint64_t netns; /* 0 if we may not know its number. */
	int64_t time_ns;
	uint8_t diag_state; /* Why there is no tcp_info, if sock_diag cannot be asked. */
	bool incomplete;
};

struct inventory {
	struct isotop_scan *scan; /* The parsers do without one. */
	struct vector networks;
	struct vector sockets; /* Pointers: one large block would not fit the holes in the heap. */
	int64_t *listed_ns;    /* By process: how old our knowledge of its descriptors is. */
	struct vector holders; /* In the order of the processes. */
	struct map by_inode;   /* The index of the first socket that has the inode. */
	struct map by_tuple;   /* The cookie of each other socket. */
	struct arena arena;    /* For the sockets, their names and their details. */
	uint8_t no_holder_state; /* None, unless some descriptors are not known. */
};

struct inventory inventory_new(struct isotop_scan *scan);
void inventory_free(struct inventory *inventory);

/* Add a socket to the newest network, unless it is there: a list that changes repeats some rows. */
int inventory_add(struct inventory *inventory, const struct socket *socket);

/* A copy of a Unix socket's address as text, or NULL if it is empty. */
const char *inventory_name(struct inventory *inventory, const char *bytes, size_t length);

/* The index of the socket with that inode, or NO_INDEX. */
uint32_t inventory_find(const struct inventory *inventory, uint64_t inode);

int inventory_find_holders(struct inventory *inventory);

/* Set `peer` and `is_remote` of every socket. */
int inventory_pair(struct inventory *inventory);

static inline struct socket *socket_at(const struct inventory *inventory, size_t index)
{
	return index == NO_INDEX ? NULL : *(struct socket **)vector_at(&inventory->sockets, index);
}

/* Whether its tuple names a connection. A TCP socket keeps the tuple of one that was reset. */
static inline bool socket_has_remote_end(const struct socket *socket)
{
	return socket->ip->tuple.remote.port && socket->state != SOCKET_CLOSE;
}

static inline struct holder *holder_at(const struct inventory *inventory, size_t index)
{
	return index == NO_INDEX ? NULL : vector_at(&inventory->holders, index);
}

static inline struct network *network_of(const struct inventory *inventory,
					 const struct socket *socket)
{
	return vector_at(&inventory->networks, socket->network);
}
