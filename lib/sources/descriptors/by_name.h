/*
 * Looking at an open file by its path. That costs a third of statx and readlink in /proc/PID/fd,
 * and if the path still leads to the file, the path holds too. A lookup can hang where a link in
 * /proc cannot, so folders are found in the kernel's cache alone, and only those of local file
 * systems are searched.
 */
#pragma once

#include "os/procfs.h"
#include "util/map.h"

/* For one scan. Begin with BY_NAME() and end with by_name_free(). */
struct by_name {
	const struct procfs *procfs;
	size_t requests;
	struct map local_devices;
	const char *folder_path; /* The path of a file in the folder that was last asked for. */
	size_t folder_length;
	int folder; /* Negative if that folder cannot be used. */
};

#define BY_NAME(procfs_)   \
	((struct by_name){ \
		.procfs = (procfs_), .local_devices = MAP(uint32_t, bool), .folder = -1 })

/*
 * What `path` leads to, on the device where the file is expected. False if that cannot be told this
 * way. `next_path` is the one that will be asked for next, or NULL. Paths must last until
 * by_name_rest().
 */
bool by_name_stat(struct by_name *finder, const char *path, const char *next_path, uint32_t device,
		  struct statx *status);

/* Close the folder, which keeps its mount busy. */
void by_name_rest(struct by_name *finder);

void by_name_free(struct by_name *finder);
