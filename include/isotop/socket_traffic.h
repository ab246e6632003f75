/*
 * The source `socket_traffic`: TCP payload per second, as a lower bound. A connection counts from
 * the second cycle that sees it to the last. One that several processes hold counts for the oldest.
 * While `net_accounting` is on, a process's rates are that source's, of TCP and UDP together.
 */
#ifndef ISOTOP_SOCKET_TRAFFIC_H
#define ISOTOP_SOCKET_TRAFFIC_H

#include <isotop/sockets.h>

ISOTOP_BEGIN_DECLS

/** On by default. */
#define ISOTOP_SOURCE_SOCKET_TRAFFIC (UINT64_C(1) << 2)

/** A part of `remotes`. All is none for UDP. */
struct isotop_remote_traffic {
	struct isotop_reading reading;
	double rtt_seconds; /**< By rtt_state. */
	double send_rate;   /**< By traffic_state: none where it counts for another owner. */
	double recv_rate;   /**< By traffic_state. */
	uint8_t rtt_state;
	uint8_t traffic_state;
	uint8_t reserved[6];
};

/** A part of `links`. It is partial while some of the connections have no rate. */
struct isotop_link_traffic {
	struct isotop_reading reading;
	double traffic_rate; /**< Both ways. By traffic_state: none if no TCP connection counts. */
	uint8_t traffic_state;
	uint8_t reserved[7];
};

/** A part of `processes`, local connections included. It is partial if it may lack bytes. */
struct isotop_process_traffic {
	struct isotop_reading reading;
	double net_send_rate; /**< By net_rate_state. */
	double net_recv_rate; /**< By net_rate_state. */
	uint8_t net_rate_state;
	uint8_t reserved[7];
};

/** The part of the row of `remotes` with that index. Never NULL. */
const struct isotop_remote_traffic *
isotop_snapshot_remote_traffic(const struct isotop_snapshot *snapshot, size_t remote);

/** The part of the row of `links` with that index. Never NULL. */
const struct isotop_link_traffic *
isotop_snapshot_link_traffic(const struct isotop_snapshot *snapshot, size_t link);

/** The part of the process with that index. Never NULL. */
const struct isotop_process_traffic *
isotop_snapshot_process_traffic(const struct isotop_snapshot *snapshot, size_t process);

ISOTOP_END_DECLS

#endif
