#include "sources/sockets/inventory.h"

#define MOST_SOCKETS_GUESSED 65536

struct inventory inventory_new(struct isotop_scan *scan)
{
	return (struct inventory){
		.scan = scan,
		.no_holder_state = ISOTOP_STATE_NONE,
		.owners = VECTOR(struct owner),
		.networks = VECTOR(struct network),
		.sockets = VECTOR(struct socket *),
		.holders = VECTOR(struct holder),
		.links = VECTOR(struct link),
		.link_flows = VECTOR(struct link_flow),
		.by_inode = MAP(uint32_t, uint32_t),
		.by_tuple = MAP(struct tuple, uint64_t),
	};
}

void inventory_trim(struct inventory *inventory)
{
	inventory->scan = NULL;
	vector_free(&inventory->owners);
	vector_free(&inventory->holders);
	vector_free(&inventory->links);
	vector_free(&inventory->link_flows);
	map_free(&inventory->by_inode);
	map_free(&inventory->by_tuple);
	if (inventory->keeps_sockets)
		return;
	vector_free(&inventory->sockets);
	arena_free(&inventory->arena);
}

void inventory_free(struct inventory *inventory)
{
	inventory->keeps_sockets = false;
	inventory_trim(inventory);
	vector_free(&inventory->networks);
}

static int note_held(struct inventory *inventory, uint32_t inode)
{
	uint32_t *index = map_insert(&inventory->by_inode, &inode);

	if (!index)
		return -ENOMEM;
	*index = NO_INDEX;
	return 0;
}

static struct isotop_process_sockets first_part(const struct descriptors *walked)
{
	struct isotop_process_sockets part = { walked->reading,
					       .socket_count_state = ISOTOP_STATE_KNOWN };

	if (walked->reading.state == ISOTOP_STATE_PENDING) {
		part.reading.time_ns = isotop_now_ns();
		return part;
	}
	part.netns = walked->netns;
	part.netns_state = error_is_exit(walked->netns_error) ? ISOTOP_STATE_NONE :
								error_state(walked->netns_error);
	return part;
}

static int add_owner(struct inventory *inventory, size_t process)
{
	struct descriptors held = descriptors_of(inventory->scan, process);
	const struct owner owner = {
		.part = first_part(&held),
		.descriptors = held.rows,
		.descriptor_count = held.count,
		.listed_ns = held.oldest_ns,
		.first_link = NO_INDEX,
		.last_link = NO_INDEX,
		.first_link_flow = NO_INDEX,
	};
	int error = vector_append(&inventory->owners, &owner);

	if ((held.reading.state == ISOTOP_STATE_PENDING && !held.gone) || held.reading.resuming)
		inventory->no_holder_state = ISOTOP_STATE_PENDING;
	else if (held.reading.state == ISOTOP_STATE_UNREADABLE &&
		 inventory->no_holder_state == ISOTOP_STATE_NONE)
		inventory->no_holder_state = ISOTOP_STATE_UNREADABLE;
	for (size_t i = 0; !error && i < held.count; i++) {
		if (held.rows[i].kind == DESCRIPTOR_SOCKET)
			error = note_held(inventory, held.rows[i].inode);
	}
	return error;
}

/* A shared socket counts for each holder, so the guess has a limit. */
static size_t guess_socket_count(const struct isotop_scan *scan)
{
	size_t sockets = 0;

	for (size_t process = 0; process < isotop_scan_process_count(scan); process++) {
		struct descriptors held = descriptors_of(scan, process);

		for (size_t i = 0; i < held.count; i++)
			sockets += held.rows[i].kind == DESCRIPTOR_SOCKET;
	}
	return LEAST(sockets, MOST_SOCKETS_GUESSED);
}

int inventory_add_owners(struct inventory *inventory, size_t expected)
{
	size_t count = isotop_scan_process_count(inventory->scan);
	int error = 0;

	if (!expected)
		expected = guess_socket_count(inventory->scan);
	if (vector_reserve(&inventory->owners, count) < 0 ||
	    vector_reserve(&inventory->sockets, expected) < 0 ||
	    vector_reserve(&inventory->holders, expected) < 0 ||
	    map_reserve(&inventory->by_inode, expected) < 0)
		return -ENOMEM;
	for (size_t process = 0; !error && process < count; process++)
		error = add_owner(inventory, process);
	inventory->unlisted_count = inventory->by_inode.count;
	return error;
}

/* For a socket that its inode does not identify. Returns as note_seen() does. */
static int note_tuple(struct inventory *inventory, const struct ip_details *ip)
{
	size_t count = inventory->by_tuple.count;
	uint64_t *cookie = map_insert(&inventory->by_tuple, &ip->tuple);

	if (!cookie)
		return -ENOMEM;
	/* /proc/net gives no cookies. */
	if (inventory->by_tuple.count == count &&
	    (!*cookie || !ip->tcp.cookie || *cookie == ip->tcp.cookie))
		return 1;
	*cookie = ip->tcp.cookie;
	return 0;
}

/* Whether a socket with the inode of an earlier one is another subflow of an MPTCP connection. */
static bool is_other_subflow(const struct socket *first, const struct socket *socket)
{
	if (first->protocol != PROTOCOL_TCP || socket->protocol != PROTOCOL_TCP ||
	    first->network != socket->network)
		return false;
	/* The walk has all subflows. This one began or ended between the walk and a dump. */
	if (first->from_walk != socket->from_walk)
		return false;
	if (first->ip->tcp.cookie && socket->ip->tcp.cookie)
		return first->ip->tcp.cookie != socket->ip->tcp.cookie;
	return memcmp(&first->ip->tuple, &socket->ip->tuple, sizeof(struct tuple)) != 0;
}

/* 1 if the socket has been added before, 0 if it is to be the next, or -ENOMEM. */
static int note_seen(struct inventory *inventory, struct socket *socket)
{
	if (!socket->inode)
		return note_tuple(inventory, socket->ip);

	size_t count = inventory->by_inode.count;
	uint32_t *index = map_insert(&inventory->by_inode, &socket->inode);

	if (!index)
		return -ENOMEM;
	socket->is_held = *index == NO_INDEX;
	if (socket->is_held || inventory->by_inode.count > count) {
		inventory->unlisted_count -= socket->is_held;
		*index = (uint32_t)inventory->sockets.count;
		return 0;
	}

	struct socket *first = socket_at(inventory, *index);
	int seen = is_other_subflow(first, socket) ? note_tuple(inventory, socket->ip) : 1;

	if (!seen) {
		socket->is_held = first->is_held;
		socket->next_subflow = first->next_subflow;
		first->next_subflow = (uint32_t)inventory->sockets.count;
	}
	return seen;
}

static const struct ip_details *keep_details(struct inventory *inventory,
					     const struct socket *socket)
{
	struct ip_details *ip = arena_alloc(&inventory->arena, sizeof(*ip));

	if (!ip)
		return NULL;
	*ip = *socket->ip;
	ip->tuple.protocol = socket->protocol;
	ip->tuple.network = socket->network;
	return ip;
}

int inventory_add(struct inventory *inventory, const struct socket *socket)
{
	static const struct ip_details no_details;

	/* One that waits for accept(2). Only /proc/net lists it, and with nothing to know it by. */
	if (!socket->inode && socket->protocol == PROTOCOL_UNIX)
		return 0;

	struct socket *added = arena_alloc(&inventory->arena, sizeof(*added));

	if (!added)
		return -ENOMEM;
	*added = *socket;
	added->network = (uint32_t)inventory->networks.count - 1;
	added->ip =
		socket->protocol == PROTOCOL_UNIX ? &no_details : keep_details(inventory, added);
	added->is_remote = false;
	added->peer = NO_INDEX;
	added->holders = NO_INDEX;
	added->next_subflow = NO_INDEX;

	int seen = !added->ip || inventory->arena.failed ? -ENOMEM : note_seen(inventory, added);

	return seen ? LEAST(seen, 0) : vector_append(&inventory->sockets, &added);
}

int inventory_copy_sockets(struct inventory *inventory, const struct inventory *from,
			   const struct network *network)
{
	int error = 0;

	for (size_t i = 0; !error && i < network->socket_count; i++) {
		struct socket socket = *socket_at(from, network->first_socket + i);

		socket.name = arena_copy(&inventory->arena, socket.name);
		error = inventory_add(inventory, &socket);
	}
	return error;
}

const char *inventory_name(struct inventory *inventory, const char *bytes, size_t length)
{
	/* A path ends at a NUL. An abstract name starts with one, and can have more. */
	if (length && bytes[0])
		length = strnlen(bytes, length);

	char *name = length ? arena_alloc(&inventory->arena, length + 1) : NULL;

	for (size_t i = 0; name && i < length; i++)
		name[i] = (char)(bytes[i] ? bytes[i] : '@');
	return name;
}

uint32_t inventory_find(const struct inventory *inventory, uint64_t inode)
{
	/* sock_diag gives only the low 32 bits. */
	const uint32_t *index = map_find(&inventory->by_inode, &(uint32_t){ (uint32_t)inode });

	return index ? *index : NO_INDEX;
}

/* The newest holder of a socket is first in its list, or else second, behind an older process. */
static bool is_held_by(const struct inventory *inventory, const struct socket *socket,
		       size_t process)
{
	const struct holder *first = holder_at(inventory, socket->holders);
	const struct holder *second = first ? holder_at(inventory, first->next) : NULL;

	return (first && first->process == process) || (second && second->process == process);
}

static int add_holder(struct inventory *inventory, uint32_t index, size_t process, int32_t fd)
{
	struct socket *socket = socket_at(inventory, index);

	if (!socket_is_wanted(inventory, socket) || is_held_by(inventory, socket, process))
		return 0;

	struct holder *holder = vector_push(&inventory->holders);

	if (!holder)
		return -ENOMEM;

	struct holder *oldest = holder_at(inventory, socket->holders);
	uint32_t *place = &socket->holders;

	if (oldest && isotop_scan_process(inventory->scan, oldest->process)->start_ticks <=
			      isotop_scan_process(inventory->scan, process)->start_ticks)
		place = &oldest->next;
	*holder = (struct holder){ fd, index, (uint32_t)process, *place };
	*place = (uint32_t)inventory->holders.count - 1;
	return 0;
}

/* All sockets of a group of descriptors are prefetched before any is looked at. */
static int add_descriptors(struct inventory *inventory, size_t process,
			   const struct descriptor *group, size_t count)
{
	uint32_t found[SOCKETS_AHEAD];
	int error = 0;

	for (size_t i = 0; i < count; i++) {
		found[i] = group[i].kind == DESCRIPTOR_SOCKET ?
				   inventory_find(inventory, group[i].inode) :
				   NO_INDEX;
		prefetch_socket(inventory, found[i]);
	}
	for (size_t i = 0; i < count; i++) {
		for (uint32_t index = found[i]; !error && index != NO_INDEX;
		     index = socket_at(inventory, index)->next_subflow)
			error = add_holder(inventory, index, process, group[i].fd);
	}
	return error;
}

int inventory_find_holders(struct inventory *inventory)
{
	for (size_t process = 0; process < inventory->owners.count; process++) {
		struct owner *owner = owner_at(inventory, process);

		owner->first_holder = (uint32_t)inventory->holders.count;
		for (size_t i = 0; i < owner->descriptor_count; i += SOCKETS_AHEAD) {
			if (add_descriptors(inventory, process, &owner->descriptors[i],
					    LEAST(owner->descriptor_count - i, SOCKETS_AHEAD)) < 0)
				return -ENOMEM;
		}
		owner->holder_count = (uint32_t)inventory->holders.count - owner->first_holder;
	}
	return 0;
}
