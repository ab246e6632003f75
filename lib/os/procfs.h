/* The proc and sys roots, and the files of one process. */
#pragma once

#include "os/file.h"

struct procfs {
	int fd;
	int sys_fd; /* Negative where there is no sys root, so that every read of it fails. */
	bool real;  /* The kernel's, and not a copy in a folder. */
	bool own_namespace; /* Its pids are the ones that our system calls take and give. */
	int64_t tick_ns;
	uint64_t page_bytes;
};

/* "PID/name". Lives to the end of the full expression. */
struct proc_path {
	char text[80];
};

struct proc_path proc_path(int32_t pid, const char *name);

/* As the `check` of an option. */
const char *procfs_check_root(const char *path);
const char *procfs_check_sys_root(const char *path);

int procfs_open(struct procfs *procfs, const char *proc_root, const char *sys_root);
void procfs_close(struct procfs *procfs);

/* Read /proc/PID/name, a file that the kernel writes in one piece: stat, io, status. */
int procfs_read(const struct procfs *procfs, int32_t pid, const char *name, struct buffer *buffer);

/* The effective user of a process. */
int procfs_read_owner(const struct procfs *procfs, int32_t pid, uint32_t *uid);

/* Our pid as the proc root numbers it, or 0 if we are not in view there. */
int32_t procfs_own_pid(const struct procfs *procfs);

/* Tells a process that has gone from a file that this kernel lacks. */
bool procfs_has_process(const struct procfs *procfs, int32_t pid);

/*
 * Open the folder of a thread other than the main one; -ESRCH if there is none. Once the main
 * thread has ended, /proc/PID shows no memory, command or descriptors, and these folders do.
 */
int procfs_open_other_thread(const struct procfs *procfs, int32_t pid);

/* Our own mount table, which the proc root of another pid namespace does not show. */
int procfs_read_mounts(const struct procfs *procfs, struct buffer *text);

/* Whether the mount's `hidepid` keeps other users' processes from us. */
bool procfs_is_restricted(const struct procfs *procfs);

static inline double procfs_seconds(const struct procfs *procfs, uint64_t ticks)
{
	return (double)ticks * (double)procfs->tick_ns / (double)NS_PER_SECOND;
}
