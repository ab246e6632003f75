/* Which file a path leads to, and on which mount, without waiting for a server that is gone. */
#pragma once

#include "os/file.h"

/*
 * file_status() for the type, links, inode and mount. Another user's FUSE mount gives only the
 * device and the mount, and the mask then says so.
 */
int path_status(int at, const char *path, struct statx *status);

/*
 * The same, but only through names that the kernel has cached. A link at the end is not followed.
 * -ENOSYS under a seccomp filter.
 */
int path_status_cached(int at, const char *path, struct statx *status);

/* An O_PATH descriptor, found as by path_status_cached(). */
int path_open_cached(int at, const char *path, bool follows_links);

/*
 * path_status() for any path. A thread of its own looks it up, and is left behind with -ETIMEDOUT
 * if that takes too long.
 */
int path_status_timed(const char *path, int timeout_ms, struct statx *status);

/* Its device number in 32 bits, which is all that the kernel uses. */
uint32_t status_device(const struct statx *status);

/* The first number of its mount's line in mountinfo. 0 before Linux 5.8. */
uint64_t status_mount_id(const struct statx *status);

/* Whether it is the top of a mount: 1 or 0, or -ENOSYS before Linux 5.8. */
int status_is_mount_point(const struct statx *status);
