/* The source `sockets`: TCP, UDP, Unix, raw and packet sockets, and whom they connect. */
#ifndef ISOTOP_SOCKETS_H
#define ISOTOP_SOCKETS_H

#include <isotop/snapshot.h>

ISOTOP_BEGIN_DECLS

/** On by default. */
#define ISOTOP_SOURCE_SOCKETS (UINT64_C(1) << 1)

/**
 * A row of `sockets`: one for each process that holds the socket, or one with no owner. Each
 * subflow of an MPTCP connection is a TCP socket here, and all have the same inode.
 */
struct isotop_socket {
	struct isotop_reading reading;
	int32_t pid;	      /**< By owner_state: none, unless it may be hidden or pending. */
	int32_t fd;	      /**< By owner_state. The lowest, if the process has several. */
	uint64_t start_ticks; /**< By owner_state. */
	uint64_t inode;	      /**< By inode_state: none once closed, and before accept(2). */
	uint64_t netns;	      /**< By netns_state. The number in /proc/PID/ns/net. */
	const char *protocol; /**< "tcp", "udp", "unix", "raw" or "packet". */
	const char *type;     /**< "stream", "datagram", "seqpacket" or "raw". */
	const char *state;    /**< "established", "listen", "bound", "unconnected" and so on. */
	/** By local_address_state. An IP address or a path; each NUL of an abstract name is '@'. */
	const char *local_address;
	const char *remote_address; /**< By remote_address_state. For Unix, the peer's name. */
	uint32_t local_port;	    /**< By local_port_state. */
	uint32_t remote_port;	    /**< By remote_port_state. */
	uint32_t unread_bytes;	    /**< By queue_state: none for a listener. */
	uint32_t send_queue_bytes;  /**< By queue_state. */
	uint32_t backlog;	    /**< By backlog_state. Connections that wait for accept(2). */
	uint32_t backlog_limit;	    /**< By backlog_limit_state. */
	uint8_t owner_state;
	uint8_t inode_state;
	uint8_t netns_state;
	uint8_t local_address_state;
	uint8_t remote_address_state;
	uint8_t local_port_state;
	uint8_t remote_port_state;
	uint8_t queue_state;
	uint8_t backlog_state;
	uint8_t backlog_limit_state;
	uint8_t interface_state;
	uint8_t ipv6_only_state;
	uint8_t protocol_number_state;
	uint8_t reserved[3];
	const char *family;    /**< "ipv4", "ipv6", "unix" or "packet". */
	const char *interface; /**< By interface_state: none unless it is bound to one. */
	/** By protocol_number_state. A raw socket's IP protocol, or a packet one's EtherType. */
	uint32_t protocol_number;
	/** By ipv6_only_state: none but for an IPv6 socket that listens or is unconnected. */
	uint8_t ipv6_only;
	uint8_t reserved_2[3];
};

/** A row of `links`: two processes that are connected. `pid` is the lower of the two. */
struct isotop_link {
	struct isotop_reading reading;
	int32_t pid;
	int32_t peer_pid;
	uint64_t start_ticks;
	uint64_t peer_start_ticks;
	uint32_t tcp_connections;
	uint32_t udp_connections;
	uint32_t unix_connections;
	uint8_t reserved[4];
};

/** A row of `remotes`: a connection with no other end on this machine, once for each owner. */
struct isotop_remote {
	struct isotop_reading reading;
	int32_t pid;	      /**< By owner_state: none, unless it may be hidden or pending. */
	uint32_t port;	      /**< Of the other end. */
	uint64_t start_ticks; /**< By owner_state. */
	uint64_t inode;	      /**< As in `sockets`. */
	const char *protocol; /**< "tcp" or "udp". */
	const char *address;  /**< Of the other end. An IPv4 address is never in mapped form. */
	const char *local_address;
	uint32_t local_port;
	uint8_t owner_state;
	uint8_t reserved[3];
};

/** A part of `processes`. */
struct isotop_process_sockets {
	struct isotop_reading reading;
	uint64_t netns;		      /**< By netns_state: none for a zombie. */
	uint32_t socket_count;	      /**< By socket_count_state. Its rows in `sockets`. */
	uint32_t outside_connections; /**< By socket_count_state. Its rows in `remotes`. */
	uint8_t netns_state;
	uint8_t socket_count_state;
	uint8_t reserved[6];
};

/** The number of rows in `sockets`. */
size_t isotop_snapshot_socket_count(const struct isotop_snapshot *snapshot);

/** One of them, or NULL past the last. */
const struct isotop_socket *isotop_snapshot_socket(const struct isotop_snapshot *snapshot,
						   size_t index);

/** The number of rows in `links`. */
size_t isotop_snapshot_link_count(const struct isotop_snapshot *snapshot);

/** One of them, or NULL past the last. */
const struct isotop_link *isotop_snapshot_link(const struct isotop_snapshot *snapshot,
					       size_t index);

/** The number of rows in `remotes`. */
size_t isotop_snapshot_remote_count(const struct isotop_snapshot *snapshot);

/** One of them, or NULL past the last. */
const struct isotop_remote *isotop_snapshot_remote(const struct isotop_snapshot *snapshot,
						   size_t index);

/** The part of the process with that index. Never NULL. */
const struct isotop_process_sockets *
isotop_snapshot_process_sockets(const struct isotop_snapshot *snapshot, size_t process);

ISOTOP_END_DECLS

#endif
