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

struct survey {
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

static int read_netns(struct survey *survey, int at, const char *path, uint64_t *netns)
{
	int error = file_read_link(at, path, &survey->text);
	const char *cursor = buffer_text(&survey->text);

	if (error)
		return error;
	return text_skip(&cursor, "net:[") && text_unsigned(&cursor, netns) ? 0 : -EBADMSG;
}

static int read_process_netns(struct survey *survey, size_t process, uint64_t *netns)
{
	int32_t pid = isotop_scan_process(survey->scan, process)->pid;
	int error = read_netns(survey, isotop_scan_proc_fd(survey->scan),
			       proc_path(pid, "ns/net").text, netns);

	if (error != -ENOENT)
		return error;

	/* Its main thread may have ended. */
	CLEANUP(close_fd) int folder = descriptors_open_folder(survey->scan, process, ".");

	return folder < 0 ? folder : read_netns(survey, folder, "ns/net", netns);
}

static int add_part(struct survey *survey, size_t process)
{
	const struct isotop_process_sockets *before =
		scan_part(survey->scan, ISOTOP_SOURCE_SOCKETS, SOCKETS_PROCESSES, process);
	struct isotop_reading walked = descriptors_of(survey->scan, process).reading;
	struct isotop_process_sockets *part =
		isotop_scan_add(survey->scan, SOCKETS_PROCESSES, process);

	if (!part)
		return -ENOMEM;
	part->reading = walked;
	part->socket_count_state = ISOTOP_STATE_KNOWN;
	if (walked.state == ISOTOP_STATE_PENDING) {
		part->reading.time_ns = isotop_now_ns();
		return 0;
	}
	/* It takes a system call to change namespace, and the walk returns to whatever has run. */
	if (before && before->reading.time_ns == walked.time_ns &&
	    before->netns_state == ISOTOP_STATE_KNOWN) {
		part->netns = before->netns;
		part->netns_state = ISOTOP_STATE_KNOWN;
		return 0;
	}

	part->netns = descriptors_of(survey->scan, process).netns;

	int error = part->netns ? 0 : read_process_netns(survey, process, &part->netns);

	part->netns_state = error_is_exit(error) ? ISOTOP_STATE_NONE : error_state(error);
	return error_is_exhaustion(error) ? error : 0;
}

static int open_diag(struct survey *survey, size_t process, uint64_t netns, struct mnl_socket **out)
{
	struct stat status;

	if (!scan_procfs(survey->scan)->real)
		return -ENOSYS;
	if (!netns)
		return -EPERM;
	if (netns == survey->own_netns)
		return netlink_open(NETLINK_SOCK_DIAG, out);

	/* Opening another user's folder `ns` would take CAP_DAC_READ_SEARCH too. */
	CLEANUP(close_fd) int folder = descriptors_open_folder(survey->scan, process, ".");
	CLEANUP(close_fd) int fd = folder < 0 ? folder : file_open(folder, "ns/net");

	if (error_is_exit(fd) || (fd >= 0 && (fstat(fd, &status) < 0 || status.st_ino != netns)))
		return -ESRCH;
	return fd < 0 ? fd : netlink_open_in(fd, NETLINK_SOCK_DIAG, out);
}

static int read_listing(struct survey *survey, const struct listing *listing,
			struct mnl_socket *diag, int folder)
{
	int error = diag ? diag_read(survey->inventory, listing, diag) : -ENOSYS;

	if (!error || error == -ECANCELED || error_is_exhaustion(error))
		return error;

	int read_error = folder < 0 ? folder : file_read(folder, listing->name, &survey->text);

	if (read_error == -ENOENT && listing->family == AF_INET6)
		return 0;
	if (diag)
		isotop_scan_explain(
			survey->scan,
			"sock_diag cannot list %s sockets (%s): needs the module %.*s_diag",
			listing->name, error_text(error), (int)strcspn(listing->name, "6"),
			listing->name);
	return read_error ? read_error :
			    proc_net_parse(survey->inventory, listing, survey->text.text);
}

static int read_listings(struct survey *survey, struct network *network, struct mnl_socket *diag,
			 int folder)
{
	for (const struct listing *next = listings; next < listings + COUNT_OF(listings); next++) {
		int error = read_listing(survey, next, diag, folder);

		if (error == -ECANCELED || error_is_exhaustion(error))
			return error;
		if (!error) {
			survey->lists_read += next->family != AF_INET6;
			continue;
		}
		network->incomplete = true;
		survey->error = error;
		isotop_scan_explain(survey->scan, "cannot read /proc/PID/net/%s: %s", next->name,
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
static int read_network(struct survey *survey, size_t process, uint64_t netns)
{
	CLEANUP(netlink_close) struct mnl_socket *diag = NULL;
	CLEANUP(close_fd)
	int folder =
		process == ISOTOP_NO_PROCESS ?
			file_open_directory(isotop_scan_proc_fd(survey->scan), "thread-self/net") :
			descriptors_open_folder(survey->scan, process, "net");
	int error = open_diag(survey, process, netns, &diag);
	struct vector *networks = &survey->inventory->networks;

	if (error_is_exhaustion(error) || error == -ESRCH)
		return error == -ESRCH ? 0 : error;

	struct network *network = vector_push(networks);

	if (!network || remember(&survey->by_netns, netns, networks) < 0 ||
	    remember(&survey->by_file, inode_of(folder, "unix"), networks) < 0)
		return -ENOMEM;
	*network = (struct network){ netns, isotop_now_ns(), ISOTOP_STATE_UNSUPPORTED };
	if (error_is_refusal(error) && (!netns || netns != survey->own_netns)) {
		network->diag_state = ISOTOP_STATE_UNREADABLE;
		survey->not_entered++;
	} else if (error) {
		isotop_scan_explain(
			survey->scan,
			"cannot ask sock_diag (%s), and /proc/PID/net has no Unix peers "
			"or queues",
			scan_procfs(survey->scan)->real ? error_text(error) :
							  "the proc root is a copy");
	}
	return read_listings(survey, network, diag, folder);
}

static int read_known_network(struct survey *survey, size_t process)
{
	struct isotop_process_sockets *part =
		isotop_scan_add(survey->scan, SOCKETS_PROCESSES, process);

	if (part->netns_state != ISOTOP_STATE_KNOWN)
		return 0;

	int error = map_find(&survey->by_netns, &part->netns) ?
			    0 :
			    read_network(survey, process, part->netns);
	const uint32_t *index = map_find(&survey->by_netns, &part->netns);

	if (index &&
	    ((struct network *)vector_at(&survey->inventory->networks, *index))->incomplete)
		part->socket_count_state = ISOTOP_STATE_UNREADABLE;
	return error;
}

/* Another user's process does not say which namespace it is in, but does show its sockets. */
static int read_unknown_network(struct survey *survey, size_t process)
{
	const struct isotop_process_sockets *part =
		isotop_scan_add(survey->scan, SOCKETS_PROCESSES, process);
	int32_t pid = isotop_scan_process(survey->scan, process)->pid;

	if (part->netns_state == ISOTOP_STATE_KNOWN || part->netns_state == ISOTOP_STATE_OFF)
		return 0;

	uint64_t file =
		inode_of(isotop_scan_proc_fd(survey->scan), proc_path(pid, "net/unix").text);

	return file && !map_find(&survey->by_file, &file) ? read_network(survey, process, 0) : 0;
}

static int for_each_process(struct survey *survey, int (*visit)(struct survey *, size_t))
{
	int error = 0;

	for (size_t i = 0; !error && i < isotop_scan_process_count(survey->scan); i++)
		error = isotop_scan_cancelled(survey->scan) ? -ECANCELED : visit(survey, i);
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

static int read_networks(struct survey *survey)
{
	const struct procfs *procfs = scan_procfs(survey->scan);
	const char *own = "/proc/thread-self/ns/net";
	int error = 0;

	/* The proc root of another pid namespace may not show us. */
	if (procfs->real &&
	    read_netns(survey, procfs->fd, own + strlen("/proc/"), &survey->own_netns))
		read_netns(survey, AT_FDCWD, own, &survey->own_netns);
	if (procfs->own_namespace && survey->own_netns)
		error = read_network(survey, ISOTOP_NO_PROCESS, survey->own_netns);
	if (!error)
		error = for_each_process(survey, read_known_network);
	if (!error)
		error = for_each_process(survey, read_unknown_network);
	if (error)
		return error;
	if (survey->not_entered)
		isotop_scan_explain(
			survey->scan,
			"cannot enter %zu network namespace%s, so Unix peers and queues "
			"are unknown there: needs CAP_SYS_ADMIN and CAP_SYS_PTRACE",
			survey->not_entered, survey->not_entered == 1 ? "" : "s");
	if (survey->inventory->networks.count == 0) {
		isotop_scan_explain(survey->scan,
				    "no process shows /proc/PID/ns/net or /proc/PID/net");
		return -ENOENT;
	}
	return survey->lists_read ? 0 : survey->error;
}

int namespaces_read(struct inventory *inventory)
{
	struct survey survey = {
		.inventory = inventory,
		.scan = inventory->scan,
		.by_netns = MAP(uint64_t, uint32_t),
		.by_file = MAP(uint64_t, uint32_t),
	};
	int error = for_each_process(&survey, add_part);

	if (!error && (!scan_is_scoped(survey.scan) || any_socket_is_held(survey.scan)))
		error = read_networks(&survey);
	buffer_free(&survey.text);
	map_free(&survey.by_netns);
	map_free(&survey.by_file);
	return error;
}
