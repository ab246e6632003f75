/* The source `interfaces`: two dumps of rtnetlink for each network namespace. */
#include <net/if.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <linux/ethtool.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>

#include "model/snapshot.h"
#include "scan/rate_table.h"
#include "scan/scan.h"
#include "sources/machine/link_message.h"
#include "util/vector.h"

/* A dump is cut short when its list changes, as it does while containers start. */
#define MOST_TRIES 4

enum { INTERFACE_ROWS, ADDRESS_ROWS };

/* What one namespace has listed. */
struct listing {
	struct mnl_socket *socket;
	uint32_t sequence;
	struct arena strings;
	struct vector interfaces;
	struct vector addresses;
};

static void listing_free(struct listing *listing)
{
	netlink_close(&listing->socket);
	arena_free(&listing->strings);
	vector_free(&listing->interfaces);
	vector_free(&listing->addresses);
}

static int take_message(const struct nlmsghdr *message, void *data)
{
	struct listing *listing = data;
	struct isotop_interface interface;
	struct indexed_address address;

	if (link_message_parse(message, &listing->strings, &interface))
		return vector_append(&listing->interfaces, &interface);
	if (address_message_parse(message, &listing->strings, &address))
		return vector_append(&listing->addresses, &address);
	return 0;
}

static int dump(struct isotop_scan *scan, struct listing *listing, uint16_t type,
		struct vector *rows)
{
	size_t size = type == RTM_GETLINK ? sizeof(struct ifinfomsg) : sizeof(struct ifaddrmsg);
	struct {
		struct nlmsghdr header;
		struct ifinfomsg zeros;
	} request = { { (uint32_t)NLMSG_LENGTH(size), type, NLM_F_REQUEST | NLM_F_DUMP } };
	int error = -EAGAIN;

	for (int tries = 0; error == -EAGAIN && tries < MOST_TRIES; tries++) {
		rows->count = 0;
		request.header.nlmsg_seq = ++listing->sequence;
		error = netlink_dump(listing->socket, &request.header, take_message, listing);
	}
	if (error == -EAGAIN)
		isotop_scan_explain(scan, "the %s changed during every dump, so some are left out",
				    type == RTM_GETLINK ? "interfaces" : "addresses");
	if (listing->strings.failed)
		return -ENOMEM;
	return error == -EAGAIN ? 0 : error;
}

/* The socket is of the interface's namespace, as sysfs may not be. Asking wakes a device. */
static void read_speed(const struct listing *listing, struct isotop_interface *row)
{
	struct ethtool_cmd settings = { .cmd = ETHTOOL_GSET };
	struct ifreq request = { .ifr_data = (void *)&settings };

	row->speed_state = row->duplex_state = ISOTOP_STATE_NONE;
	if (!row->up || row->loopback)
		return;
	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", row->name);
	if (ioctl(mnl_socket_get_fd(listing->socket), SIOCETHTOOL, &request) < 0) {
		row->speed_state = row->duplex_state = error_state(last_error());
		return;
	}

	uint32_t megabits = ethtool_cmd_speed(&settings);

	row->speed_bytes_per_second = megabits * UINT64_C(125000);
	row->speed_state = megabits && megabits != (uint32_t)SPEED_UNKNOWN ?
				   ISOTOP_STATE_KNOWN :
				   ISOTOP_STATE_UNSUPPORTED;
	row->duplex = settings.duplex == DUPLEX_FULL ? "full" : "half";
	row->duplex_state =
		settings.duplex <= DUPLEX_FULL ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_UNSUPPORTED;
}

/* An interface that is moved in brings its counters, and can take a departed one's index. */
static int add_rates(struct rate_round *rates, struct isotop_interface *row)
{
	const uint64_t key[] = { row->netns, row->index,
				 hash_bytes(row->hardware_address, strlen(row->hardware_address)) };
	uint8_t *state = &row->traffic_rate_state;
	const struct rated_counter counters[] = {
		{ &row->recv_bytes, &row->recv_rate, state, 1, row->traffic_state },
		{ &row->send_bytes, &row->send_rate, state, 1, row->traffic_state },
		{ &row->recv_packets, &row->recv_packet_rate, state, 1, row->traffic_state },
		{ &row->send_packets, &row->send_packet_rate, state, 1, row->traffic_state },
		{ &row->recv_errors, &row->recv_error_rate, state, 1, row->traffic_state },
		{ &row->send_errors, &row->send_error_rate, state, 1, row->traffic_state },
		{ &row->recv_drops, &row->recv_drop_rate, state, 1, row->traffic_state },
		{ &row->send_drops, &row->send_drop_rate, state, 1, row->traffic_state },
	};

	return rate_round_update(rates, key, sizeof(key), row->reading.time_ns, counters,
				 COUNT_OF(counters));
}

static int compare_indexes(const void *left, const void *right)
{
	return COMPARE(((const struct isotop_interface *)left)->index,
		       ((const struct isotop_interface *)right)->index);
}

static int add_interface(struct rate_round *rates, const struct listing *listing,
			 struct isotop_interface *row, uint64_t netns)
{
	row->netns = netns;
	row->netns_state = netns ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_UNSUPPORTED;
	row->name = scan_copy_string(rates->scan, row->name);
	row->kind = scan_copy_string(rates->scan, row->kind);
	row->hardware_address = scan_copy_string(rates->scan, row->hardware_address);
	read_speed(listing, row);

	int error = add_rates(rates, row);

	if (error)
		return error;
	return scan_add_copy(rates->scan, INTERFACE_ROWS, ISOTOP_NO_PROCESS, row) ? 0 : -ENOMEM;
}

static int add_address(struct isotop_scan *scan, const struct listing *listing,
		       struct indexed_address *address)
{
	const struct isotop_interface key = { .index = address->index };
	const struct isotop_interface *interface =
		vector_search(&listing->interfaces, &key, compare_indexes);
	struct isotop_address *row = &address->row;

	/* The interface was made between the two dumps. */
	if (!interface)
		return 0;
	row->interface = interface->name;
	row->netns = interface->netns;
	row->netns_state = interface->netns_state;
	row->address = scan_copy_string(scan, row->address);
	row->broadcast = scan_copy_string(scan, row->broadcast);
	row->peer = scan_copy_string(scan, row->peer);
	return scan_add_copy(scan, ADDRESS_ROWS, ISOTOP_NO_PROCESS, row) ? 0 : -ENOMEM;
}

/* With a negative `namespace_fd`, the namespace is that of the calling thread. */
static int read_namespace(struct rate_round *rates, int namespace_fd, uint64_t netns)
{
	CLEANUP(listing_free)
	struct listing listing = { .interfaces = VECTOR(struct isotop_interface),
				   .addresses = VECTOR(struct indexed_address) };
	int error = namespace_fd < 0 ?
			    netlink_open(NETLINK_ROUTE, &listing.socket) :
			    netlink_open_in(namespace_fd, NETLINK_ROUTE, &listing.socket);

	if (!error)
		error = dump(rates->scan, &listing, RTM_GETLINK, &listing.interfaces);
	if (!error)
		error = dump(rates->scan, &listing, RTM_GETADDR, &listing.addresses);
	vector_sort(&listing.interfaces, compare_indexes);
	for (size_t i = 0; !error && i < listing.interfaces.count; i++)
		error = add_interface(rates, &listing, vector_at(&listing.interfaces, i), netns);
	for (size_t i = 0; !error && i < listing.addresses.count; i++)
		error = add_address(rates->scan, &listing, vector_at(&listing.addresses, i));
	return error;
}

/* Read the namespace of a process, unless it is among those in `seen`. */
static int read_namespace_of(struct rate_round *rates, size_t process, struct map *seen)
{
	struct isotop_scan *scan = rates->scan;
	int32_t pid = isotop_scan_process(scan, process)->pid;
	struct stat status;

	if (!isotop_scan_enter(scan, process))
		return 0;

	CLEANUP(close_fd)
	int fd = file_open(isotop_scan_proc_fd(scan), proc_path(pid, "ns/net").text);

	isotop_scan_leave(scan);
	if (fd < 0)
		return error_is_exit(fd) ? 0 : fd;
	if (fstat(fd, &status) < 0)
		return last_error();

	uint64_t netns = status.st_ino;

	if (map_find(seen, &netns))
		return 0;
	return map_insert(seen, &netns) ? read_namespace(rates, fd, netns) : -ENOMEM;
}

static int read_other_namespaces(struct rate_round *rates, uint64_t own)
{
	CLEANUP(map_free) struct map seen = MAP(uint64_t, bool);
	struct isotop_scan *scan = rates->scan;

	if (!map_insert(&seen, &own))
		return -ENOMEM;
	for (size_t i = 0; i < isotop_scan_process_count(scan) && !isotop_scan_cancelled(scan);
	     i++) {
		int error = read_namespace_of(rates, i, &seen);

		if (error_is_exhaustion(error))
			return error;
		if (error)
			isotop_scan_explain(scan, "cannot enter some network namespaces: %s",
					    error_is_refusal(error) ?
						    "needs CAP_SYS_ADMIN and CAP_SYS_PTRACE" :
						    error_text(error));
	}
	return 0;
}

/* The proc root of another pid namespace may not show us. */
static uint64_t own_netns(const struct procfs *procfs)
{
	struct stat status;
	bool found = fstatat(procfs->fd, "thread-self/ns/net", &status, 0) == 0 ||
		     stat("/proc/thread-self/ns/net", &status) == 0;

	return found ? status.st_ino : 0;
}

static int scan_interfaces(struct isotop_scan *scan, void *state)
{
	CLEANUP(rate_round_end) struct rate_round rates = rate_round_begin(scan, state);

	if (!scan_procfs(scan)->real) {
		isotop_scan_explain(scan,
				    "the proc root is a copy, and rtnetlink is this machine's");
		return -EOPNOTSUPP;
	}

	uint64_t own = own_netns(scan_procfs(scan));
	int error = read_namespace(&rates, -1, own);

	if (error)
		isotop_scan_explain(scan, "cannot ask rtnetlink: %s", error_text(error));
	else if (isotop_scan_option_number(scan, "interfaces.all_namespaces"))
		error = read_other_namespaces(&rates, own);
	return error;
}

size_t isotop_snapshot_interface_count(const struct isotop_snapshot *snapshot)
{
	return snapshot_count(snapshot, ISOTOP_SOURCE_INTERFACES, INTERFACE_ROWS);
}

const struct isotop_interface *isotop_snapshot_interface(const struct isotop_snapshot *snapshot,
							 size_t index)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_INTERFACES, INTERFACE_ROWS, index);
}

size_t isotop_snapshot_address_count(const struct isotop_snapshot *snapshot)
{
	return snapshot_count(snapshot, ISOTOP_SOURCE_INTERFACES, ADDRESS_ROWS);
}

const struct isotop_address *isotop_snapshot_address(const struct isotop_snapshot *snapshot,
						     size_t index)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_INTERFACES, ADDRESS_ROWS, index);
}

#define OWN(...) ISOTOP_COLUMN(isotop_interface, __VA_ARGS__)
#define COLUMN(...) ISOTOP_COLUMN_IN(isotop_interface, __VA_ARGS__)
#define COUNTER(name, unit, description) COLUMN(traffic, name, unit, ISOTOP_COUNTER, description)
#define RATE(name, unit, counter) \
	COLUMN(traffic_rate, name, unit, ISOTOP_AMOUNT, "The rate of " #counter)

static const struct isotop_column interface_columns[] = {
	OWN(name, "", 0, "Its name"),
	COLUMN(netns, netns, "", 0, "Its network namespace"),
	OWN(index, "", 0, "The kernel's number for it in that namespace"),
	COLUMN(kind, kind, "", ISOTOP_INFO, "For a virtual one: veth, bridge, tun and so on"),
	OWN(state, "", ISOTOP_INFO,
	    "up, down, lowerlayerdown, dormant; unknown if it does not tell"),
	OWN(up, "", 0, "Whether it is switched on and can pass packets"),
	OWN(loopback, "", 0, "Whether it is the loopback"),
	COLUMN(mtu, mtu_bytes, "bytes", 0, "The largest packet that it sends"),
	COLUMN(speed, speed_bytes_per_second, "bytes/s", 0, "The speed of its link"),
	COLUMN(duplex, duplex, "", ISOTOP_INFO, "full or half"),
	COLUMN(hardware_address, hardware_address, "", ISOTOP_INFO, "Its MAC address, or the like"),
	COUNTER(recv_bytes, "bytes", "Received"),
	COUNTER(send_bytes, "bytes", "Sent"),
	RATE(recv_rate, "bytes/s", recv_bytes),
	RATE(send_rate, "bytes/s", send_bytes),
	COUNTER(recv_packets, "", "Packets received"),
	COUNTER(send_packets, "", "Packets sent"),
	RATE(recv_packet_rate, "1/s", recv_packets),
	RATE(send_packet_rate, "1/s", send_packets),
	COUNTER(recv_errors, "", "Bad packets received"),
	COUNTER(send_errors, "", "Packets that could not be sent"),
	RATE(recv_error_rate, "1/s", recv_errors),
	RATE(send_error_rate, "1/s", send_errors),
	COUNTER(recv_drops, "", "Incoming packets that were dropped or missed"),
	COUNTER(send_drops, "", "Outgoing packets that were dropped"),
	RATE(recv_drop_rate, "1/s", recv_drops),
	RATE(send_drop_rate, "1/s", send_drops),
	{ 0 },
};

static const struct isotop_column address_columns[] = {
	ISOTOP_COLUMN(isotop_address, interface, "", 0, "The name of its interface"),
	ISOTOP_COLUMN_IN(isotop_address, netns, netns, "", 0, "Its network namespace"),
	ISOTOP_COLUMN(isotop_address, address, "", 0, "The address"),
	ISOTOP_COLUMN(isotop_address, prefix_length, "", 0, "The bits that name its network"),
	ISOTOP_COLUMN(isotop_address, family, "", ISOTOP_INFO, "ipv4 or ipv6"),
	ISOTOP_COLUMN(isotop_address, scope, "", ISOTOP_INFO, "global, site, link or host"),
	ISOTOP_COLUMN_IN(isotop_address, broadcast, broadcast, "", 0, "Its broadcast address"),
	ISOTOP_COLUMN_IN(isotop_address, peer, peer, "", 0, "The far end of a point-to-point link"),
	{ 0 },
};

static const struct isotop_table tables[] = {
	[INTERFACE_ROWS] = { .name = "interfaces",
			     .description = "One row for each network interface",
			     .flags = ISOTOP_TABLE_METRICS,
			     .keys = "name netns",
			     .default_columns = "name netns state recv_rate send_rate recv_bytes "
						"send_bytes recv_drops send_drops *",
			     .columns = interface_columns,
			     .row_size = sizeof(struct isotop_interface) },
	[ADDRESS_ROWS] = { .name = "addresses",
			   .description = "One row for each IP address of an interface",
			   .flags = ISOTOP_TABLE_METRICS,
			   .keys = "interface netns address",
			   .default_columns =
				   "interface netns address prefix_length family scope *",
			   .columns = address_columns,
			   .row_size = sizeof(struct isotop_address) },
	{ 0 },
};

static const struct isotop_option options[] = {
	{ .name = "interfaces.all_namespaces",
	  .default_value = "0",
	  .description = "1 adds the network namespaces of the sampled processes",
	  .maximum = 1 },
	{ 0 },
};

const struct isotop_source interfaces_source = {
	.name = "interfaces",
	.description = "Network interfaces: their traffic, state and addresses",
	.bit = ISOTOP_SOURCE_INTERFACES,
	.tables = tables,
	.options = options,
	.setup = rate_table_setup,
	.scan = scan_interfaces,
	.teardown = rate_table_teardown,
};
