/* The source `net_accounting`: each process's TCP and UDP payload, counted in the kernel by BPF. */
#ifndef ISOTOP_NET_ACCOUNTING_H
#define ISOTOP_NET_ACCOUNTING_H

#include <isotop/snapshot.h>

ISOTOP_BEGIN_DECLS

/** Read only on demand. */
#define ISOTOP_SOURCE_NET_ACCOUNTING (UINT64_C(1) << 27)

/**
 * A part of `processes`: what its own threads have passed to and taken from sockets, loopback
 * included, since the process or the source began. It is partial if some may not have been counted.
 */
struct isotop_net_accounting {
	struct isotop_reading reading;
	uint64_t tcp_send_bytes;
	uint64_t tcp_recv_bytes;
	uint64_t udp_send_bytes;
	uint64_t udp_recv_bytes;

	/* By accounted_rate_state. */
	double tcp_send_rate;
	double tcp_recv_rate;
	double udp_send_rate;
	double udp_recv_rate;

	uint8_t accounted_rate_state;
	uint8_t reserved[7];
};

/** The part of the process with that index. Never NULL. */
const struct isotop_net_accounting *
isotop_snapshot_net_accounting(const struct isotop_snapshot *snapshot, size_t process);

ISOTOP_END_DECLS

#endif
