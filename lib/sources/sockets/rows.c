#include "sources/sockets/rows.h"

static const char *const protocol_names[] = { "tcp", "udp", "unix", "raw", "packet" };

static const char *family_name(const struct socket *socket)
{
	if (socket->family == AF_INET || socket->family == AF_INET6)
		return socket->family == AF_INET ? "ipv4" : "ipv6";
	return socket->family == AF_UNIX ? "unix" : "packet";
}

static const char *type_name(const struct socket *socket)
{
	if (socket->type == SOCK_SEQPACKET)
		return "seqpacket";
	if (socket->type == SOCK_RAW)
		return "raw";
	return socket->type == SOCK_STREAM ? "stream" : "datagram";
}

static const char *state_name(const struct socket *socket)
{
	static const char *const names[] = {
		"unknown",   "established", "syn_sent", "syn_recv",   "fin_wait1",
		"fin_wait2", "time_wait",   "close",	"close_wait", "last_ack",
		"listen",    "closing",	    "syn_recv",
	};

	if (socket->state == SOCKET_CLOSE && socket->protocol != PROTOCOL_TCP)
		return "unconnected";
	if (socket->state == SOCKET_CLOSE && !socket->ip->tuple.remote.port)
		return "bound";
	return names[socket->state < COUNT_OF(names) ? socket->state : 0];
}

/* Whether it has a descriptor, and data can pass through it or has. */
static bool socket_is_connected(const struct socket *socket)
{
	return socket->inode && socket_has_remote_end(socket) && socket->state != SOCKET_SYN_SENT;
}

static enum isotop_state known_if(bool exists)
{
	return exists ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_NONE;
}

static const char *address_string(struct isotop_scan *scan, const struct endpoint *endpoint)
{
	struct address_text address = address_format(&endpoint->address);

	return isotop_scan_string(scan, address.text, strlen(address.text));
}

static const char *name_string(struct isotop_scan *scan, const struct socket *socket)
{
	return socket && socket->name ?
		       isotop_scan_string(scan, socket->name, strlen(socket->name)) :
		       NULL;
}

static void fill_addresses(const struct inventory *inventory, const struct socket *socket,
			   struct isotop_socket *row)
{
	const struct tuple *tuple = &socket->ip->tuple;
	bool is_unix = socket->protocol == PROTOCOL_UNIX;
	bool is_raw = socket->protocol == PROTOCOL_RAW;

	if (is_unix) {
		row->local_address = name_string(inventory->scan, socket);
		row->remote_address =
			name_string(inventory->scan, socket_at(inventory, socket->peer));
	} else if (socket->protocol != PROTOCOL_PACKET) {
		row->local_address = address_string(inventory->scan, &tuple->local);
		if (tuple->remote.port || (is_raw && socket->state == SOCKET_ESTABLISHED))
			row->remote_address = address_string(inventory->scan, &tuple->remote);
	}
	row->local_address_state = known_if(row->local_address);
	row->remote_address_state = known_if(row->remote_address);
	if (is_unix && !socket->from_diag && socket->state == SOCKET_ESTABLISHED)
		row->remote_address_state = network_of(inventory, socket)->diag_state;
	row->local_port = tuple->local.port;
	row->local_port_state =
		known_if(socket->protocol == PROTOCOL_TCP || socket->protocol == PROTOCOL_UDP);
	row->remote_port = tuple->remote.port;
	row->remote_port_state = known_if(tuple->remote.port);
}

/* What the socket takes packets from. `lacking` says why sock_diag has not told. */
static void fill_binding(struct isotop_scan *scan, const struct socket *socket,
			 enum isotop_state lacking, struct isotop_socket *row)
{
	const struct ip_details *ip = socket->ip;
	bool is_packet = socket->protocol == PROTOCOL_PACKET;
	bool takes_anyone = socket->state == SOCKET_LISTEN || socket->state == SOCKET_CLOSE;

	row->protocol_number = ip->protocol_number;
	row->protocol_number_state = known_if(is_packet || socket->protocol == PROTOCOL_RAW);

	row->ipv6_only = ip->ipv6_only;
	if (socket->family == AF_INET6 && takes_anyone)
		row->ipv6_only_state = ip->has_ipv6_only ? ISOTOP_STATE_KNOWN : lacking;
	else
		row->ipv6_only_state = ISOTOP_STATE_NONE;

	if (ip->interface) {
		row->interface = name_string(scan, socket);
		row->interface_state =
			row->interface ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_UNREADABLE;
	} else if (socket->from_diag || is_packet || socket->protocol == PROTOCOL_UNIX) {
		row->interface_state = ISOTOP_STATE_NONE;
	} else {
		row->interface_state = lacking;
	}
}

static void fill_queues(const struct socket *socket, enum isotop_state lacking,
			struct isotop_socket *row)
{
	enum isotop_state state = socket->has_queues ? ISOTOP_STATE_KNOWN : lacking;

	if (socket->state == SOCKET_LISTEN) {
		row->backlog = socket->incoming;
		row->backlog_state = state;
		row->backlog_limit = socket->outgoing;
		row->backlog_limit_state = socket->from_diag ? state : lacking;
		row->queue_state = ISOTOP_STATE_NONE;
	} else {
		row->unread_bytes = socket->incoming;
		row->send_queue_bytes = socket->outgoing;
		row->queue_state = state;
		row->backlog_state = ISOTOP_STATE_NONE;
		row->backlog_limit_state = ISOTOP_STATE_NONE;
	}
}

static struct isotop_socket *add_socket(const struct inventory *inventory,
					const struct socket *socket, size_t process)
{
	const struct network *network = network_of(inventory, socket);
	struct isotop_socket *row = isotop_scan_add(inventory->scan, SOCKETS_SOCKETS, process);

	if (!row)
		return NULL;
	row->reading.time_ns = network->time_ns;
	row->inode = socket->inode;
	row->inode_state = known_if(socket->inode);
	row->netns = network->netns;
	row->netns_state = network->netns ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_UNREADABLE;
	row->family = family_name(socket);
	row->protocol = protocol_names[socket->protocol];
	row->type = type_name(socket);
	row->state = state_name(socket);
	fill_addresses(inventory, socket, row);
	fill_binding(inventory->scan, socket, network->diag_state, row);
	fill_queues(socket, network->diag_state, row);
	return row;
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

int rows_add_flow(const struct inventory *inventory, const struct socket *socket, size_t process,
		  enum flow_kind kind, uint32_t row)
{
	if (socket->protocol != PROTOCOL_TCP)
		return 0;

	const struct network *network = network_of(inventory, socket);
	struct flow *flow = isotop_scan_add(inventory->scan, SOCKETS_FLOWS, process);

	if (!flow)
		return -ENOMEM;
	*flow = (struct flow){ flow->reading, socket->ip->tcp, network->netns, kind, row };
	flow->reading.time_ns = network->time_ns;
	if (!socket->from_diag) {
		flow->tcp.rtt_state = network->diag_state;
		flow->tcp.bytes_state = network->diag_state;
	}
	return 0;
}

/* `holder` is NULL for a socket with no known owner. `counts` are those of its process. */
static int add_rows(const struct inventory *inventory, const struct socket *socket,
		    const struct holder *holder, struct isotop_process_sockets *counts)
{
	size_t process = holder ? holder->process : ISOTOP_NO_PROCESS;
	bool is_oldest = holder == holder_at(inventory, socket->holders);
	struct isotop_socket *row = add_socket(inventory, socket, process);

	if (!row || !counts)
		return -ENOMEM;
	counts->socket_count++;
	if (holder) {
		/* A row is as old as what we know of its owner. */
		row->reading.time_ns = inventory->listed_ns[process];
		row->fd = holder->fd;
	} else if (socket->inode) {
		row->owner_state = inventory->no_holder_state;
	}
	if (!socket_is_connected(socket))
		return 0;
	if (!socket->is_remote)
		return holder && is_oldest ?
			       rows_add_flow(inventory, socket, process, FLOW_LOCAL, 0) :
			       0;
	if (add_remote(inventory->scan, row, process) < 0)
		return -ENOMEM;
	return rows_add_flow(inventory, socket, process, is_oldest ? FLOW_REMOTE : FLOW_SHARED,
			     counts->outside_connections++);
}

int rows_add_sockets(const struct inventory *inventory)
{
	struct isotop_scan *scan = inventory->scan;
	struct isotop_process_sockets unowned = { 0 };
	int error = 0;

	for (size_t process = 0, next = 0; !error && process < isotop_scan_process_count(scan);
	     process++) {
		struct isotop_process_sockets *part =
			isotop_scan_add(scan, SOCKETS_PROCESSES, process);

		if (isotop_scan_cancelled(scan))
			return -ECANCELED;
		scan_open_process(scan);
		for (; !error && next < inventory->holders.count &&
		       holder_at(inventory, next)->process == process;
		     next++) {
			const struct holder *holder = holder_at(inventory, next);

			error = add_rows(inventory, socket_at(inventory, holder->socket), holder,
					 part);
		}
		scan_close_process(scan, process);
	}
	if (scan_is_scoped(scan))
		return error;
	for (size_t i = 0; !error && i < inventory->sockets.count; i++) {
		if (isotop_scan_cancelled(scan))
			return -ECANCELED;
		if (socket_at(inventory, i)->holders == NO_INDEX)
			error = add_rows(inventory, socket_at(inventory, i), NULL, &unowned);
	}
	return error;
}
