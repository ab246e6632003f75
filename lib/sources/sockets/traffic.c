/* The source `socket_traffic`: rates from the counters that `sockets` has read. */
#include <isotop/net_accounting.h>
#include <isotop/socket_traffic.h>

#include "model/snapshot.h"
#include "scan/rate_table.h"
#include "scan/scan_state.h"
#include "sources/sockets/missed_traffic.h"
#include "sources/sockets/state.h"
#include "util/rate.h"

enum { PROCESSES, LINKS, REMOTES };

/* The holders are part of it, so that no process is given bytes from before it had the socket. */
struct baseline_key {
	uint64_t cookie;
	uint64_t netns; /* The same ends can be in several namespaces. */
	uint64_t start_ticks;
	uint64_t peer_start_ticks;
	int32_t pid;
	int32_t peer_pid;
};

/* The rates of some connections together. */
struct total {
	double send_rate;
	double recv_rate;
	uint32_t rated;
	uint32_t waiting;	   /* For a second reading. */
	enum isotop_state lacking; /* Why some have no counters, or off. */
	const struct flow *flow;   /* The last of them. */
	int64_t time_ns;	   /* When its counters were read. */
};

struct meter {
	struct isotop_scan *scan;
	const struct sockets_state *sockets;
	struct rate_round rates;
	struct missed_traffic *missed;
	struct vector totals; /* Of one process: its remotes, then its links. */
	size_t flows_read;
	size_t flows_lacking;
	enum isotop_state lacking;
};

static const void *rows_of(const struct meter *meter, size_t table, size_t process, size_t *count)
{
	return isotop_scan_rows(meter->scan, ISOTOP_SOURCE_SOCKETS, table, process, count);
}

static int measure(struct meter *meter, const struct flow *flow, struct baseline_key key,
		   struct total *out)
{
	const struct network *network =
		vector_at(&meter->sockets->inventory.networks, flow->network);

	key.netns = network->netns;
	*out = (struct total){ .flow = flow, .time_ns = network->time_ns };
	if (flow->kind == FLOW_SHARED)
		return 0;
	if (flow->tcp.bytes_state != ISOTOP_STATE_KNOWN) {
		out->lacking = meter->lacking = flow->tcp.bytes_state;
		meter->flows_lacking += flow->kind != FLOW_LINK;
		return 0;
	}

	struct tcp_counters tcp = flow->tcp;
	uint8_t state = ISOTOP_STATE_OFF;
	const struct rated_counter counters[] = {
		{ &tcp.sent_bytes, &out->send_rate, &state },
		{ &tcp.received_bytes, &out->recv_rate, &state },
	};
	int error = rate_round_update(&meter->rates, &key, sizeof(key), network->time_ns, counters,
				      COUNT_OF(counters));

	if (error)
		return error;
	out->rated = state == ISOTOP_STATE_KNOWN;
	out->waiting = !out->rated;
	meter->flows_read++;
	return 0;
}

static void total_add(struct total *total, const struct total *more)
{
	if (more->rated) {
		total->send_rate += more->send_rate;
		total->recv_rate += more->recv_rate;
	}
	total->rated += more->rated;
	total->waiting += more->waiting;
	total->lacking = more->lacking ? more->lacking : total->lacking;
	total->flow = more->flow;
	total->time_ns = more->time_ns;
}

/* Date a part, and return the state of its rates. */
static enum isotop_state conclude(const struct total *total, struct isotop_reading *reading)
{
	if (total->flow)
		reading->time_ns = total->time_ns;
	if (total->rated) {
		reading->partial |= total->waiting || total->lacking;
		return ISOTOP_STATE_KNOWN;
	}
	if (total->lacking)
		return total->lacking;
	return total->waiting ? ISOTOP_STATE_PENDING : ISOTOP_STATE_NONE;
}

static void add_remote_part(struct isotop_scan *scan, size_t process, const struct total *total)
{
	struct isotop_remote_traffic *part = isotop_scan_add(scan, REMOTES, process);

	if (!part)
		return;
	part->traffic_state = conclude(total, &part->reading);
	part->send_rate = total->send_rate;
	part->recv_rate = total->recv_rate;
	part->rtt_state = total->flow ? total->flow->tcp.rtt_state : ISOTOP_STATE_NONE;
	part->rtt_seconds = total->flow ? total->flow->tcp.rtt_us / 1e6 : 0;
}

static void add_link_part(struct isotop_scan *scan, size_t process, const struct total *total)
{
	struct isotop_link_traffic *part = isotop_scan_add(scan, LINKS, process);

	if (!part)
		return;
	part->traffic_state = conclude(total, &part->reading);
	part->traffic_rate = total->send_rate + total->recv_rate;
}

static void add_process_part(const struct meter *meter, size_t process, const struct total *total)
{
	struct isotop_scan *scan = meter->scan;
	const struct isotop_process_sockets *sockets =
		scan_part(scan, ISOTOP_SOURCE_SOCKETS, SOCKETS_PROCESSES, process);
	const struct isotop_process_traffic *before =
		scan_part(scan, ISOTOP_SOURCE_SOCKET_TRAFFIC, PROCESSES, process);
	struct isotop_process_traffic *part =
		sockets ? isotop_scan_add(scan, PROCESSES, process) : NULL;

	if (!part)
		return;
	if (sockets->reading.state == ISOTOP_STATE_UNREADABLE)
		isotop_scan_explain(scan,
				    "no rates for the processes whose sockets cannot be read");
	part->reading.state = sockets->reading.state;
	part->reading.partial = sockets->reading.partial;
	part->net_send_rate = total->send_rate;
	part->net_recv_rate = total->recv_rate;
	part->net_rate_state = conclude(total, &part->reading);
	if (part->net_rate_state == ISOTOP_STATE_NONE)
		part->net_rate_state = sockets->socket_count_state;
	missed_traffic_correct(meter->missed, process, sockets, part);
	if (part->net_rate_state != ISOTOP_STATE_PENDING || !before ||
	    before->reading.state != ISOTOP_STATE_KNOWN)
		return;

	/* A process whose connections are all new at every cycle must not stay pending. */
	if (before->net_rate_state == ISOTOP_STATE_KNOWN ||
	    part->reading.time_ns - before->reading.time_ns >= RATE_SHORTEST_NS) {
		part->net_rate_state = ISOTOP_STATE_KNOWN;
		part->reading.partial = true;
	}
}

static int meter_process(struct meter *meter, size_t process)
{
	const struct isotop_identity *identity = isotop_scan_process(meter->scan, process);
	struct total own = { 0 };
	size_t link_count;
	size_t remote_count;
	const struct owner_state *owner = sockets_state_find(meter->sockets, meter->scan, process);
	const struct isotop_link *links = rows_of(meter, SOCKETS_LINKS, process, &link_count);

	rows_of(meter, SOCKETS_REMOTES, process, &remote_count);
	for (meter->totals.count = 0; meter->totals.count < remote_count + link_count;) {
		if (!vector_push(&meter->totals))
			return -ENOMEM;
	}
	for (size_t i = 0; owner && i < owner->flow_count; i++) {
		const struct flow *flow = vector_at(&meter->sockets->flows, owner->first_flow + i);
		bool is_link = flow->kind == FLOW_LINK;
		struct baseline_key key = {
			.cookie = flow->tcp.cookie,
			.pid = identity ? identity->pid : 0,
			.start_ticks = identity ? identity->start_ticks : 0,
			.peer_pid = is_link ? links[flow->row].peer_pid : 0,
			.peer_start_ticks = is_link ? links[flow->row].peer_start_ticks : 0,
		};
		struct total one;

		if (measure(meter, flow, key, &one) < 0)
			return -ENOMEM;
		if (flow->kind != FLOW_LOCAL)
			total_add(
				vector_at(&meter->totals, flow->row + (is_link ? remote_count : 0)),
				&one);
		if (!is_link)
			total_add(&own, &one);
	}
	for (size_t i = 0; i < remote_count; i++)
		add_remote_part(meter->scan, process, vector_at(&meter->totals, i));
	for (size_t i = 0; i < link_count; i++)
		add_link_part(meter->scan, process, vector_at(&meter->totals, remote_count + i));
	add_process_part(meter, process, &own);
	return 0;
}

static int explain_lacking(const struct meter *meter)
{
	bool refused = meter->lacking == ISOTOP_STATE_UNREADABLE;

	if (!meter->flows_lacking)
		return 0;
	isotop_scan_explain(meter->scan, "no byte counts for %zu TCP socket%s: %s",
			    meter->flows_lacking, meter->flows_lacking == 1 ? "" : "s",
			    refused ? "entering another network namespace needs CAP_SYS_ADMIN" :
				      "they need sock_diag and the module tcp_diag");
	return meter->flows_read || refused ? 0 : -ENODEV;
}

static int scan_traffic(struct isotop_scan *scan, void *state)
{
	const struct sockets_state *sockets = scan_state_of(scan, ISOTOP_SOURCE_SOCKETS);

	if (sockets && inventory_is_filtered(&sockets->inventory)) {
		isotop_scan_explain(scan,
				    "needs all sockets, and only those with one port are read");
		return -ENODEV;
	}
	/* The sockets were read before this source was on. */
	if (!sockets || !sockets->inventory.has_counters)
		return -EAGAIN;

	struct meter meter = {
		.scan = scan,
		.sockets = sockets,
		.rates = rate_round_begin(scan, state),
		.missed = missed_traffic_begin(scan),
		.totals = VECTOR(struct total),
	};
	int error = meter.missed ? meter_process(&meter, ISOTOP_NO_PROCESS) : -ENOMEM;

	for (size_t i = 0; !error && i < isotop_scan_process_count(scan); i++) {
		scan_open_process(scan);
		error = isotop_scan_cancelled(scan) ? -ECANCELED : meter_process(&meter, i);
		scan_close_process(scan, i);
	}
	vector_free(&meter.totals);
	rate_round_end(&meter.rates);
	if (missed_traffic_end(meter.missed) < 0)
		return -ENOMEM;
	return error ? error : explain_lacking(&meter);
}

const struct isotop_remote_traffic *
isotop_snapshot_remote_traffic(const struct isotop_snapshot *snapshot, size_t remote)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_SOCKET_TRAFFIC, REMOTES, remote);
}

const struct isotop_link_traffic *
isotop_snapshot_link_traffic(const struct isotop_snapshot *snapshot, size_t link)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_SOCKET_TRAFFIC, LINKS, link);
}

const struct isotop_process_traffic *
isotop_snapshot_process_traffic(const struct isotop_snapshot *snapshot, size_t process)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_SOCKET_TRAFFIC, PROCESSES, process);
}

static const struct isotop_column process_columns[] = {
	ISOTOP_COLUMN_IN(isotop_process_traffic, net_rate, net_send_rate, "bytes/s", ISOTOP_AMOUNT,
			 "Sent, loopback included; without net_accounting a lower bound, of TCP"),
	ISOTOP_COLUMN_IN(
		isotop_process_traffic, net_rate, net_recv_rate, "bytes/s", ISOTOP_AMOUNT,
		"Received, loopback included; without net_accounting a lower bound, of TCP"),
	{ 0 },
};

static const struct isotop_column link_columns[] = {
	ISOTOP_COLUMN_IN(isotop_link_traffic, traffic, traffic_rate, "bytes/s", ISOTOP_AMOUNT,
			 "Passed over TCP, both ways together; a lower bound"),
	{ 0 },
};

static const struct isotop_column remote_columns[] = {
	ISOTOP_COLUMN_IN(isotop_remote_traffic, rtt, rtt_seconds, "seconds", 0,
			 "The smoothed time of a round trip"),
	ISOTOP_COLUMN_IN(isotop_remote_traffic, traffic, send_rate, "bytes/s", ISOTOP_AMOUNT,
			 "Sent and acknowledged"),
	ISOTOP_COLUMN_IN(isotop_remote_traffic, traffic, recv_rate, "bytes/s", ISOTOP_AMOUNT,
			 "Received, whether read or not"),
	{ 0 },
};

static const struct isotop_table tables[] = {
	[PROCESSES] = { .extends = "processes",
			.columns = process_columns,
			.row_size = sizeof(struct isotop_process_traffic) },
	[LINKS] = { .extends = "links",
		    .columns = link_columns,
		    .row_size = sizeof(struct isotop_link_traffic) },
	[REMOTES] = { .extends = "remotes",
		      .columns = remote_columns,
		      .row_size = sizeof(struct isotop_remote_traffic) },
	{ 0 },
};

const struct isotop_source socket_traffic_source = {
	.name = "socket_traffic",
	.description = "TCP bytes per second and round-trip times",
	.bit = ISOTOP_SOURCE_SOCKET_TRAFFIC,
	.needs = ISOTOP_SOURCE_SOCKETS,
	.optional_needs = ISOTOP_SOURCE_NET_ACCOUNTING,
	.flags = ISOTOP_ON_BY_DEFAULT,
	.tables = tables,
	.setup = rate_table_setup,
	.scan = scan_traffic,
	.teardown = rate_table_teardown,
};
