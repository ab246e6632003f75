/* The source `interfaces`: network interfaces, their traffic and their addresses. */
#ifndef ISOTOP_INTERFACES_H
#define ISOTOP_INTERFACES_H

#include <isotop/snapshot.h>

ISOTOP_BEGIN_DECLS

/** On demand. */
#define ISOTOP_SOURCE_INTERFACES (UINT64_C(1) << 20)

/** A row of `interfaces`. */
struct isotop_interface {
	struct isotop_reading reading;
	const char *name;
	const char *state; /**< As ip(8) has it: "up", "down", "unknown", "lowerlayerdown"... */
	const char *kind;  /**< Of a virtual one: "veth", "bridge". By kind_state. */
	const char *hardware_address;	 /**< By hardware_address_state. */
	const char *duplex;		 /**< "full" or "half". By duplex_state. */
	uint64_t netns;			 /**< The number in /proc/PID/ns/net. By netns_state. */
	uint64_t speed_bytes_per_second; /**< By speed_state. */

	/* By traffic_state. */
	uint64_t recv_bytes;
	uint64_t send_bytes;
	uint64_t recv_packets;
	uint64_t send_packets;
	uint64_t recv_errors;
	uint64_t send_errors;
	uint64_t recv_drops;
	uint64_t send_drops;

	/* By traffic_rate_state. */
	double recv_rate;
	double send_rate;
	double recv_packet_rate;
	double send_packet_rate;
	double recv_error_rate;
	double send_error_rate;
	double recv_drop_rate;
	double send_drop_rate;

	uint32_t index;
	uint32_t mtu_bytes; /**< By mtu_state. */
	uint8_t up;	    /**< It is switched on and can pass packets. */
	uint8_t loopback;

	uint8_t kind_state;
	uint8_t hardware_address_state;
	uint8_t duplex_state;
	uint8_t netns_state;
	uint8_t speed_state;
	uint8_t traffic_state;
	uint8_t traffic_rate_state;
	uint8_t mtu_state;
	uint8_t reserved[6];
};

/** A row of `addresses`. */
struct isotop_address {
	struct isotop_reading reading;
	const char *interface;
	const char *address;
	const char *family;    /**< "ipv4" or "ipv6". */
	const char *scope;     /**< "global", "site", "link" or "host". */
	const char *broadcast; /**< By broadcast_state. */
	const char *peer;      /**< The far end of a point-to-point link. By peer_state. */
	uint64_t netns;	       /**< By netns_state. */
	uint32_t prefix_length;
	uint8_t broadcast_state;
	uint8_t peer_state;
	uint8_t netns_state;
	uint8_t reserved[1];
};

/** The number of interfaces. */
size_t isotop_snapshot_interface_count(const struct isotop_snapshot *snapshot);

/** One of them, those of the caller's namespace first; NULL past the last. */
const struct isotop_interface *isotop_snapshot_interface(const struct isotop_snapshot *snapshot,
							 size_t index);

/** The number of addresses. */
size_t isotop_snapshot_address_count(const struct isotop_snapshot *snapshot);

/** One of them; NULL past the last. */
const struct isotop_address *isotop_snapshot_address(const struct isotop_snapshot *snapshot,
						     size_t index);

ISOTOP_END_DECLS

#endif
