/* The source `sockets`. */
#include <isotop/socket_traffic.h>

#include "model/snapshot.h"
#include "scan/presumption.h"
#include "scan/scan_state.h"
#include "sources/sockets/namespaces.h"
#include "sources/sockets/presumed.h"
#include "sources/sockets/rows.h"

static void read_options(struct inventory *inventory)
{
	struct isotop_scan *scan = inventory->scan;

	inventory->is_scoped = scan_is_scoped(scan);
	inventory->local_port = (uint16_t)isotop_scan_option_number(scan, "sockets.local_port");
	inventory->remote_port = (uint16_t)isotop_scan_option_number(scan, "sockets.remote_port");
	inventory->has_counters = scan_serves(scan, ISOTOP_SOURCE_SOCKET_TRAFFIC) &&
				  !inventory_is_filtered(inventory);
}

/* With some sockets left out, no count and no other end can be known. */
static void disclaim_totals(struct inventory *inventory)
{
	if (!scan_ports_are_of_query(inventory->scan))
		isotop_scan_explain(inventory->scan,
				    "only sockets with the chosen port are read, so there are no "
				    "links, remotes or counts");
	for (size_t process = 0; process < inventory->owners.count; process++) {
		uint8_t *state = &owner_at(inventory, process)->part.socket_count_state;

		if (*state == ISOTOP_STATE_KNOWN)
			*state = ISOTOP_STATE_UNSUPPORTED;
	}
}

static int fill_inventory(struct inventory *inventory, const struct sockets_state *before,
			  struct feature_slot *slot)
{
	int64_t began_ns = isotop_now_ns();
	int error = inventory_add_owners(inventory, before ? before->socket_count : 0);

	if (!error)
		error = namespaces_read(inventory, before ? &before->inventory : NULL, slot);
	if (!error)
		error = inventory_find_holders(inventory);
	if (error ? presumed_sockets_exist(inventory->scan) :
		    !presumed_sockets_hold(inventory, began_ns))
		scan_refute(inventory->scan, SOURCE_DESCRIPTORS);
	if (error)
		return error;
	if (inventory_is_filtered(inventory)) {
		disclaim_totals(inventory);
		return 0;
	}
	error = inventory_pair(inventory);
	/* The links and rows can use its room. */
	map_free(&inventory->by_inode);
	return error ? error : inventory_link(inventory, before ? before->link_count : 0);
}

static int scan_sockets(struct isotop_scan *scan, void *slot)
{
	const struct sockets_state *before = scan_state_of(scan, ISOTOP_SOURCE_SOCKETS);
	struct sockets_state *state = sockets_state_new(scan);

	if (!state)
		return -ENOMEM;
	read_options(&state->inventory);

	int error = fill_inventory(&state->inventory, before, slot);

	if (!error)
		error = rows_add(state, before);
	if (error) {
		sockets_state_free(state);
		return error;
	}
	state->socket_count = state->inventory.sockets.count;
	state->link_count = state->inventory.links.count;
	inventory_trim(&state->inventory);
	return scan_keep_state(scan, state, sockets_state_free);
}

static int setup(struct isotop_scan *scan, void **slot)
{
	*slot = calloc(1, sizeof(struct feature_slot));
	return *slot ? 0 : -ENOMEM;
}

static void teardown(void *slot)
{
	feature_slot_close(slot);
	free(slot);
}

size_t isotop_snapshot_socket_count(const struct isotop_snapshot *snapshot)
{
	return snapshot_count(snapshot, ISOTOP_SOURCE_SOCKETS, SOCKETS_SOCKETS);
}

const struct isotop_socket *isotop_snapshot_socket(const struct isotop_snapshot *snapshot,
						   size_t index)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_SOCKETS, SOCKETS_SOCKETS, index);
}

size_t isotop_snapshot_link_count(const struct isotop_snapshot *snapshot)
{
	return snapshot_count(snapshot, ISOTOP_SOURCE_SOCKETS, SOCKETS_LINKS);
}

const struct isotop_link *isotop_snapshot_link(const struct isotop_snapshot *snapshot, size_t index)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_SOCKETS, SOCKETS_LINKS, index);
}

size_t isotop_snapshot_remote_count(const struct isotop_snapshot *snapshot)
{
	return snapshot_count(snapshot, ISOTOP_SOURCE_SOCKETS, SOCKETS_REMOTES);
}

const struct isotop_remote *isotop_snapshot_remote(const struct isotop_snapshot *snapshot,
						   size_t index)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_SOCKETS, SOCKETS_REMOTES, index);
}

const struct isotop_process_sockets *
isotop_snapshot_process_sockets(const struct isotop_snapshot *snapshot, size_t process)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_SOCKETS, SOCKETS_PROCESSES, process);
}

static const struct isotop_column process_columns[] = {
	ISOTOP_COLUMN_IN(isotop_process_sockets, netns, netns, "", 0, "Its network namespace"),
	ISOTOP_SUM_COLUMN_IN(isotop_process_sockets, socket_count, socket_count, "", "sockets",
			     "The TCP, UDP, Unix, raw and packet sockets that it holds"),
	ISOTOP_SUM_COLUMN_IN(isotop_process_sockets, socket_count, outside_connections, "",
			     "remotes", "Its connections with no other end on this machine"),
	{ 0 },
};

static const struct isotop_column socket_columns[] = {
	ISOTOP_COLUMN_IN(isotop_socket, owner, pid, "", ISOTOP_OWNER, "A process that holds it"),
	ISOTOP_COLUMN_IN(isotop_socket, owner, start_ticks, "ticks", 0, "That one's start time"),
	ISOTOP_COLUMN_IN(isotop_socket, owner, fd, "", 0, "Its lowest descriptor in that process"),
	ISOTOP_COLUMN(isotop_socket, protocol, "", 0, "tcp, udp, unix, raw or packet"),
	ISOTOP_COLUMN(isotop_socket, type, "", 0, "stream, datagram, seqpacket or raw"),
	ISOTOP_COLUMN(isotop_socket, state, "", 0,
		      "established, listen, bound, unconnected, time_wait or another state of TCP"),
	ISOTOP_COLUMN_IN(isotop_socket, local_address, local_address, "", 0,
			 "An IP address, a path, or @ and an abstract name"),
	ISOTOP_COLUMN_IN(isotop_socket, local_port, local_port, "", ISOTOP_OBJECT, "Its own port"),
	ISOTOP_COLUMN_IN(isotop_socket, remote_address, remote_address, "", 0,
			 "The address or name of the other end"),
	ISOTOP_COLUMN_IN(isotop_socket, remote_port, remote_port, "", ISOTOP_OBJECT,
			 "The other end's port"),
	ISOTOP_COLUMN_IN(isotop_socket, netns, netns, "", 0, "Its network namespace"),
	ISOTOP_COLUMN_IN(isotop_socket, inode, inode, "", ISOTOP_OBJECT,
			 "The same in the rows of all owners"),
	ISOTOP_COLUMN_IN(isotop_socket, queue, unread_bytes, "bytes", ISOTOP_AMOUNT,
			 "Not yet read; UDP adds overhead, Unix datagrams count the next only"),
	ISOTOP_COLUMN_IN(isotop_socket, queue, send_queue_bytes, "bytes", ISOTOP_AMOUNT,
			 "Not yet taken by the other end; UDP and Unix add overhead"),
	ISOTOP_COLUMN_IN(isotop_socket, backlog, backlog, "", ISOTOP_AMOUNT,
			 "The connections that wait for a listener to accept them"),
	ISOTOP_COLUMN_IN(isotop_socket, backlog_limit, backlog_limit, "", 0, "How many may wait"),
	ISOTOP_COLUMN(isotop_socket, family, "", 0, "ipv4, ipv6, unix or packet"),
	ISOTOP_COLUMN_IN(isotop_socket, interface, interface, "", 0,
			 "The network interface that it is bound to"),
	ISOTOP_COLUMN_IN(isotop_socket, ipv6_only, ipv6_only, "", 0,
			 "Whether an IPv6 socket that listens or is unconnected refuses IPv4"),
	ISOTOP_COLUMN_IN(isotop_socket, protocol_number, protocol_number, "", 0,
			 "The IP protocol of a raw socket, or the EtherType of a packet socket"),
	{ 0 },
};

static const struct isotop_column link_columns[] = {
	ISOTOP_OWNER_COLUMNS(isotop_link),
	ISOTOP_COLUMN(isotop_link, peer_pid, "", ISOTOP_PEER, "The process with the higher pid"),
	ISOTOP_COLUMN(isotop_link, peer_start_ticks, "ticks", 0, "That one's start time"),
	ISOTOP_COLUMN(isotop_link, tcp_connections, "", ISOTOP_AMOUNT, "Between the two, by TCP"),
	ISOTOP_COLUMN(isotop_link, udp_connections, "", ISOTOP_AMOUNT, "Between the two, by UDP"),
	ISOTOP_COLUMN(isotop_link, unix_connections, "", ISOTOP_AMOUNT,
		      "Between the two, by Unix sockets"),
	{ 0 },
};

static const struct isotop_column remote_columns[] = {
	ISOTOP_COLUMN_IN(isotop_remote, owner, pid, "", ISOTOP_OWNER, "A process that holds it"),
	ISOTOP_COLUMN_IN(isotop_remote, owner, start_ticks, "ticks", 0, "That one's start time"),
	ISOTOP_COLUMN(isotop_remote, protocol, "", 0, "tcp or udp"),
	ISOTOP_COLUMN(isotop_remote, address, "", 0, "The other end's IP address"),
	ISOTOP_COLUMN(isotop_remote, port, "", ISOTOP_OBJECT, "The other end's port"),
	ISOTOP_COLUMN(isotop_remote, local_address, "", 0, "This end's IP address"),
	ISOTOP_COLUMN(isotop_remote, local_port, "", ISOTOP_OBJECT, "This end's port"),
	ISOTOP_COLUMN(isotop_remote, inode, "", ISOTOP_OBJECT, "That of its socket"),
	{ 0 },
};

static const struct isotop_table tables[] = {
	[SOCKETS_PROCESSES] = { .extends = "processes",
				.columns = process_columns,
				.row_size = sizeof(struct isotop_process_sockets) },
	[SOCKETS_SOCKETS] = { .name = "sockets",
			      .description =
				      "TCP, UDP, Unix, raw and packet sockets, once for each owner",
			      .default_columns =
				      "protocol state local_address local_port pid "
				      "process_name remote_address remote_port unread_bytes *",
			      .columns = socket_columns,
			      .row_size = sizeof(struct isotop_socket) },
	[SOCKETS_LINKS] = { .name = "links",
			    .description = "Pairs of processes that a socket connects",
			    .default_columns = "pid process_name peer_pid traffic_rate "
					       "tcp_connections udp_connections unix_connections *",
			    .columns = link_columns,
			    .row_size = sizeof(struct isotop_link) },
	[SOCKETS_REMOTES] = { .name = "remotes",
			      .description = "Connections with no other end on this machine",
			      .default_columns = "pid process_name protocol address port "
						 "rtt_seconds send_rate recv_rate *",
			      .columns = remote_columns,
			      .row_size = sizeof(struct isotop_remote) },
	{ 0 },
};

static const struct isotop_option options[] = {
	{ .name = "sockets.local_port",
	  .default_value = "0",
	  .description = "Read only the TCP and UDP sockets with this port of their own; 0 for all",
	  .maximum = UINT16_MAX },
	{ .name = "sockets.remote_port",
	  .default_value = "0",
	  .description = "Read only the TCP and UDP sockets that connect to this port; 0 for all",
	  .maximum = UINT16_MAX },
	{ .name = "sockets.namespace_budget_ms",
	  .default_value = "1000",
	  .description = "The most time to spend on other network namespaces in one cycle",
	  .maximum = 86400000 },
	{ 0 },
};

const struct isotop_source sockets_source = {
	.name = "sockets",
	.description = "Sockets in every network namespace, and whom they connect",
	.bit = ISOTOP_SOURCE_SOCKETS,
	.needs = SOURCE_DESCRIPTORS,
	.flags = ISOTOP_ON_BY_DEFAULT | SOURCE_RUNS(FEATURE_CONNECTIONS),
	.tables = tables,
	.options = options,
	.setup = setup,
	.scan = scan_sockets,
	.teardown = teardown,
};
