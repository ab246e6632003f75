#include "sources/descriptors/overlay.h"

#include "os/mount_line.h"
#include "os/path_status.h"
#include "util/text.h"

/* The type of a mount in a mountinfo, or NULL. */
static const char *find_type(const char *table, uint64_t mount_id, struct arena *strings)
{
	for (const char *line = table; line && *line; line = text_next_line(line)) {
		const char *cursor = line;
		struct mount_line mount;

		if (text_unsigned(&cursor, &mount.id) && mount.id == mount_id)
			return mount_line_parse(line, strings, &mount) ? mount.type : NULL;
	}
	return NULL;
}

int overlay_has_mount(const struct procfs *procfs, int folder, uint64_t mount_id)
{
	CLEANUP(buffer_free) struct buffer table = { 0 };
	CLEANUP(arena_free) struct arena strings = { 0 };
	int error = file_read(folder, "mountinfo", &table);
	const char *type = error ? NULL : find_type(table.text, mount_id, &strings);

	if (!type && !error_is_exhaustion(error)) {
		error = procfs_read_mounts(procfs, &table);
		type = error ? NULL : find_type(table.text, mount_id, &strings);
	}
	if (strings.failed)
		return -ENOMEM;
	return error ? error : type && strcmp(type, "overlay") == 0;
}

/* An open file's names stay in the kernel's cache, so a path that is not there is another's. */
static int leads_to(int at, const char *path, const struct statx *file)
{
	struct statx found;
	int error = path_status_cached(at, path, &found);

	if (error)
		return error_is_exhaustion(error) ? error : 0;
	return found.stx_ino == file->stx_ino && found.stx_dev_major == file->stx_dev_major &&
	       found.stx_dev_minor == file->stx_dev_minor;
}

int overlay_has_name(int folder, const char *path, const struct statx *file)
{
	CLEANUP(close_fd) int root = openat(folder, "root", O_PATH | O_CLOEXEC);
	int found = root < 0 ? last_error() : leads_to(root, path + 1, file);

	return found ? found : leads_to(AT_FDCWD, path, file);
}
