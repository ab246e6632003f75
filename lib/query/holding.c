#include "query/holding.h"

#include "os/mount_table.h"
#include "os/path_status.h"

/* Kernels before 5.8 name no mount, so the path is compared with the mount points. */
static const struct mount_line *find_by_path(const struct mount_table *mounts, const char *path,
					     uint32_t device)
{
	CLEANUP(free_pointer) char *real = realpath(path, NULL);
	const struct mount_line *mount = real ? mount_table_guess(mounts, device, real) : NULL;

	return mount && strcmp(mount->point, real) == 0 ? mount : NULL;
}

static int find_mount(const char *path, const struct statx *status, struct arena *strings,
		      struct held_file *file)
{
	CLEANUP(mount_table_free) struct mount_table mounts = MOUNT_TABLE();
	CLEANUP(buffer_free) struct buffer text = { 0 };
	int error = file_read(AT_FDCWD, "/proc/thread-self/mountinfo", &text);

	if (!error)
		error = mount_table_add(&mounts, text.text, "/");
	if (error_is_exhaustion(error))
		return error;

	bool is_sure = status_is_mount_point(status) > 0;
	const struct mount_line *mount =
		is_sure ? mount_table_find(&mounts, status_mount_id(status)) :
			  find_by_path(&mounts, path, file->device);

	/* A mount of another namespace, reached through /proc, counts as its whole device. */
	if (mount || is_sure) {
		file->mount_root = mount ? arena_copy(strings, mount->root) : "/";
		file->mount_device = mount ? (uint32_t)mount->device : file->device;
	}
	return 0;
}

int held_file_find(const char *path, struct arena *strings, struct held_file *file)
{
	struct statx status;
	int error = path_status_timed(path, HOLDING_TIMEOUT_MS, &status);

	if (error)
		return error;
	*file = (struct held_file){
		.device = status_device(&status),
		.inode = status.stx_ino,
	};
	if (status_is_mount_point(&status))
		error = find_mount(path, &status, strings, file);
	return error || file->mount_root || (status.stx_mask & STATX_INO) ? error : -EACCES;
}

static bool is_on_mount(const struct isotop_handle *handle, const struct held_file *file)
{
	if (strcmp(file->mount_root, "/") == 0)
		return handle->mount_device == file->mount_device ||
		       handle->device == file->mount_device;
	if (handle->mount_device != file->mount_device)
		return false;
	if (path_below(handle->mount_root, file->mount_root))
		return true;

	/* The handle's mount shows more of the file system, so the rest of its path decides. */
	const char *folder = path_below(file->mount_root, handle->mount_root);
	const char *rest = path_below(handle->path, handle->mount_point);

	return folder && rest && path_below(rest, folder);
}

/* A number that is not known holds a poison, which equals no device. */
bool handle_holds(const struct isotop_handle *handle, const struct held_file *file)
{
	return (handle->device == file->device && handle->inode == file->inode) ||
	       (file->mount_root && is_on_mount(handle, file));
}
