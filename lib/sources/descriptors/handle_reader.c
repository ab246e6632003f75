#include "sources/descriptors/handle_reader.h"

#include <inttypes.h>
#include <stdio.h>

#include "os/path_status.h"
#include "scan/stuck.h"

void handle_reader_close(struct handle_reader *reader)
{
	close_fd(&reader->folder);
}

int handle_reader_folder(struct handle_reader *reader)
{
	const struct visit *visit = reader->inspection.visit;

	if (reader->folder < 0)
		reader->folder = descriptors_open_folder(visit->scan, visit->process, ".");
	return reader->folder;
}

struct isotop_handle handle_new(const char *kind, int32_t fd)
{
	return (struct isotop_handle){
		.kind = kind,
		.fd = fd,
		.path = "",
		.kind_state = kind ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_UNREADABLE,
		.fd_state = fd == NO_FD ? ISOTOP_STATE_NONE : ISOTOP_STATE_KNOWN,
		.path_state = ISOTOP_STATE_UNREADABLE,
		.device_state = ISOTOP_STATE_UNREADABLE,
		.inode_state = ISOTOP_STATE_UNREADABLE,
		.mount_state = ISOTOP_STATE_UNREADABLE,
		.position_state = fd == NO_FD ? ISOTOP_STATE_NONE : ISOTOP_STATE_UNREADABLE,
		.mode_state = fd == NO_FD ? ISOTOP_STATE_NONE : ISOTOP_STATE_UNREADABLE,
		.mapped_state = ISOTOP_STATE_NONE,
	};
}

void handle_identify(struct isotop_handle *handle, const struct statx *status)
{
	handle->device = status_device(status);
	handle->device_state = ISOTOP_STATE_KNOWN;
	if (status->stx_mask & STATX_INO) {
		handle->inode = status->stx_ino;
		handle->inode_state = ISOTOP_STATE_KNOWN;
	}
}

/* A process's mountinfo depends on its namespace and its root. Each pair is read once in a scan. */
static int add_own_mounts(struct handle_reader *reader)
{
	struct handle_scan *shared = reader->shared;
	CLEANUP(buffer_free) struct buffer root = { 0 };
	int folder = handle_reader_folder(reader);
	int error = folder < 0 ? folder : file_read_link(folder, "root", &root);

	if (!error)
		error = file_read_link(folder, "ns/mnt", &shared->text);
	if (error)
		return error;
	buffer_add(&shared->text, root.text);

	uint64_t view = hash_bytes(shared->text.text, shared->text.length);

	if (map_find(&shared->mount_views, &view))
		return 0;
	error = file_read(folder, "mountinfo", &shared->text);
	if (!error)
		error = mount_table_add(&shared->mounts, shared->text.text, root.text);
	return error || map_insert(&shared->mount_views, &view) ? error : -ENOMEM;
}

static const struct mount_line *look_up(const struct mount_table *mounts, uint64_t mount_id,
					const struct isotop_handle *handle)
{
	if (mount_id)
		return mount_table_find(mounts, mount_id);
	return mount_table_guess(mounts, handle->device, handle->path);
}

int handle_find_mount(struct handle_reader *reader, uint64_t mount_id, struct isotop_handle *handle)
{
	const struct mount_table *mounts = &reader->shared->mounts;

	if (!mount_id && handle->device_state != ISOTOP_STATE_KNOWN)
		return 0;

	const struct mount_line *mount = look_up(mounts, mount_id, handle);

	if (!mount && !reader->has_own_mounts) {
		int error = add_own_mounts(reader);

		if (error)
			return error_is_exhaustion(error) ? error : 0;
		reader->has_own_mounts = true;
		mount = look_up(mounts, mount_id, handle);
	}
	handle->mount_state = mount ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_NONE;
	if (mount) {
		handle->mount_point = mount->point;
		handle->mount_root = mount->root;
		handle->mount_device = (uint32_t)mount->device;
	}
	return 0;
}

bool handle_is_wanted(const struct handle_reader *reader, const struct isotop_handle *handle)
{
	uint64_t device = reader->shared->only_device;
	uint64_t inode = reader->shared->only_inode;

	return (!inode || handle->inode == inode) &&
	       (!device || handle->device == device || handle->mount_device == device);
}

int handle_add(struct handle_reader *reader, const struct isotop_handle *handle)
{
	if (!handle_is_wanted(reader, handle))
		return 0;

	struct isotop_handle *row = visit_add(reader->inspection.visit, handle->fd);

	if (!row)
		return -ENOMEM;

	const struct isotop_handle added = *row;

	*row = *handle;
	row->reading = added.reading;
	row->pid = added.pid;
	row->start_ticks = added.start_ticks;
	return 0;
}

int handle_watch(struct handle_reader *reader, const struct isotop_handle *handle,
		 struct watched_name name)
{
	if (handle->deleted || handle->path_state != ISOTOP_STATE_KNOWN)
		return 0;
	name.identity.inode = handle->inode;
	name.identity.link_hash = hash_bytes(handle->path, strlen(handle->path));
	return vector_append(&reader->inspection.visit->items, &name);
}

struct proc_path watched_link(const struct watched_name *name)
{
	static const char *const links[] = { "cwd", "root", "exe" };
	struct proc_path path;

	if (name->key >= 0)
		snprintf(path.text, sizeof(path.text), "fd/%d", name->key);
	else if (name->key == KEY_MAPPING)
		snprintf(path.text, sizeof(path.text), "map_files/%" PRIx64 "-%" PRIx64,
			 name->start, name->end);
	else
		snprintf(path.text, sizeof(path.text), "%s", links[name->key - KEY_CWD]);
	return path;
}

static bool name_holds(struct handle_reader *reader, const struct watched_name *name)
{
	struct handle_scan *shared = reader->shared;

	if (map_find(&shared->unchanged, &name->identity))
		return true;

	int folder = handle_reader_folder(reader);

	scan_show_progress(reader->inspection.visit->scan);
	if (folder < 0 || file_read_link(folder, watched_link(name).text, &shared->text) < 0 ||
	    hash_bytes(shared->text.text, shared->text.length) != name->identity.link_hash)
		return false;
	/* Without the mount, the same numbers and path could be another container's file. */
	return !name->identity.mount_id || map_insert(&shared->unchanged, &name->identity);
}

bool handle_names_hold(struct handle_reader *reader, bool of_descriptors)
{
	struct visit *visit = reader->inspection.visit;
	size_t count;
	const struct watched_name *names = visit_last_items(visit, &count);

	/* A pass that the budget may cut has to be one that can go on in the next cycle. */
	if (of_descriptors && (int64_t)count > visit->most_items)
		return false;
	for (size_t i = 0; i < count; i++) {
		if ((names[i].key >= 0) != of_descriptors)
			continue;
		if (of_descriptors)
			visit_spend(visit, names[i].key);
		if (!name_holds(reader, &names[i]))
			return false;
	}
	return true;
}
