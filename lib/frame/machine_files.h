/*
 * The files about the whole machine that a sample reads from the proc and sys roots.
 *
 * A container may have another file system, such as lxcfs, mounted over some of them, and its
 * daemon can hang. The mount table shows which, and those get timed reads, keyed by their device.
 * The table is read again when the kernel signals a change.
 */
#pragma once

#include "os/procfs.h"

struct machine_files;

/* It borrows `procfs`. NULL without memory. */
struct machine_files *machine_files_new(const struct procfs *procfs);
void machine_files_free(struct machine_files *files);

/* Call this at the start of each sample. Fails only when memory or descriptors run out. */
int machine_files_follow_mounts(struct machine_files *files);

/* As file_read(), or -ETIMEDOUT. */
int machine_files_read_proc(struct machine_files *files, const char *path, struct buffer *text);
int machine_files_read_sys(struct machine_files *files, const char *path, struct buffer *text);
