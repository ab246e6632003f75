/* From connections between sockets to links between processes. */
#include "sources/sockets/inventory.h"

/* Where many processes inherit both ends, their pairs would grow with the square. */
#define MOST_PAIRS ((size_t)4096)

struct pair {
	uint32_t low;
	uint32_t high;
};

struct linker {
	struct inventory *inventory;
	struct map indexes; /* Of the links, by pair. */
};

static struct link *find_link(struct linker *linker, struct pair pair)
{
	struct inventory *inventory = linker->inventory;
	uint32_t *index = map_insert(&linker->indexes, &pair);

	if (!index || linker->indexes.count == inventory->links.count)
		return index ? link_at(inventory, *index) : NULL;

	struct owner *owner = owner_at(inventory, pair.low);
	struct link *link = vector_push(&inventory->links);
	struct link *last = link_at(inventory, owner->last_link);

	if (!link)
		return NULL;
	*link = (struct link){ pair.high, NO_INDEX, last ? last->row + 1 : 0 };
	*index = (uint32_t)inventory->links.count - 1;
	*(last ? &last->next : &owner->first_link) = *index;
	owner->last_link = *index;
	return link;
}

static int add_link_flow(struct inventory *inventory, struct owner *owner, uint32_t socket,
			 uint32_t row)
{
	const struct link_flow flow = { socket, row, owner->first_link_flow };

	owner->first_link_flow = (uint32_t)inventory->link_flows.count;
	return vector_append(&inventory->link_flows, &flow);
}

/* Count a connection for two of its holders. Its bytes go to the first such pair alone. */
static int join(struct linker *linker, const struct socket *socket, const struct holder *near,
		const struct holder *far, bool *charged)
{
	struct pair pair = { LEAST(near->process, far->process),
			     GREATEST(near->process, far->process) };

	if (pair.low == pair.high)
		return 0;

	struct link *link = find_link(linker, pair);

	if (!link)
		return -ENOMEM;
	if (link->last_socket == socket)
		return 0;
	link->last_socket = socket;
	link->connections[socket->protocol]++;
	if (*charged || socket->protocol != PROTOCOL_TCP)
		return 0;
	*charged = true;
	return add_link_flow(linker->inventory, owner_at(linker->inventory, pair.low), near->socket,
			     link->row);
}

static void mark_partial(const struct inventory *inventory, const struct holder *holder)
{
	isotop_scan_explain(
		inventory->scan,
		"links are left out where a connection joins over %zu pairs of processes",
		MOST_PAIRS);
	for (; holder; holder = holder_at(inventory, holder->next))
		owner_at(inventory, holder->process)->part.reading.partial = true;
}

/* Every holder of the far end is linked to the oldest of the near end, whatever the limit. */
static int link_connection(struct linker *linker, const struct socket *socket,
			   const struct socket *peer)
{
	const struct inventory *inventory = linker->inventory;
	const struct holder *near = holder_at(inventory, socket->holders);
	const struct holder *oldest_far = holder_at(inventory, peer->holders);
	bool charged = false;
	size_t pairs = 0;
	int error = 0;

	for (; near && oldest_far && !error; near = holder_at(inventory, near->next)) {
		const struct holder *far = oldest_far;

		if (pairs >= MOST_PAIRS && oldest_far->next != NO_INDEX) {
			mark_partial(inventory, near);
			break;
		}
		for (; far && !error; far = holder_at(inventory, far->next), pairs++)
			error = join(linker, socket, near, far, &charged);
	}
	return error;
}

int inventory_link(struct inventory *inventory, size_t expected)
{
	struct linker linker = { inventory, MAP(struct pair, uint32_t) };
	int error = vector_reserve(&inventory->links, expected);

	if (!error)
		error = map_reserve(&linker.indexes, expected);
	for (size_t i = 0; !error && i < inventory->sockets.count; i++) {
		const struct socket *socket = socket_at(inventory, i);
		const struct socket *peer = socket_at(inventory, socket->peer);

		/* Ends that name each other are taken once. A datagram's peer need not name it. */
		if (isotop_scan_cancelled(inventory->scan))
			error = -ECANCELED;
		else if (peer && (peer->peer != i || socket->inode < peer->inode))
			error = link_connection(&linker, socket, peer);
	}
	map_free(&linker.indexes);
	return error;
}
