#include "sources/sockets/socket_row.h"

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

static enum isotop_state known_if(bool exists)
{
	return exists ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_NONE;
}

static const char *address_string(struct isotop_scan *scan, struct last_address *last,
				  const struct address *address)
{
	if (!last->text || memcmp(&last->address, address, sizeof(*address)) != 0) {
		struct address_text formatted = address_format(address);

		last->address = *address;
		last->text = isotop_scan_string(scan, formatted.text, strlen(formatted.text));
	}
	return last->text;
}

static const char *name_string(struct isotop_scan *scan, const struct socket *socket)
{
	return socket && socket->name ?
		       isotop_scan_string(scan, socket->name, strlen(socket->name)) :
		       NULL;
}

static void fill_addresses(struct row_writer *writer, const struct socket *socket,
			   struct isotop_socket *row)
{
	const struct inventory *inventory = writer->inventory;
	const struct tuple *tuple = &socket->ip->tuple;
	bool is_unix = socket->protocol == PROTOCOL_UNIX;
	bool is_raw = socket->protocol == PROTOCOL_RAW;

	if (is_unix) {
		row->local_address = name_string(inventory->scan, socket);
		row->remote_address =
			name_string(inventory->scan, socket_at(inventory, socket->peer));
	} else if (socket->protocol != PROTOCOL_PACKET) {
		row->local_address =
			address_string(inventory->scan, &writer->local, &tuple->local.address);
		if (tuple->remote.port || (is_raw && socket->state == SOCKET_ESTABLISHED))
			row->remote_address = address_string(inventory->scan, &writer->remote,
							     &tuple->remote.address);
	}
	row->local_address_state = known_if(row->local_address);
	row->remote_address_state = known_if(row->remote_address);
	if (is_unix && !socket->from_diag && socket->state == SOCKET_ESTABLISHED)
		row->remote_address_state = network_of(inventory, socket)->diag_state;
	row->local_port = tuple->local.port;
	row->local_port_state = known_if(socket_has_port(socket));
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

struct isotop_socket *socket_row_add(struct row_writer *writer, const struct socket *socket,
				     size_t process)
{
	const struct inventory *inventory = writer->inventory;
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
	fill_addresses(writer, socket, row);
	fill_binding(inventory->scan, socket, network->diag_state, row);
	fill_queues(socket, network->diag_state, row);
	return row;
}

static uint64_t name_fingerprint(const struct socket *socket)
{
	return socket && socket->name ? hash_bytes(socket->name, strlen(socket->name)) : 0;
}

uint64_t socket_row_fingerprint(const struct inventory *inventory, const struct socket *socket)
{
	const struct network *network = network_of(inventory, socket);
	const struct ip_details *ip = socket->ip;
	bool is_unix = socket->protocol == PROTOCOL_UNIX;
	const uint8_t kinds[] = { socket->family,      socket->protocol,
				  socket->type,	       socket->state,
				  network->diag_state, socket->has_queues | socket->from_diag << 1,
				  ip->has_ipv6_only,   ip->ipv6_only };
	uint64_t words[] = {
		0,
		network->netns << 32 | socket->inode,
		(uint64_t)socket->incoming << 32 | socket->outgoing,
		(uint64_t)ip->interface << 32 | ip->protocol_number,
		name_fingerprint(socket),
		is_unix ? name_fingerprint(socket_at(inventory, socket->peer)) :
			  hash_ends(&ip->tuple.local, &ip->tuple.remote),
	};

	memcpy(&words[0], kinds, sizeof(kinds));
	return hash_bytes(words, sizeof(words));
}
