#include "sources/sockets/presumed.h"

/* NULL unless the kernel has just listed the socket, and one process holds it. */
static const struct holder *find_sole_holder(const struct inventory *inventory, uint32_t inode,
					     int64_t began_ns)
{
	const struct socket *socket = socket_at(inventory, inventory_find(inventory, inode));
	const struct holder *holder = socket ? holder_at(inventory, socket->holders) : NULL;

	return holder && holder->next == NO_INDEX &&
			       network_of(inventory, socket)->time_ns >= began_ns ?
		       holder :
		       NULL;
}

static bool holds_for(const struct inventory *inventory, size_t process, int64_t began_ns)
{
	const struct owner *owner = owner_at(inventory, process);
	CLEANUP(close_fd) int links = descriptors_open_folder(inventory->scan, process, "fd");
	CLEANUP(buffer_free) struct buffer text = { 0 };
	bool holds = links >= 0;

	for (size_t i = 0; holds && i < owner->descriptor_count; i++) {
		const struct descriptor *row = &owner->descriptors[i];

		if (row->kind != DESCRIPTOR_SOCKET)
			continue;

		const struct holder *holder = find_sole_holder(inventory, row->inode, began_ns);

		if (holder && holder->fd == row->fd)
			continue;
		/*
		 * A holder has the lowest of duplicate descriptors, either of which can be closed.
		 */
		holds = descriptor_is_socket(links, row->fd, row->inode, &text) &&
			(!holder || descriptor_is_socket(links, holder->fd, row->inode, &text));
	}
	return holds;
}

bool presumed_sockets_hold(const struct inventory *inventory, int64_t began_ns)
{
	struct isotop_scan *scan = inventory->scan;
	bool holds = true;

	for (size_t i = 0; holds && i < inventory->owners.count; i++) {
		if (!descriptors_of(scan, i).presumes_sockets)
			continue;
		holds = isotop_scan_enter(scan, i) && holds_for(inventory, i, began_ns);
		isotop_scan_leave(scan);
	}
	return holds;
}

bool presumed_sockets_exist(const struct isotop_scan *scan)
{
	for (size_t i = 0; i < isotop_scan_process_count(scan); i++) {
		if (descriptors_of(scan, i).presumes_sockets)
			return true;
	}
	return false;
}
