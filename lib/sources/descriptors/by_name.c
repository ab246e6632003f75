#include "sources/descriptors/by_name.h"

#include <limits.h>

#include "os/path_status.h"
#include "sources/descriptors/inspection.h"
#include "util/text.h"

/* A long mount table costs as much to read as so many lookups save. */
#define REQUESTS_BEFORE_MOUNTS 256

/* The device in a line of mountinfo, if its file system asks no server or daemon; or else 0. */
static uint32_t parse_local_device(const char *line)
{
	static const char *const types[] = { "ext4 ", "xfs ", "f2fs ", "tmpfs " };
	const char *type = strstr(line, " - ");
	uint64_t device;

	if (!type || !text_word(&line, NULL) || !text_word(&line, NULL) ||
	    !text_device(&line, ":", &device))
		return 0;
	type += strlen(" - ");
	for (size_t i = 0; i < COUNT_OF(types); i++) {
		if (text_skip(&type, types[i]))
			return (uint32_t)device;
	}
	return 0;
}

static void find_local_devices(struct by_name *finder)
{
	CLEANUP(buffer_free) struct buffer mounts = { 0 };

	if (!finder->procfs->real || procfs_read_mounts(finder->procfs, &mounts) < 0)
		return;
	for (const char *line = mounts.text; line; line = text_next_line(line)) {
		uint32_t device = parse_local_device(line);

		if (device && !map_insert(&finder->local_devices, &device))
			return;
	}
}

static void open_folder(struct by_name *finder, const char *path, size_t length, uint32_t device)
{
	char folder_path[PATH_MAX];
	struct statx status;

	by_name_rest(finder);
	finder->folder_path = path;
	finder->folder_length = length;
	if (length >= sizeof(folder_path) || !map_find(&finder->local_devices, &device))
		return;
	*(char *)mempcpy(folder_path, path, length) = '\0';

	int folder = path_open_cached(AT_FDCWD, folder_path, false);

	if (folder >= 0 &&
	    syscall(SYS_statx, folder, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &status) == 0 &&
	    status_device(&status) == device)
		finder->folder = folder;
	else
		close_fd(&folder);
}

bool by_name_stat(struct by_name *finder, const char *path, const char *next_path, uint32_t device,
		  struct statx *status)
{
	if (++finder->requests == REQUESTS_BEFORE_MOUNTS)
		find_local_devices(finder);
	if (!finder->local_devices.count || *path != '/')
		return false;

	const char *name = strrchr(path, '/') + 1;
	size_t length = (size_t)(name - path);

	if (length != finder->folder_length || memcmp(path, finder->folder_path, length) != 0) {
		/* Opening a folder for one file saves nothing. */
		if (!next_path || strncmp(path, next_path, length) != 0)
			return false;
		open_folder(finder, path, length, device);
	}
	return finder->folder >= 0 &&
	       syscall(SYS_statx, finder->folder, name,
		       AT_STATX_DONT_SYNC | AT_NO_AUTOMOUNT | AT_SYMLINK_NOFOLLOW,
		       INSPECTION_STATX_FIELDS, status) == 0;
}

void by_name_rest(struct by_name *finder)
{
	close_fd(&finder->folder);
	finder->folder = -1;
	finder->folder_length = 0;
}

void by_name_free(struct by_name *finder)
{
	by_name_rest(finder);
	map_free(&finder->local_devices);
}
