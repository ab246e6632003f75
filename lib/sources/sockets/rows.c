/*
 * The rows of most processes are the same from one scan to the next, and building them costs far
 * more than hashing what they are made from. So a process whose fingerprint stands keeps its rows,
 * with their date, until they are as old as a list of descriptors may be. Its flows, which hold the
 * byte counts, are always new.
 */
#include "sources/sockets/rows.h"

#include "sources/sockets/socket_row.h"

struct builder {
	struct sockets_state *state;
	const struct sockets_state *before;
	const struct inventory *inventory;
	int64_t now_ns;
	int64_t max_age_ns;
};

/* Whether it has a descriptor, and data can pass through it or has. */
static bool socket_is_connected(const struct socket *socket)
{
	return socket->inode && socket_has_remote_end(socket) && socket->state != SOCKET_SYN_SENT;
}

static bool has_remote_row(const struct socket *socket)
{
	return socket->is_remote && socket_is_connected(socket);
}

static uint64_t fingerprint_of(const struct inventory *inventory, const struct owner *owner)
{
	struct isotop_process_sockets undated = owner->part;

	undated.reading.time_ns = 0;

	uint64_t hash = hash_bytes(&undated, sizeof(undated));

	for (size_t i = 0; i < owner->holder_count; i++) {
		const struct holder *holder = holder_at(inventory, owner->first_holder + i);
		const struct socket *socket = socket_at(inventory, holder->socket);

		if (owner->first_holder + i + SOCKETS_AHEAD < inventory->holders.count)
			prefetch_socket(inventory, holder[SOCKETS_AHEAD].socket);
		hash = hash_on(hash, socket_row_fingerprint(inventory, socket));
		hash = hash_on(hash, (uint64_t)holder->fd << 1 | socket->is_remote);
	}
	for (const struct link *link = link_at(inventory, owner->first_link); link;
	     link = link_at(inventory, link->next)) {
		const struct isotop_identity *peer =
			isotop_scan_process(inventory->scan, link->peer);

		hash = hash_on(hash_on(hash, (uint64_t)peer->pid), peer->start_ticks);
		hash = hash_on(hash, hash_bytes(link->connections, sizeof(link->connections)));
	}
	return hash;
}

static int add_remote(struct isotop_scan *scan, const struct isotop_socket *socket, size_t process)
{
	struct isotop_remote *row = isotop_scan_add(scan, SOCKETS_REMOTES, process);

	if (!row)
		return -ENOMEM;
	row->reading = socket->reading;
	row->owner_state = socket->owner_state;
	row->inode = socket->inode;
	row->protocol = socket->protocol;
	row->address = socket->remote_address;
	row->port = socket->remote_port;
	row->local_address = socket->local_address;
	row->local_port = socket->local_port;
	return 0;
}

static int add_links(const struct inventory *inventory, size_t process)
{
	const struct owner *owner = owner_at(inventory, process);

	for (const struct link *link = link_at(inventory, owner->first_link); link;
	     link = link_at(inventory, link->next)) {
		const struct isotop_identity *peer =
			isotop_scan_process(inventory->scan, link->peer);
		struct isotop_link *row = isotop_scan_add(inventory->scan, SOCKETS_LINKS, process);

		if (!row)
			return -ENOMEM;
		row->reading.time_ns =
			LEAST(owner->listed_ns, owner_at(inventory, link->peer)->listed_ns);
		row->peer_pid = peer->pid;
		row->peer_start_ticks = peer->start_ticks;
		row->tcp_connections = link->connections[PROTOCOL_TCP];
		row->udp_connections = link->connections[PROTOCOL_UDP];
		row->unix_connections = link->connections[PROTOCOL_UNIX];
	}
	return 0;
}

/* Lowers `*dated_ns` to the date of its oldest socket. */
static int add_owned_rows(const struct inventory *inventory, size_t process, int64_t *dated_ns)
{
	const struct owner *owner = owner_at(inventory, process);
	struct row_writer writer = { inventory };
	struct isotop_process_sockets *part =
		scan_add_copy(inventory->scan, SOCKETS_PROCESSES, process, &owner->part);

	if (!part)
		return -ENOMEM;
	part->socket_count = owner->holder_count;
	for (size_t i = 0; i < owner->holder_count; i++) {
		const struct holder *holder = holder_at(inventory, owner->first_holder + i);
		const struct socket *socket = socket_at(inventory, holder->socket);
		struct isotop_socket *row = socket_row_add(&writer, socket, process);

		if (!row)
			return -ENOMEM;
		/* A row is as old as what we know of its owner. */
		row->reading.time_ns = LEAST(row->reading.time_ns, owner->listed_ns);
		*dated_ns = LEAST(*dated_ns, row->reading.time_ns);
		row->fd = holder->fd;
		part->outside_connections += has_remote_row(socket);
		if (has_remote_row(socket) && add_remote(inventory->scan, row, process) < 0)
			return -ENOMEM;
	}
	return add_links(inventory, process);
}

/* The same in every scan, unlike the cookie, which differs between sock_diag and BPF. */
static uint64_t connection_key(const struct socket *socket)
{
	uint64_t ends = hash_ends(&socket->ip->tuple.local, &socket->ip->tuple.remote);

	return hash_on(ends, (uint64_t)socket->inode << 32 | socket->ip->interface);
}

/* Does nothing but for TCP. */
static int add_flow(struct builder *builder, const struct socket *socket, enum flow_kind kind,
		    uint32_t row)
{
	if (socket->protocol != PROTOCOL_TCP || !builder->inventory->has_counters)
		return 0;

	struct flow flow = { socket->ip->tcp, socket->network, kind, row };

	flow.tcp.cookie = connection_key(socket);
	if (!socket->from_diag) {
		flow.tcp.rtt_state = network_of(builder->inventory, socket)->diag_state;
		flow.tcp.bytes_state = flow.tcp.rtt_state;
	}
	return vector_append(&builder->state->flows, &flow);
}

static int add_owned_flows(struct builder *builder, const struct owner *owner)
{
	const struct inventory *inventory = builder->inventory;
	uint32_t remotes = 0;
	int error = 0;

	for (uint32_t next = owner->first_link_flow; !error && next != NO_INDEX;) {
		const struct link_flow *flow = vector_at(&inventory->link_flows, next);

		error = add_flow(builder, socket_at(inventory, flow->socket), FLOW_LINK, flow->row);
		next = flow->next;
	}
	for (uint32_t i = 0; !error && i < owner->holder_count; i++) {
		const struct socket *socket =
			socket_at(inventory, holder_at(inventory, owner->first_holder + i)->socket);
		bool is_oldest = socket->holders == owner->first_holder + i;

		if (has_remote_row(socket))
			error = add_flow(builder, socket, is_oldest ? FLOW_REMOTE : FLOW_SHARED,
					 remotes++);
		else if (is_oldest && socket_is_connected(socket))
			error = add_flow(builder, socket, FLOW_LOCAL, 0);
	}
	return error;
}

static int add_process(struct builder *builder, size_t process)
{
	struct isotop_scan *scan = builder->inventory->scan;
	const struct owner *owner = owner_at(builder->inventory, process);
	const struct owner_state *before = sockets_state_find(builder->before, scan, process);
	struct owner_state now = {
		.pid = isotop_scan_process(scan, process)->pid,
		.start_ticks = isotop_scan_process(scan, process)->start_ticks,
		.first_flow = (uint32_t)builder->state->flows.count,
		.fingerprint = fingerprint_of(builder->inventory, owner),
		.dated_ns = owner->part.reading.time_ns,
	};
	int error = add_owned_flows(builder, owner);

	now.flow_count = (uint32_t)builder->state->flows.count - now.first_flow;
	if (before && before->fingerprint == now.fingerprint &&
	    builder->now_ns - before->dated_ns < builder->max_age_ns &&
	    isotop_scan_keep(scan, process)) {
		now.dated_ns = before->dated_ns;
	} else if (!error) {
		scan_open_process(scan);
		error = add_owned_rows(builder->inventory, process, &now.dated_ns);
		scan_close_process(scan, process);
	}
	return error ? error : vector_append(&builder->state->owners, &now);
}

static int add_unowned(struct builder *builder)
{
	const struct inventory *inventory = builder->inventory;
	struct owner_state *unowned = &builder->state->unowned;
	struct row_writer writer = { inventory };
	uint32_t remotes = 0;

	unowned->first_flow = (uint32_t)builder->state->flows.count;
	for (size_t i = 0; i < inventory->sockets.count; i++) {
		const struct socket *socket = socket_at(inventory, i);

		if (socket->holders != NO_INDEX || !socket_is_wanted(inventory, socket))
			continue;
		if (isotop_scan_cancelled(inventory->scan))
			return -ECANCELED;

		struct isotop_socket *row = socket_row_add(&writer, socket, ISOTOP_NO_PROCESS);

		if (!row)
			return -ENOMEM;
		if (socket->inode)
			row->owner_state = inventory->no_holder_state;
		if (has_remote_row(socket) &&
		    (add_remote(inventory->scan, row, ISOTOP_NO_PROCESS) < 0 ||
		     add_flow(builder, socket, FLOW_REMOTE, remotes++) < 0))
			return -ENOMEM;
	}
	unowned->flow_count = (uint32_t)builder->state->flows.count - unowned->first_flow;
	return 0;
}

int rows_add(struct sockets_state *state, const struct sockets_state *before)
{
	const struct inventory *inventory = &state->inventory;
	struct builder builder = {
		state,
		before,
		inventory,
		isotop_now_ns(),
		isotop_scan_option_number(inventory->scan, "descriptors.max_idle_age_ms") *
			NS_PER_MS,
	};
	int error = vector_reserve(&state->owners, inventory->owners.count);

	if (!error && before)
		error = vector_reserve(&state->flows, before->flows.count);
	for (size_t process = 0; !error && process < inventory->owners.count; process++)
		error = isotop_scan_cancelled(inventory->scan) ? -ECANCELED :
								 add_process(&builder, process);
	return error || inventory->is_scoped ? error : add_unowned(&builder);
}
