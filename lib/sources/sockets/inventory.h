/*
 * The sockets of every namespace, as one scan finds them. The processes come first (inventory.c).
 * Then the sockets are read (namespaces.c, listings.c), given their holders, paired (pairing.c),
 * summed into links (links.c) and made into rows (rows.c).
 */
#pragma once

#include "os/address.h"
#include "sources/descriptors/descriptors.h"
#include "sources/sockets/tables.h"
#include "util/arena.h"
#include "util/map.h"
#include "util/prefetch.h"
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

static inline uint64_t hash_endpoint(uint64_t hash, const struct endpoint *end)
{
	uint64_t halves[2];

	memcpy(halves, &end->address, sizeof(halves));
	return hash_on(hash_on(hash_on(hash, halves[0]), halves[1]), end->port);
}

static inline uint64_t hash_ends(const struct endpoint *local, const struct endpoint *remote)
{
	return hash_endpoint(hash_endpoint(1, local), remote);
}

/* From tcp_info, which has grown over the years. */
struct tcp_counters {
	uint64_t cookie; /* Unlike a tuple or an inode, never reused. */
	uint64_t sent_bytes;
	uint64_t received_bytes;
	uint32_t rtt_us;
	uint8_t rtt_state;
	uint8_t bytes_state;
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
	bool from_diag : 1; /* Or from BPF, which gives the same. */
	bool from_walk : 1; /* From BPF, which makes up a cookie that is not the kernel's. */
	bool is_remote : 1;
	bool is_held : 1; /* Known from the moment that it is added, before `holders` is. */
};

/* A process that has a descriptor of a socket. */
struct holder {
	int32_t fd;
	uint32_t socket;
	uint32_t process;
	uint32_t next;
};

/* Two processes that are connected. It belongs to the one with the lower pid. */
struct link {
	uint32_t peer; /* The index of the other process. */
	uint32_t next; /* Of the same process. */
	uint32_t row;  /* Its place in that list. */
	uint32_t connections[PROTOCOL_UNIX + 1];
	const struct socket *last_socket; /* Two processes can each hold both ends of it. */
};

/* A TCP connection whose bytes count for a link. */
struct link_flow {
	uint32_t socket;
	uint32_t row;
	uint32_t next; /* Of the same process. */
};

/* One of the scan's processes. */
struct owner {
	struct isotop_process_sockets part; /* With its counts at zero. */
	const struct descriptor *descriptors;
	size_t descriptor_count;
	int64_t listed_ns; /* How old our knowledge of its descriptors is. */
	uint32_t first_holder;
	uint32_t holder_count;
	uint32_t first_link;
	uint32_t last_link;
	uint32_t first_link_flow;
};

/* A network namespace. */
struct network {
	uint64_t netns;	 /* 0 if we may not know its number. */
	uint64_t file;	 /* The inode of its net/unix, which anyone may know; 0 unless needed. */
	int64_t turn_ns; /* When it last had its turn. */
	int64_t time_ns; /* When its connections were read, which BPF does for all at once. */
	/* Its count of TCP segments when it was last found to have no connection, or UINT64_MAX. */
	uint64_t quiet_segments;
	uint32_t first_socket;
	uint32_t socket_count;
	uint8_t diag_state; /* Why there is no tcp_info, if sock_diag cannot be asked. */
	bool incomplete;
	bool may_have_bound; /* Its counts left room for a TCP socket that is only bound. */
	bool pending; /* The budget has postponed it, and no earlier scan has kept its sockets. */
};

struct inventory {
	struct isotop_scan *scan; /* The parsers do without one. */
	bool is_scoped;
	bool has_counters;   /* Whether tcp_info is asked for. */
	uint16_t local_port; /* If either is set, only sockets with those ports are wanted. */
	uint16_t remote_port;

	struct vector owners; /* By process. */
	struct vector networks;
	struct vector sockets; /* Pointers: one large block would not fit the holes in the heap. */
	struct vector holders; /* In the order of the processes. */
	struct vector links;
	struct vector link_flows;
	/*
	 * The index of the first socket that has the inode; NO_INDEX if it is held but not listed.
	 */
	struct map by_inode;
	size_t unlisted_count;	 /* Of such inodes. */
	struct map by_tuple;	 /* The cookie of each other socket. */
	struct arena arena;	 /* For the sockets, their names and their details. */
	uint8_t no_holder_state; /* None, unless some descriptors are not known. */

	/* When the round began that the budget has cut, or 0: the next scan goes on with it. */
	int64_t round_ns;
	uint32_t threads_started; /* By all scans so far, to enter namespaces. Each took a pid. */
	bool keeps_sockets; /* For the next scan, which may have to postpone some namespaces. */
};

struct inventory inventory_new(struct isotop_scan *scan);
void inventory_free(struct inventory *inventory);

/* Free all that a later scan has no use for. */
void inventory_trim(struct inventory *inventory);

/*
 * Add the scan's processes, and note which sockets they hold. About `expected` sockets will come.
 */
int inventory_add_owners(struct inventory *inventory, size_t expected);

/* Add the sockets of another inventory's network to the newest network. */
int inventory_copy_sockets(struct inventory *inventory, const struct inventory *from,
			   const struct network *network);

/* Add a socket to the newest network, unless it is there: a list that changes repeats some rows. */
int inventory_add(struct inventory *inventory, const struct socket *socket);

/* A copy of a Unix socket's address as text, or NULL if it is empty. */
const char *inventory_name(struct inventory *inventory, const char *bytes, size_t length);

/* The index of the socket with that inode, or NO_INDEX. */
uint32_t inventory_find(const struct inventory *inventory, uint64_t inode);

int inventory_find_holders(struct inventory *inventory);

/* Set `peer` and `is_remote` of every socket. */
int inventory_pair(struct inventory *inventory);

/* Find the links of a paired inventory. About `expected` will come. */
int inventory_link(struct inventory *inventory, size_t expected);

static inline bool inventory_is_filtered(const struct inventory *inventory)
{
	return inventory->local_port || inventory->remote_port;
}

static inline struct owner *owner_at(const struct inventory *inventory, size_t process)
{
	return vector_at(&inventory->owners, process);
}

static inline struct link *link_at(const struct inventory *inventory, size_t index)
{
	return index == NO_INDEX ? NULL : vector_at(&inventory->links, index);
}

static inline bool socket_has_port(const struct socket *socket)
{
	return socket->protocol == PROTOCOL_TCP || socket->protocol == PROTOCOL_UDP;
}

/* Whether it passes the inventory's filter. */
static inline bool socket_is_wanted(const struct inventory *inventory, const struct socket *socket)
{
	const struct tuple *tuple = &socket->ip->tuple;

	return (!inventory->local_port || tuple->local.port == inventory->local_port) &&
	       (!inventory->remote_port || tuple->remote.port == inventory->remote_port);
}

static inline struct socket *socket_at(const struct inventory *inventory, size_t index)
{
	return index == NO_INDEX ? NULL : *(struct socket **)vector_at(&inventory->sockets, index);
}

/*
 * Sockets lie in the order of the kernel's hash table. So a loop over descriptors or holders asks
 * for up to so many sockets ahead, and for their details, which lie behind them.
 */
#define SOCKETS_AHEAD 16

static inline void prefetch_socket(const struct inventory *inventory, size_t index)
{
	if (index != NO_INDEX)
		prefetch(socket_at(inventory, index),
			 sizeof(struct socket) + sizeof(struct ip_details));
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
