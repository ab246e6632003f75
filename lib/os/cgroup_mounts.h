/* Where the cgroup hierarchies are mounted, and the way from a cgroup's path to its folder. */
#pragma once

#include "os/cgroup.h"
#include "os/procfs.h"
#include "util/arena.h"
#include "util/vector.h"

struct cgroup_mount {
	const char *root; /* The cgroup that it shows. Above our namespace it starts with "/..". */
	const char *point;
	uint64_t device;
	unsigned hierarchies; /* One bit for each. */
};

struct cgroup_mounts {
	struct vector list;
	struct arena strings;
	unsigned hierarchies; /* Those that are mounted anywhere. */
};

#define CGROUP_MOUNTS ((struct cgroup_mounts){ .list = VECTOR(struct cgroup_mount) })

struct cgroup_folder {
	/* Or -ENODEV if its hierarchy is not mounted, -EXDEV if no mount shows the cgroup. */
	int fd;
	size_t depth; /* How many ancestors the mount shows. */
	uint64_t inode;
};

/* Add the cgroup mounts in the text of a mountinfo. 0 or -ENOMEM. */
int cgroup_mounts_parse(struct cgroup_mounts *mounts, const char *text);

int cgroup_mounts_read(struct cgroup_mounts *mounts, const struct procfs *procfs);
void cgroup_mounts_free(struct cgroup_mounts *mounts);

/* The caller closes the folder. */
struct cgroup_folder cgroup_mounts_open(const struct cgroup_mounts *mounts,
					const struct procfs *procfs,
					enum cgroup_hierarchy hierarchy, const char *path);
