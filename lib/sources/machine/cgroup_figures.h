/* Reading one cgroup, from whichever hierarchies have it. */
#pragma once

#include <isotop/cgroups.h>

#include "os/cgroup_mounts.h"

struct cgroup_figures {
	struct isotop_cgroup shown; /* But for its path, its process count and its rates. */
	uint64_t cpu_ns;
	uint64_t throttled_ns;
	uint64_t identity; /* Changes when the cgroup is removed and made again. */
};

/*
 * -ENOENT if the cgroup has gone. -EXDEV if it is out of view and -EACCES if it is closed to us:
 * the figures are then unreadable.
 */
int cgroup_figures_read(const struct cgroup_mounts *mounts, const struct procfs *procfs,
			const char *path, struct cgroup_figures *figures);
