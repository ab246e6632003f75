/*
 * Our own namespace is read in every scan, and the others under a budget of time. A scan that runs
 * out of it postpones the rest, and the next scans go on with that round until all have had their
 * turn. A postponed namespace keeps the sockets that it had, with their date. Keeping costs memory,
 * so a scan does it only if it has used half of its budget; without them the namespace is pending.
 */
#include "sources/sockets/namespaces.h"

#include <sys/stat.h>

#include "os/clock.h"
#include "sources/sockets/listings.h"
#include "util/text.h"

/* From the two numbers that a namespace goes by to the index of its network. */
struct network_index {
	struct map by_netns;
	struct map by_file;
};

struct namespace_reader {
	struct inventory *inventory;
	const struct inventory *before; /* NULL in the first scan. */
	struct isotop_scan *scan;
	struct buffer text;
	struct network_index index;
	struct network_index index_before;
	struct netlink_opener *opener;
	struct connection_table connections;
	uint64_t own_netns;
	int64_t began_ns; /* With the other namespaces. */
	int64_t budget_ns;
	size_t others_read;
	size_t postponed;
	size_t not_entered;
	bool is_cut;	  /* Some namespace has yet to have its turn in this round. */
	bool needs_files; /* Some process does not say which namespace it is in. */
	bool any_read;
	bool has_counts; /* Some sockstat has counted a socket, so the file is no stub of zeros. */
	int error;	 /* Of the last list that could not be read. */
};

static int index_add(struct network_index *index, const struct network *network, size_t position)
{
	uint32_t unused;
	uint32_t *by_netns =
		network->netns ? map_insert(&index->by_netns, &network->netns) : &unused;
	uint32_t *by_file = network->file ? map_insert(&index->by_file, &network->file) : &unused;

	if (!by_netns || !by_file)
		return -ENOMEM;
	*by_netns = *by_file = (uint32_t)position;
	return 0;
}

/* By the number of the namespace, or if that is 0, by its file. `inventory` may be NULL. */
static const struct network *index_find(const struct network_index *index,
					const struct inventory *inventory, uint64_t netns,
					uint64_t file)
{
	const uint32_t *position =
		netns ? map_find(&index->by_netns, &netns) : map_find(&index->by_file, &file);

	return position && inventory ? vector_at(&inventory->networks, *position) : NULL;
}

static void index_free(struct network_index *index)
{
	map_free(&index->by_netns);
	map_free(&index->by_file);
}

static int read_netns(struct namespace_reader *reader, int at, const char *path, uint64_t *netns)
{
	int error = file_read_link(at, path, &reader->text);
	const char *cursor = buffer_text(&reader->text);

	if (error)
		return error;
	return text_skip(&cursor, "net:[") && text_unsigned(&cursor, netns) ? 0 : -EBADMSG;
}

static struct census take_census(struct namespace_reader *reader, int folder)
{
	struct census census = census_read(scan_procfs(reader->scan)->real ? folder : -1);

	reader->has_counts |= census.used != 0 && census.used != UINT64_MAX;
	return reader->has_counts ? census : census_parse("", "");
}

/*
 * `folder` is the `net` of a process, or an error. For another namespace that is empty, this only
 * checks that the process is still in it, and opens nothing.
 */
static int prepare_diag(struct namespace_reader *reader, int folder, uint64_t netns, bool is_empty,
			struct diag_access *diag)
{
	struct stat status;
	uint64_t present = netns;

	if (!scan_procfs(reader->scan)->real)
		return -ENOSYS;
	if (!netns)
		return is_empty ? 0 : -EPERM;
	if (netns == reader->own_netns)
		return netlink_open(NETLINK_SOCK_DIAG, &diag->socket);
	if (is_empty)
		return error_is_exit(read_netns(reader, folder, "../ns/net", &present)) ||
				       present != netns ?
			       -ESRCH :
			       0;

	int fd = folder < 0 ? folder : file_open(folder, "../ns/net");

	diag->namespace_fd = GREATEST(fd, -1);
	if (error_is_exit(fd) || (fd >= 0 && (fstat(fd, &status) < 0 || status.st_ino != netns)))
		return -ESRCH;
	return LEAST(fd, 0);
}

/* The sockets that are added next go into it. NULL without memory. */
static struct network *add_network(struct namespace_reader *reader, struct network network)
{
	struct vector *networks = &reader->inventory->networks;

	network.first_socket = (uint32_t)reader->inventory->sockets.count;
	if (index_add(&reader->index, &network, networks->count) < 0 ||
	    vector_append(networks, &network) < 0)
		return NULL;
	return vector_at(networks, networks->count - 1);
}

static uint64_t inode_of(int at, const char *path)
{
	struct stat status;

	return fstatat(at, path, &status, 0) == 0 ? status.st_ino : 0;
}

static void explain_no_diag(struct namespace_reader *reader, struct network *network, int error)
{
	if (error_is_refusal(error) && (!network->netns || network->netns != reader->own_netns)) {
		network->diag_state = ISOTOP_STATE_UNREADABLE;
		reader->not_entered++;
		return;
	}
	isotop_scan_explain(
		reader->scan,
		"cannot ask sock_diag (%s), and /proc/PID/net has no Unix peers or queues",
		scan_procfs(reader->scan)->real ? error_text(error) : "the proc root is a copy");
}

/*
 * Read a namespace through one of its processes, which the caller has announced. If that process
 * has left, the namespace waits for the next.
 */
static int read_network(struct namespace_reader *reader, size_t process, uint64_t netns,
			const struct network *before)
{
	CLEANUP(diag_access_close) struct diag_access diag = { NULL, -1, &reader->opener, process };
	CLEANUP(close_fd)
	int folder =
		process == ISOTOP_NO_PROCESS ?
			file_open_directory(isotop_scan_proc_fd(reader->scan), "thread-self/net") :
			descriptors_open_folder(reader->scan, process, "net");
	struct census census = take_census(reader, folder);
	int error = diag.error =
		prepare_diag(reader, folder, netns, census_is_empty(&census), &diag);
	uint64_t file = reader->needs_files ? inode_of(folder, "unix") : 0;

	/* The lists belong to the namespace, and their time is not the process's fault. */
	isotop_scan_leave(reader->scan);
	/* If it was stuck, a later scan is running, and the BPF walk has room for one reader. */
	if (isotop_scan_cancelled(reader->scan))
		return -ECANCELED;
	/* Real counts now include `diag` itself, which proves them for the other namespaces. */
	if (diag.socket && !reader->has_counts) {
		census = take_census(reader, folder);
		census.used -= reader->has_counts;
	}
	if (error_is_exhaustion(error) || error == -ESRCH)
		return error == -ESRCH ? 0 : error;

	struct listings listings = {
		reader->inventory,   before, census, &diag, folder, &reader->text,
		&reader->connections
	};
	int64_t now_ns = isotop_now_ns();
	struct network *network =
		add_network(reader, (struct network){ netns, file, now_ns, now_ns, UINT64_MAX,
						      .diag_state = ISOTOP_STATE_UNSUPPORTED });

	if (!network)
		return -ENOMEM;
	error = listings_read(&listings);
	if (diag.error == -ECANCELED || error_is_exhaustion(diag.error))
		return diag.error;
	if (diag.error)
		explain_no_diag(reader, network, diag.error);
	network->socket_count = (uint32_t)reader->inventory->sockets.count - network->first_socket;
	reader->any_read |= listings.any_read;
	reader->error = listings.error ? listings.error : reader->error;
	return error;
}

static bool has_kept_sockets(const struct namespace_reader *reader, const struct network *before)
{
	return before && !before->pending && reader->before->keeps_sockets;
}

static int postpone_network(struct namespace_reader *reader, size_t process, uint64_t netns,
			    const struct network *before)
{
	int32_t pid = isotop_scan_process(reader->scan, process)->pid;
	struct network kept = { netns, .pending = true };

	if (has_kept_sockets(reader, before))
		kept = *before;
	if (!kept.file && reader->needs_files)
		kept.file = inode_of(isotop_scan_proc_fd(reader->scan),
				     proc_path(pid, "net/unix").text);
	isotop_scan_leave(reader->scan);
	reader->postponed++;
	reader->not_entered += kept.diag_state == ISOTOP_STATE_UNREADABLE;

	struct network *network = add_network(reader, kept);

	if (!network)
		return -ENOMEM;

	int error = kept.pending ?
			    0 :
			    inventory_copy_sockets(reader->inventory, reader->before, before);

	network->socket_count = (uint32_t)reader->inventory->sockets.count - network->first_socket;
	return error;
}

/* Read or postpone a namespace that is not ours. The caller has announced the process. */
static int take_turn(struct namespace_reader *reader, size_t process, uint64_t netns, uint64_t file)
{
	const struct network *before =
		index_find(&reader->index_before, reader->before, netns, file);
	int64_t round_ns = reader->inventory->round_ns;

	if (has_kept_sockets(reader, before) && before->turn_ns >= round_ns)
		return postpone_network(reader, process, netns, before);
	if (reader->others_read && isotop_now_ns() - reader->began_ns >= reader->budget_ns) {
		reader->is_cut = true;
		return postpone_network(reader, process, netns, before);
	}

	size_t count = reader->inventory->networks.count;
	int error = read_network(reader, process, netns, before);

	reader->others_read += reader->inventory->networks.count - count;
	return error;
}

static int read_known_network(struct namespace_reader *reader, size_t process)
{
	struct isotop_process_sockets *part = &owner_at(reader->inventory, process)->part;

	if (part->netns_state != ISOTOP_STATE_KNOWN)
		return 0;

	int error = 0;

	if (!index_find(&reader->index, reader->inventory, part->netns, 0)) {
		if (isotop_scan_enter(reader->scan, process))
			error = take_turn(reader, process, part->netns, 0);
		else
			part->socket_count_state = ISOTOP_STATE_UNREADABLE;
	}

	const struct network *network =
		index_find(&reader->index, reader->inventory, part->netns, 0);

	if (network && network->incomplete)
		part->socket_count_state = ISOTOP_STATE_UNREADABLE;
	if (network && network->pending)
		part->socket_count_state = ISOTOP_STATE_PENDING;
	return error;
}

/* Another user's process does not say which namespace it is in, but does show its sockets. */
static bool hides_its_network(const struct owner *owner)
{
	return owner->part.netns_state != ISOTOP_STATE_KNOWN &&
	       owner->part.netns_state != ISOTOP_STATE_OFF;
}

static int read_unknown_network(struct namespace_reader *reader, size_t process)
{
	int32_t pid = isotop_scan_process(reader->scan, process)->pid;

	if (!hides_its_network(owner_at(reader->inventory, process)) ||
	    !isotop_scan_enter(reader->scan, process))
		return 0;

	uint64_t file =
		inode_of(isotop_scan_proc_fd(reader->scan), proc_path(pid, "net/unix").text);

	if (file && !index_find(&reader->index, reader->inventory, 0, file))
		return take_turn(reader, process, 0, file);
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

static int read_other_networks(struct namespace_reader *reader)
{
	struct inventory *inventory = reader->inventory;

	reader->began_ns = isotop_now_ns();
	reader->budget_ns =
		isotop_scan_option_number(reader->scan, "sockets.namespace_budget_ms") * NS_PER_MS;
	inventory->round_ns = reader->before && reader->before->round_ns ?
				      reader->before->round_ns :
				      reader->began_ns;

	int error = for_each_process(reader, read_known_network);

	if (!error)
		error = for_each_process(reader, read_unknown_network);
	if (!reader->is_cut)
		inventory->round_ns = 0;
	inventory->keeps_sockets =
		reader->postponed || (reader->others_read &&
				      isotop_now_ns() - reader->began_ns >= reader->budget_ns / 2);
	if (reader->postponed)
		isotop_scan_explain(reader->scan,
				    "%zu network namespace%s not read in this cycle: raise "
				    "sockets.namespace_budget_ms",
				    reader->postponed, reader->postponed == 1 ? " was" : "s were");
	return error;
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
	reader->connections.own_netns = reader->own_netns;
	if (procfs->own_namespace && reader->own_netns)
		error = read_network(
			reader, ISOTOP_NO_PROCESS, reader->own_netns,
			index_find(&reader->index_before, reader->before, reader->own_netns, 0));
	if (!error)
		error = read_other_networks(reader);
	if (error)
		return error;
	if (reader->not_entered)
		isotop_scan_explain(
			reader->scan,
			"cannot enter %zu network namespace%s, so bound ports, interfaces and "
			"Unix peers are unknown there: needs CAP_SYS_ADMIN and CAP_SYS_PTRACE",
			reader->not_entered, reader->not_entered == 1 ? "" : "s");
	if (reader->inventory->networks.count == 0) {
		isotop_scan_explain(reader->scan,
				    "no process shows /proc/PID/ns/net or /proc/PID/net");
		return -ENOENT;
	}
	return reader->any_read ? 0 : reader->error;
}

int namespaces_read(struct inventory *inventory, const struct inventory *before,
		    struct feature_slot *slot)
{
	const struct network_index empty = { MAP(uint64_t, uint32_t), MAP(uint64_t, uint32_t) };
	struct namespace_reader reader = {
		.inventory = inventory,
		/* Sockets that were read without tcp_info cannot stand in for those with. */
		.before = before && before->has_counters == inventory->has_counters ? before : NULL,
		.scan = inventory->scan,
		.connections = CONNECTION_TABLE(slot),
		.index = empty,
		.index_before = empty,
	};
	int error = 0;

	for (size_t i = 0; !error && reader.before && i < before->networks.count; i++)
		error = index_add(&reader.index_before, vector_at(&before->networks, i), i);
	for (size_t i = 0; i < inventory->owners.count; i++)
		reader.needs_files |= hides_its_network(owner_at(inventory, i));
	if (!error && (!inventory->is_scoped || inventory->unlisted_count))
		error = read_networks(&reader);
	inventory->threads_started =
		(before ? before->threads_started : 0) + (reader.opener != NULL);
	netlink_opener_end(&reader.opener);
	connection_table_free(&reader.connections);
	buffer_free(&reader.text);
	index_free(&reader.index);
	index_free(&reader.index_before);
	return error;
}
