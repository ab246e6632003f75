/*
 * Unlinking a file of an overlay's lower layer only hides the file, so its link count stays at 1.
 * The mark after its path is then all that shows the deletion. The same mark stands after a name
 * that has gone while another hard link remains, and a real name can end in the same text.
 *
 * These two questions tell the cases apart. Neither asks a file system's server or daemon.
 */
#pragma once

#include "os/procfs.h"

/* Whether a mount is an overlay in the table of that process's folder, or in ours; or an error. */
int overlay_has_mount(const struct procfs *procfs, int folder, uint64_t mount_id);

/* Whether a path leads to that file, from the root of that process or from ours; or an error. */
int overlay_has_name(int folder, const char *path, const struct statx *file);
