/* Finding the other end of each connection. */
#include "sources/sockets/inventory.h"

#define ANY_NETWORK UINT32_MAX

/* The sockets that have one tuple. */
struct match {
	uint32_t socket;
	uint32_t count;
};

/* A tuple is filed under its hash, which keeps the map to a third of the size. */
static uint64_t key_of(const struct endpoint *local, const struct endpoint *remote,
		       uint32_t protocol, uint32_t network)
{
	return hash_on(hash_ends(local, remote), (uint64_t)protocol << 32 | network);
}

static uint64_t own_key(const struct tuple *tuple, uint32_t network)
{
	return key_of(&tuple->local, &tuple->remote, tuple->protocol, network);
}

/* What the other end of the connection is filed under. */
static uint64_t mirrored_key(const struct tuple *tuple, uint32_t network)
{
	return key_of(&tuple->remote, &tuple->local, tuple->protocol, network);
}

/* How a UDP socket that takes datagrams from anyone is filed. */
static uint64_t unconnected_key(const struct endpoint *local, uint32_t network)
{
	return key_of(local, &(struct endpoint){ 0 }, PROTOCOL_UDP, network);
}

static int add_match(struct map *matches, uint64_t key, size_t socket)
{
	struct match *match = map_insert(matches, &key);

	if (!match)
		return -ENOMEM;
	*match = (struct match){ (uint32_t)socket, match->count + 1 };
	return 0;
}

static struct match find_match(const struct map *matches, uint64_t key)
{
	const struct match *match = map_find(matches, &key);

	return match ? *match : (struct match){ NO_INDEX, 0 };
}

/* Towards an address of its own, the kernel sends from that same address. */
static bool stays_inside(const struct tuple *tuple)
{
	return address_is_loopback(&tuple->remote.address) ||
	       address_is_loopback(&tuple->local.address) ||
	       !memcmp(&tuple->local.address, &tuple->remote.address, sizeof(struct address));
}

static struct match find_udp_server(const struct map *matches, const struct tuple *client)
{
	struct endpoint server = client->remote;
	struct match match = find_match(matches, unconnected_key(&server, client->network));

	if (match.count || !stays_inside(client))
		return match;
	if (address_is_ipv4(&server.address)) {
		server.address = address_from(AF_INET, &(uint32_t){ INADDR_ANY });
		match = find_match(matches, unconnected_key(&server, client->network));
	}
	server.address = address_from(AF_INET6, &in6addr_any);
	return match.count ? match : find_match(matches, unconnected_key(&server, client->network));
}

static int file_tuples(const struct inventory *inventory, struct map *matches)
{
	size_t count = 0;

	for (size_t i = 0; i < inventory->sockets.count; i++)
		count += socket_has_port(socket_at(inventory, i));

	int error = map_reserve(matches, count);

	for (size_t i = 0; !error && i < inventory->sockets.count; i++) {
		const struct tuple *tuple = &socket_at(inventory, i)->ip->tuple;

		if (socket_has_remote_end(socket_at(inventory, i)))
			error = add_match(matches, own_key(tuple, tuple->network), i);
		else if (tuple->protocol == PROTOCOL_UDP)
			error = add_match(matches, unconnected_key(&tuple->local, tuple->network),
					  i);
	}
	return error;
}

/* Marks as remote all that is left to try across namespaces, and files it for that. */
static int pair_within(const struct inventory *inventory, struct map *matches, size_t index)
{
	struct socket *socket = socket_at(inventory, index);
	const struct tuple *tuple = &socket->ip->tuple;

	if (socket->peer_inode)
		socket->peer = inventory_find(inventory, socket->peer_inode);
	if (!socket_has_remote_end(socket))
		return 0;

	struct match match = find_match(matches, mirrored_key(tuple, tuple->network));

	if (!match.count && socket->protocol == PROTOCOL_UDP)
		match = find_udp_server(matches, tuple);
	/* With SO_REUSEPORT there can be several, and nothing says which one is served. */
	if (match.count == 1)
		socket->peer = match.socket;
	socket->is_remote = !match.count && !stays_inside(tuple);
	return socket->is_remote ? add_match(matches, own_key(tuple, ANY_NETWORK), index) : 0;
}

static void pair_across(const struct map *matches, struct socket *socket)
{
	const struct tuple *tuple = &socket->ip->tuple;
	struct match others = find_match(matches, mirrored_key(tuple, ANY_NETWORK));

	if (others.count == 1 && find_match(matches, own_key(tuple, ANY_NETWORK)).count == 1)
		socket->peer = others.socket;
	socket->is_remote = others.count == 0;
}

int inventory_pair(struct inventory *inventory)
{
	CLEANUP(map_free) struct map matches = MAP(uint64_t, struct match);
	int error = file_tuples(inventory, &matches);

	for (size_t i = 0; !error && i < inventory->sockets.count; i++)
		error = pair_within(inventory, &matches, i);
	for (size_t i = 0; !error && i < inventory->sockets.count; i++) {
		if (socket_at(inventory, i)->is_remote)
			pair_across(&matches, socket_at(inventory, i));
	}
	return error;
}
