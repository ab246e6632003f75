/*
 * The kernel keeps the TCP sockets of all namespaces in three hash tables: listeners, connections
 * and bound ports. The first two are dumped only if BPF cannot give them (connection_table.h). A
 * dump of the second or third walks the whole table, which takes milliseconds even if it finds
 * nothing. So those are dumped only if the kernel's counters leave room for a socket there:
 *
 * - Connections, unless the listeners make up the count of TCP sockets, none is in TIME_WAIT, and
 *   no segment has passed since the table was last found empty. Half-open connections are in no
 *   count, and only the segments give them away.
 * - Bound ports, unless the counts of the protocols add up to the count of all sockets. The
 *   kernel's own sockets upset that sum, as only their protocols count them, so the sum is believed
 *   only if some process holds each socket.
 */
#include "sources/sockets/listings.h"

#include "sources/sockets/diag.h"
#include "sources/sockets/proc_net.h"

static const struct listing tcp_lists[] = {
	{ "tcp", AF_INET, PROTOCOL_TCP },
	{ "tcp6", AF_INET6, PROTOCOL_TCP },
};

static const struct listing udp_lists[] = {
	{ "udp", AF_INET, PROTOCOL_UDP },
	{ "udp6", AF_INET6, PROTOCOL_UDP },
};

static const struct listing portless_lists[] = {
	{ "unix", AF_UNIX, PROTOCOL_UNIX },
	{ "raw", AF_INET, PROTOCOL_RAW },
	{ "raw6", AF_INET6, PROTOCOL_RAW },
	{ "packet", AF_PACKET, PROTOCOL_PACKET },
};

/* What has been done for the namespace so far. */
struct reading {
	struct listings *listings;
	struct network *network;
	int tcp_error; /* Of sock_diag. */
	bool bound_dumped;
	bool filtered; /* The kernel has left sockets out, whose holders we cannot check. */
};

void diag_access_close(struct diag_access *diag)
{
	netlink_close(&diag->socket);
	close_fd(&diag->namespace_fd);
}

/* 0 once there is a socket to ask, or else why there is none. */
static int open_diag(const struct listings *listings)
{
	struct isotop_scan *scan = listings->inventory->scan;
	struct diag_access *diag = listings->diag;

	if (diag->socket || diag->error)
		return diag->error;
	if (diag->namespace_fd < 0)
		return -ENOSYS;
	diag->error = isotop_scan_enter(scan, diag->process) ?
			      netlink_opener_open(diag->opener, diag->namespace_fd,
						  NETLINK_SOCK_DIAG, &diag->socket) :
			      -EBUSY;
	isotop_scan_leave(scan);
	if (isotop_scan_cancelled(scan))
		diag->error = -ECANCELED;
	return diag->error;
}

static bool ends_scan(int error)
{
	return error == -ECANCELED || error_is_exhaustion(error);
}

/* Few kernels have the sock_diag modules for these, and asking would make them try to load one. */
static bool is_only_in_proc(const struct listing *listing)
{
	return listing->protocol == PROTOCOL_RAW || listing->protocol == PROTOCOL_PACKET;
}

/* Whether a kernel can be built without such sockets. */
static bool is_optional(const struct listing *listing)
{
	return listing->family == AF_INET6 || is_only_in_proc(listing);
}

/* Whether some process holds every socket with a port and an inode that has been read so far. */
static bool all_are_held(const struct reading *reading)
{
	const struct inventory *inventory = reading->listings->inventory;

	for (size_t i = reading->network->first_socket; i < inventory->sockets.count; i++) {
		const struct socket *socket = socket_at(inventory, i);

		if (socket->inode && !socket->is_held && socket_has_port(socket))
			return false;
	}
	return !reading->filtered;
}

static bool some_have_interfaces(const struct reading *reading)
{
	const struct inventory *inventory = reading->listings->inventory;

	for (size_t i = reading->network->first_socket; i < inventory->sockets.count; i++) {
		if (socket_at(inventory, i)->ip->interface)
			return true;
	}
	return false;
}

/* A scope shows only sockets that its processes hold. */
static bool scope_is_served(const struct inventory *inventory)
{
	return inventory->is_scoped && inventory->unlisted_count == 0;
}

static int dump_connections(struct reading *reading)
{
	struct listings *listings = reading->listings;
	struct inventory *inventory = listings->inventory;
	const struct census *census = &listings->census;
	size_t first = inventory->sockets.count;
	uint64_t segments = UINT64_MAX;

	if (census_has_only_listeners(census, first - reading->network->first_socket)) {
		segments = census_read_segments(listings->folder);
		if (segments != UINT64_MAX &&
		    segments == (listings->before ? listings->before->quiet_segments : 0)) {
			reading->network->quiet_segments = segments;
			return 0;
		}
	}
	reading->filtered = inventory_is_filtered(inventory);
	/* A dump of bound ports walks the connections too, so one dump for both saves a walk. */
	reading->bound_dumped =
		reading->filtered || !listings->before || listings->before->may_have_bound;

	int error = diag_read_tcp(inventory, listings->diag->socket,
				  TCP_CONNECTIONS | (reading->bound_dumped ? TCP_BOUND : 0));

	if (!error && inventory->sockets.count == first)
		reading->network->quiet_segments = segments;
	return error;
}

static int dump_tcp(struct reading *reading)
{
	struct listings *listings = reading->listings;

	if (census_rules_out(&listings->census, &tcp_lists[0]) &&
	    census_rules_out(&listings->census, &tcp_lists[1]))
		return 0;

	int error = connection_table_add(listings->connections, listings->inventory);
	bool has_connections = error == 0;

	if (error < 0 || (has_connections && !listings->connections->lacks_listeners))
		return error;
	error = open_diag(listings);
	if (!error)
		error = diag_read_tcp(listings->inventory, listings->diag->socket, TCP_LISTENERS);
	return error || has_connections ? error : dump_connections(reading);
}

/* Read a list from its file. `diag_error` says why sock_diag has not served. */
static int read_file(struct listings *listings, const struct listing *listing, int diag_error)
{
	struct isotop_scan *scan = listings->inventory->scan;
	int error = listings->folder < 0 ?
			    listings->folder :
			    file_read(listings->folder, listing->name, listings->text);

	if (error == -ENOENT && is_optional(listing))
		return 0;
	if (listings->diag->socket && diag_error == -EAGAIN)
		isotop_scan_explain(scan, "the %s sockets changed during every dump of sock_diag",
				    listing->name);
	else if (listings->diag->socket && !is_only_in_proc(listing))
		isotop_scan_explain(
			scan, "sock_diag cannot list %s sockets (%s): needs the module %.*s_diag",
			listing->name, error_text(diag_error), (int)strcspn(listing->name, "6"),
			listing->name);
	return error ? error : proc_net_parse(listings->inventory, listing, listings->text->text);
}

static int read_list(struct reading *reading, const struct listing *listing)
{
	struct listings *listings = reading->listings;
	int error = -ENOSYS;

	if (census_rules_out(&listings->census, listing))
		return 0;
	if (listing->protocol == PROTOCOL_TCP)
		error = reading->tcp_error;
	else if (!is_only_in_proc(listing) && !(error = open_diag(listings)))
		error = diag_read(listings->inventory, listings->diag->socket, listing);
	return !error || ends_scan(error) ? error : read_file(listings, listing, error);
}

static int read_lists(struct reading *reading, const struct listing *lists, size_t count)
{
	struct listings *listings = reading->listings;

	for (const struct listing *next = lists; next < lists + count; next++) {
		int error = read_list(reading, next);

		if (ends_scan(error))
			return error;
		if (!error) {
			listings->any_read |= !is_optional(next);
			continue;
		}
		reading->network->incomplete = true;
		listings->error = error;
		isotop_scan_explain(listings->inventory->scan, "cannot read /proc/PID/net/%s: %s",
				    next->name, error_text(error));
	}
	return 0;
}

/* /proc/PID/net has no bound ports, so where sock_diag fails they are left out. */
static int read_bound(struct reading *reading, bool all_held)
{
	struct listings *listings = reading->listings;

	if (reading->tcp_error || !listings->census.used || scope_is_served(listings->inventory))
		return 0;
	reading->network->may_have_bound =
		!all_held || !census_adds_up(&listings->census, listings->folder);
	if (!reading->network->may_have_bound || reading->bound_dumped)
		return 0;

	int error = open_diag(listings);

	if (!error)
		error = diag_read_tcp(listings->inventory, listings->diag->socket, TCP_BOUND);
	return ends_scan(error) ? error : 0;
}

int listings_read(struct listings *listings)
{
	struct inventory *inventory = listings->inventory;
	struct reading reading = {
		listings,
		vector_at(&inventory->networks, inventory->networks.count - 1),
	};

	reading.tcp_error = listings->diag->error ? -ENOSYS : dump_tcp(&reading);

	int error = read_lists(&reading, tcp_lists, COUNT_OF(tcp_lists));

	if (!error)
		error = read_lists(&reading, udp_lists, COUNT_OF(udp_lists));

	bool all_held = all_are_held(&reading);

	if (!error)
		error = read_bound(&reading, all_held);
	if (!error && !inventory_is_filtered(inventory) &&
	    !(all_held && census_has_only_ports(&listings->census)))
		error = read_lists(&reading, portless_lists, COUNT_OF(portless_lists));
	if (!error && some_have_interfaces(&reading) && open_diag(listings) == 0)
		diag_name_interfaces(inventory, reading.network->first_socket,
				     listings->diag->socket);
	return inventory->arena.failed ? -ENOMEM : error;
}
