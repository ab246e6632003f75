/*
 * The query key `holding`: which handles hold a file, or anything on a mount.
 *
 * A mount shows one folder of a file system: its root, a subvolume, or the source of a bind mount.
 * A handle is on the mount if its file lies below that folder of that file system, through
 * whichever mount and namespace it was opened. The device from stat(2) cannot tell that: a bind
 * mount shares it with the rest of its file system, and btrfs and overlays give several.
 */
#pragma once

#include <isotop/handles.h>

#include "util/arena.h"

#define HOLDING_TIMEOUT_MS 3000

struct held_file {
	uint32_t device;
	uint64_t inode;
	const char *mount_root; /* NULL unless it is a mount point. */
	uint32_t mount_device;
};

/* Look a path up on this machine. -ETIMEDOUT if its file system does not answer. */
int held_file_find(const char *path, struct arena *strings, struct held_file *file);

bool handle_holds(const struct isotop_handle *handle, const struct held_file *file);
