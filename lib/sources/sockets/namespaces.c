#include "sources/sockets/namespaces.h"

#include <sys/stat.h>

#include "sources/sockets/census.h"
#include "sources/sockets/diag.h"
#include "sources/sockets/proc_net.h"
#include "util/text.h"

static const struct listing listings[] = {
	{ "tcp", AF_INET, PROTOCOL_TCP },   { "tcp6", AF_INET6, PROTOCOL_TCP },
	{ "udp", AF_INET, PROTOCOL_UDP },   { "udp6", AF_INET6, PROTOCOL_UDP },
	{ "unix", AF_UNIX, PROTOCOL_UNIX }, { "raw", AF_INET, PROTOCOL_RAW },
	{ "raw6", AF_INET6, PROTOCOL_RAW }, { "packet", AF_PACKET, PROTOCOL_PACKET },
};

struct namespace_reader {
	struct inventory *inventory;
	struct isotop_scan *scan;
	struct buffer text;
	struct map by_netns; /* The index of a network. */
	struct map by_file;  /* The same by the inode of net/unix, which anyone may know. */
	uint64_t own_netns;
	size_t not_entered;
	size_t lists_read;
	bool has_counts; /* Some sockstat has counted a socket, so the file is no stub of zeros. */
	int error;	 /* Of the last list that could not be read. */
};

static int read_netns(struct namespace_reader *reader, int at, const char *path, uint64_t *netns)
{
	int error = file_read_link(at, path, &reader->text);
	const char *cursor = buffer_text(&reader->text);

	if (error)
		return error;
	return text_skip(&cursor, "net:[") && text_unsigned(&cursor, netns) ? 0 : -EBADMSG;
}

static int add_part(struct namespace_reader *reader, size_t process)
{
	struct descriptors walked = descriptors_of(reader->scan, process);
	struct isotop_process_sockets *part =
		isotop_scan_add(reader->scan, SOCKETS_PROCESSES, process);

	if (!part)
		return -ENOMEM;
	part->reading = walked.reading;
	part->socket_count_state = ISOTOP_STATE_KNOWN;
	if (walked.reading.state == ISOTOP_STATE_PENDING) {
		part->reading.time_ns = isotop_now_ns();
		return 0;
	}
	part->netns = walked.netns;
	part->netns_state = error_is_exit(walked.netns_error) ? ISOTOP_STATE_NONE :
								error_state(walked.netns_error);
	return 0;
}

static struct census take_census(struct namespace_reader *reader, int folder)
{
	struct census census = census_read(scan_procfs(reader->scan)->real ? folder : -1);

	reader->has_counts |= census.used != 0 && census.used != UINT64_MAX;
	return reader->has_counts ? census : census_parse("", "");
}

/* For an empty namespace, only checks that the process is still in it, and opens nothing. */
static int open_diag(struct namespace_reader *reader, size_t process, uint64_t netns, bool is_empty,
		     struct mnl_socket **out)
{
	struct stat status;

	if (!scan_procfs(reader->scan)->real)
		return -ENOSYS;
	if (!netns)
		return is_empty ? 0 : -EPERM;
	if (netns == reader->own_netns)
		return netlink_open(NETLINK_SOCK_DIAG, out);

	/* Opening another user's folder `ns` would take CAP_DAC_READ_SEARCH too. */
	CLEANUP(close_fd) int folder = descriptors_open_folder(reader->scan, process, ".");
	CLEANUP(close_fd) int fd = folder < 0 ? folder : file_open(folder, "ns/net");

	if (error_is_exit(fd) || (fd >= 0 && (fstat(fd, &status) < 0 || status.st_ino != netns)))
		return -ESRCH;
	if (is_empty)
		return 0;
	return fd < 0 ? fd : netlink_open_in(fd, NETLINK_SOCK_DIAG, out);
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

static int read_listing(struct namespace_reader *reader, const struct listing *listing,
			struct mnl_socket *diag, int folder)
{
	bool asks_diag = diag && !is_only_in_proc(listing);
	int error = asks_diag ? diag_read(reader->inventory, listing, diag) : -ENOSYS;

	if (!error || error == -ECANCELED || error_is_exhaustion(error))
		return error;

	int read_error = folder < 0 ? folder : file_read(folder, listing->name, &reader->text);

	if (read_error == -ENOENT && is_optional(listing))
		return 0;
	if (error == -EAGAIN)
		isotop_scan_explain(reader->scan,
				    "the %s sockets changed during every dump of sock_diag",
				    listing->name);
	else if (asks_diag)
		isotop_scan_explain(
			reader->scan,
			"sock_diag cannot list %s sockets (%s): needs the module %.*s_diag",
			listing->name, error_text(error), (int)strcspn(listing->name, "6"),
			listing->name);
	return read_error ? read_error :
			    proc_net_parse(reader->inventory, listing, reader->text.text);
}

static int read_listings(struct namespace_reader *reader, struct network *network,
			 const struct census *census, struct mnl_socket *diag, int folder)
{
	size_t first = reader->inventory->sockets.count;

	for (const struct listing *next = listings; next < listings + COUNT_OF(listings); next++) {
		int error = census_rules_out(census, next) ?
				    0 :
				    read_listing(reader, next, diag, folder);

		if (error == -ECANCELED || error_is_exhaustion(error))
			return error;
		if (!error) {
			reader->lists_read += !is_optional(next);
			continue;
		}
		network->incomplete = true;
		reader->error = error;
		isotop_scan_explain(reader->scan, "cannot read /proc/PID/net/%s: %s", next->name,
				    error_text(error));
	}
	if (diag)
		diag_name_interfaces(reader->inventory, first, diag);
	return reader->inventory->arena.failed ? -ENOMEM : 0;
}

static int remember(struct map *indexes, uint64_t key, const struct vector *networks)
{
	uint32_t *index = key ? map_insert(indexes, &key) : NULL;

	if (index)
		*index = (uint32_t)networks->count - 1;
	return key && !index ? -ENOMEM : 0;
}

static uint64_t inode_of(int at, const char *path)
{
	struct stat status;

	return fstatat(at, path, &status, 0) == 0 ? status.st_ino : 0;
}

/*
 * Read a namespace through one of its processes, which the caller has announced. If that process
 * has left, the namespace waits for the next.
 */
static int read_network(struct namespace_reader *reader, size_t process, uint64_t netns)
{
	CLEANUP(netlink_close) struct mnl_socket *diag = NULL;
	CLEANUP(close_fd)
	int folder =
		process == ISOTOP_NO_PROCESS ?
			file_open_directory(isotop_scan_proc_fd(reader->scan), "thread-self/net") :
			descriptors_open_folder(reader->scan, process, "net");
	struct census census = take_census(reader, folder);
	int error = open_diag(reader, process, netns, census_is_empty(&census), &diag);
	uint64_t file = inode_of(folder, "unix");
	struct vector *networks = &reader->inventory->networks;

	/* The lists belong to the namespace, and their time is not the process's fault. */
	isotop_scan_leave(reader->scan);
	/* Real counts now include `diag` itself, which proves them for the other namespaces. */
	if (diag && !reader->has_counts)
		census = take_census(reader, folder);
	if (error_is_exhaustion(error) || error == -ESRCH)
		return error == -ESRCH ? 0 : error;

	struct network *network = vector_push(networks);

	if (!network || remember(&reader->by_netns, netns, networks) < 0 ||
	    remember(&reader->by_file, file, networks) < 0)
		return -ENOMEM;
	*network = (struct network){ netns, isotop_now_ns(), ISOTOP_STATE_UNSUPPORTED };
	if (error_is_refusal(error) && (!netns || netns != reader->own_netns)) {
		network->diag_state = ISOTOP_STATE_UNREADABLE;
		reader->not_entered++;
	} else if (error) {
		isotop_scan_explain(
			reader->scan,
			"cannot ask sock_diag (%s), and /proc/PID/net has no Unix peers "
			"or queues",
			scan_procfs(reader->scan)->real ? error_text(error) :
							  "the proc root is a copy");
	}
	return read_listings(reader, network, &census, diag, folder);
}

static int read_known_network(struct namespace_reader *reader, size_t process)
{
	struct isotop_process_sockets *part =
		isotop_scan_add(reader->scan, SOCKETS_PROCESSES, process);

	if (part->netns_state != ISOTOP_STATE_KNOWN)
		return 0;

	int error = 0;

	if (!map_find(&reader->by_netns, &part->netns)) {
		if (isotop_scan_enter(reader->scan, process))
			error = read_network(reader, process, part->netns);
		else
			part->socket_count_state = ISOTOP_STATE_UNREADABLE;
	}

	const uint32_t *index = map_find(&reader->by_netns, &part->netns);

	if (index &&
	    ((struct network *)vector_at(&reader->inventory->networks, *index))->incomplete)
		part->socket_count_state = ISOTOP_STATE_UNREADABLE;
	return error;
}

/* Another user's process does not say which namespace it is in, but does show its sockets. */
static int read_unknown_network(struct namespace_reader *reader, size_t process)
{
	const struct isotop_process_sockets *part =
		isotop_scan_add(reader->scan, SOCKETS_PROCESSES, process);
	int32_t pid = isotop_scan_process(reader->scan, process)->pid;

	if (part->netns_state == ISOTOP_STATE_KNOWN || part->netns_state == ISOTOP_STATE_OFF ||
	    !isotop_scan_enter(reader->scan, process))
		return 0;

	uint64_t file =
		inode_of(isotop_scan_proc_fd(reader->scan), proc_path(pid, "net/unix").text);

	if (file && !map_find(&reader->by_file, &file))
		return read_network(reader, process, 0);
	isotop_scan_leave(reader->scan);
	return 0;
}

static int for_each_process(struct namespace_reader *reader,
			    int (*visit)(struct namespace_reader *, size_t))
{
	int error = 0;

	for (size_t i = 0; !error && i < isotop_scan_process_count(reader->scan); i++)
		error = isotop_scan_cancelled(reader->scan) ? -ECANCELED : visit(reader, i);
	return error;
}

static bool any_socket_is_held(const struct isotop_scan *scan)
{
	for (size_t process = 0; process < isotop_scan_process_count(scan); process++) {
		struct descriptors held = descriptors_of(scan, process);

		for (size_t i = 0; i < held.count; i++) {
			if (held.rows[i].kind == DESCRIPTOR_SOCKET)
				return true;
		}
	}
	return false;
}

static int read_networks(struct namespace_reader *reader)
{
	const struct procfs *procfs = scan_procfs(reader->scan);
	const char *own = "/proc/thread-self/ns/net";
	int error = 0;

	/* The proc root of another pid namespace may not show us. */
	if (procfs->real &&
	    read_netns(reader, procfs->fd, own + strlen("/proc/"), &reader->own_netns))
		read_netns(reader, AT_FDCWD, own, &reader->own_netns);
	if (procfs->own_namespace && reader->own_netns)
		error = read_network(reader, ISOTOP_NO_PROCESS, reader->own_netns);
	if (!error)
		error = for_each_process(reader, read_known_network);
	if (!error)
		error = for_each_process(reader, read_unknown_network);
	if (error)
		return error;
	if (reader->not_entered)
		isotop_scan_explain(
			reader->scan,
			"cannot enter %zu network namespace%s, so Unix peers and queues "
			"are unknown there: needs CAP_SYS_ADMIN and CAP_SYS_PTRACE",
			reader->not_entered, reader->not_entered == 1 ? "" : "s");
	if (reader->inventory->networks.count == 0) {
		isotop_scan_explain(reader->scan,
				    "no process shows /proc/PID/ns/net or /proc/PID/net");
		return -ENOENT;
	}
	return reader->lists_read ? 0 : reader->error;
}

int namespaces_read(struct inventory *inventory)
{
	struct namespace_reader reader = {
		.inventory = inventory,
		.scan = inventory->scan,
		.by_netns = MAP(uint64_t, uint32_t),
		.by_file = MAP(uint64_t, uint32_t),
	};
	int error = for_each_process(&reader, add_part);

	if (!error && (!scan_is_scoped(reader.scan) || any_socket_is_held(reader.scan)))
		error = read_networks(&reader);
	buffer_free(&reader.text);
	map_free(&reader.by_netns);
	map_free(&reader.by_file);
	return error;
}
