/* From connections between sockets to links between processes. */
#include "sources/sockets/rows.h"

/* Where many processes inherit both ends, their pairs would grow with the square. */
#define MOST_PAIRS ((size_t)4096)

struct pair {
	uint32_t low;
	uint32_t high;
};

struct link {
	struct isotop_link *row;
	uint32_t index;			  /* Among the links of its process. */
	const struct socket *last_socket; /* Two processes can each hold both ends of it. */
};

struct linker {
	const struct inventory *inventory;
	struct map links;
	uint32_t *link_counts; /* By process. */
};

static struct link *find_link(struct linker *linker, struct pair pair, int64_t time_ns)
{
	struct isotop_scan *scan = linker->inventory->scan;
	struct link *link = map_insert(&linker->links, &pair);

	if (link && !link->row) {
		link->row = isotop_scan_add(scan, SOCKETS_LINKS, pair.low);
		if (!link->row)
			return NULL;
		link->index = linker->link_counts[pair.low]++;
		link->row->peer_pid = isotop_scan_process(scan, pair.high)->pid;
		link->row->peer_start_ticks = isotop_scan_process(scan, pair.high)->start_ticks;
	}
	if (link)
		link->row->reading.time_ns = LEAST(link->row->reading.time_ns, time_ns);
	return link;
}

/* Count a connection for two of its holders. Its bytes go to the first such pair alone. */
static int join(struct linker *linker, const struct socket *socket, const struct holder *near,
		const struct holder *far, bool *charged)
{
	struct pair pair = { LEAST(near->process, far->process),
			     GREATEST(near->process, far->process) };

	if (pair.low == pair.high)
		return 0;

	const int64_t *listed_ns = linker->inventory->listed_ns;
	struct link *link =
		find_link(linker, pair, LEAST(listed_ns[pair.low], listed_ns[pair.high]));

	if (!link)
		return -ENOMEM;
	if (link->last_socket == socket)
		return 0;
	link->last_socket = socket;
	link->row->tcp_connections += socket->protocol == PROTOCOL_TCP;
	link->row->udp_connections += socket->protocol == PROTOCOL_UDP;
	link->row->unix_connections += socket->protocol == PROTOCOL_UNIX;
	if (*charged)
		return 0;
	*charged = true;
	return rows_add_flow(linker->inventory, socket, pair.low, FLOW_LINK, link->index);
}

static int mark_partial(const struct inventory *inventory, const struct holder *holder)
{
	isotop_scan_explain(
		inventory->scan,
		"links are left out where a connection joins over %zu pairs of processes",
		MOST_PAIRS);
	for (; holder; holder = holder_at(inventory, holder->next)) {
		struct isotop_reading *part =
			isotop_scan_add(inventory->scan, SOCKETS_PROCESSES, holder->process);

		if (!part)
			return -ENOMEM;
		part->partial = true;
	}
	return 0;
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

		if (pairs >= MOST_PAIRS && oldest_far->next != NO_INDEX)
			return mark_partial(inventory, near);
		for (; far && !error; far = holder_at(inventory, far->next), pairs++)
			error = join(linker, socket, near, far, &charged);
	}
	return error;
}

int rows_add_links(const struct inventory *inventory)
{
	struct linker linker = {
		.inventory = inventory,
		.links = MAP(struct pair, struct link),
		.link_counts =
			calloc(isotop_scan_process_count(inventory->scan) + 1, sizeof(uint32_t)),
	};
	int error = linker.link_counts ? 0 : -ENOMEM;

	for (size_t i = 0; !error && i < inventory->sockets.count; i++) {
		const struct socket *socket = socket_at(inventory, i);
		const struct socket *peer = socket_at(inventory, socket->peer);

		/* Ends that name each other are taken once. A datagram's peer need not name it. */
		if (isotop_scan_cancelled(inventory->scan))
			error = -ECANCELED;
		else if (peer && (peer->peer != i || socket->inode < peer->inode))
			error = link_connection(&linker, socket, peer);
	}
	map_free(&linker.links);
	free(linker.link_counts);
	return error;
}
