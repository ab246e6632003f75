/* Mounts by their ids. An id is unique on the machine, so one table can hold many namespaces. */
#pragma once

#include "os/mount_line.h"
#include "util/map.h"

struct mount_table {
	struct map mounts;
	struct arena strings;
};

#define MOUNT_TABLE() ((struct mount_table){ .mounts = MAP(uint64_t, struct mount_line) })

/*
 * Add the mounts in the text of a mountinfo that the table lacks. That text is relative to the root
 * directory of its process, whose path is `root`. 0 or -ENOMEM.
 */
int mount_table_add(struct mount_table *table, const char *text, const char *root);

/* These give NULL if there is none. A line is valid until more are added. */
const struct mount_line *mount_table_find(const struct mount_table *table, uint64_t id);

/* For want of an id: the mount of that device with the longest mount point above the path. */
const struct mount_line *mount_table_guess(const struct mount_table *table, uint64_t device,
					   const char *path);

void mount_table_free(struct mount_table *table);

/* What is left of a path below a folder: "" for the folder, or "/a/b". NULL if it is elsewhere. */
const char *path_below(const char *path, const char *folder);
