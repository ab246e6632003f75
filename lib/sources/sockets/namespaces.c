#include "sources/sockets/namespaces.h"

#include <sys/stat.h>

#include "sources/sockets/diag.h"
#include "sources/sockets/proc_net.h"
#include "util/text.h"

static const struct listing listings[] = {
	{ "tcp", AF_INET, PROTOCOL_TCP },   { "tcp6", AF_INET6, PROTOCOL_TCP },
	{ "udp", AF_INET, PROTOCOL_UDP },   { "udp6", AF_INET6, PROTOCOL_UDP },
	{ "unix", AF_UNIX, PROTOCOL_UNIX },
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
	int error; /* Of the last list that could not be read. */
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

static int open_diag(struct namespace_reader *reader, size_t process, uint64_t netns,
		     struct mnl_socket **out)
{
	struct stat status;

	if (!scan_procfs(reader->scan)->real)
		return -ENOSYS;
	if (!netns)
		return -EPERM;
	if (netns == reader->own_netns)
		return netlink_open(NETLINK_SOCK_DIAG, out);

	/* Opening another user's folder `ns` would take CAP_DAC_READ_SEARCH too. */
	CLEANUP(close_fd) int folder = descriptors_open_folder(reader->scan, process, ".");
	CLEANUP(close_fd) int fd = folder < 0 ? folder : file_open(folder, "ns/net");

	if (error_is_exit(fd) || (fd >= 0 && (fstat(fd, &status) < 0 || status.st_ino != netns)))
		return -ESRCH;
	return fd < 0 ? fd : netlink_open_in(fd, NETLINK_SOCK_DIAG, out);
}

static int read_listing(struct namespace_reader *reader, const struct listing *listing,
			struct mnl_socket *diag, int folder)
{
	int error = diag ? diag_read(reader->inventory, listing, diag) : -ENOSYS;

	if (!error || error == -ECANCELED || error_is_exhaustion(error))
		return error;

	int read_error = folder < 0 ? folder : file_read(folder, listing->name, &reader->text);

	if (read_error == -ENOENT && listing->family == AF_INET6)
		return 0;
	if (diag)
		isotop_scan_explain(
			reader->scan,
			"sock_diag cannot list %s sockets (%s): needs the module %.*s_diag",
			listing->name, error_text(error), (int)strcspn(listing->name, "6"),
			listing->name);
	return read_error ? read_error :
			    proc_net_parse(reader->inventory, listing, reader->text.text);
}

static int read_listings(struct namespace_reader *reader, struct network *network,
			 struct mnl_socket *diag, int folder)
{
	for (const struct listing *next = listings; next < listings + COUNT_OF(listings); next++) {
		int error = read_listing(reader, next, diag, folder);

		if (error == -ECANCELED || error_is_exhaustion(error))
			return error;
		if (!error) {
			reader->lists_read += next->family != AF_INET6;
			continue;
		}
		network->incomplete = true;
		reader->error = error;
		isotop_scan_explain(reader->scan, "cannot read /proc/PID/net/%s: %s", next->name,
				    error_text(error));
	}
	return 0;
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

/* Read a namespace through one of its processes. If that one has left, it waits for the next. */
static int read_network(struct namespace_reader *reader, size_t process, uint64_t netns)
{
	CLEANUP(netlink_close) struct mnl_socket *diag = NULL;
	CLEANUP(close_fd)
	int folder =
		process == ISOTOP_NO_PROCESS ?
			file_open_directory(isotop_scan_proc_fd(reader->scan), "thread-self/net") :
			descriptors_open_folder(reader->scan, process, "net");
	int error = open_diag(reader, process, netns, &diag);
	struct vector *networks = &reader->inventory->networks;

	if (error_is_exhaustion(error) || error == -ESRCH)
		return error == -ESRCH ? 0 : error;

	struct network *network = vector_push(networks);

	if (!network || remember(&reader->by_netns, netns, networks) < 0 ||
	    remember(&reader->by_file, inode_of(folder, "unix"), networks) < 0)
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
	return read_listings(reader, network, diag, folder);
}

static int read_known_network(struct namespace_reader *reader, size_t process)
{
	struct isotop_process_sockets *part =
		isotop_scan_add(reader->scan, SOCKETS_PROCESSES, process);

	if (part->netns_state != ISOTOP_STATE_KNOWN)
		return 0;

	int error = map_find(&reader->by_netns, &part->netns) ?
			    0 :
			    read_network(reader, process, part->netns);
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

	if (part->netns_state == ISOTOP_STATE_KNOWN || part->netns_state == ISOTOP_STATE_OFF)
		return 0;

	uint64_t file =
		inode_of(isotop_scan_proc_fd(reader->scan), proc_path(pid, "net/unix").text);

	return file && !map_find(&reader->by_file, &file) ? read_network(reader, process, 0) : 0;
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
