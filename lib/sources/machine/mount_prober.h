/*
 * Asking mounts how full they are, without waiting for those that hang.
 *
 * Nothing can interrupt statfs(2) on a dead mount, and one dead server can hang dozens of mounts,
 * more than the background has workers. So the calls are made on threads of the prober's own. In a
 * round, one thread works through the queue, and whenever the queue stops moving another is started
 * for the rest. A call that has not returned when the round ends keeps its thread, and its mount is
 * not asked again, or waited for, until it does. The round after that gives its late answer.
 */
#pragma once

#include <sys/statfs.h>

#include "scan/scan.h"
#include "sources/machine/mount_tree.h"

/* With so many calls unanswered, remote mounts are not asked. The others get a few threads more. */
#define MOST_HUNG_MOUNTS 64

struct mount_prober;

struct mount_answer {
	/* -ETIMEDOUT if it hangs, -EBUSY if too many do, -EAGAIN if its turn did not come. */
	int error;
	int64_t time_ns;
	uint64_t device;
	struct statfs figures;
};

/* The `setup` and `teardown` of a source whose state is a prober. */
int mount_prober_setup(struct isotop_scan *scan, void **prober);
void mount_prober_teardown(void *prober);

/*
 * Queue a mount for this round; ask for the remote ones last. Mounts that show the same folder
 * share one call. The answer is valid from mount_prober_run() to the next round. NULL without
 * memory.
 */
const struct mount_answer *mount_prober_ask(struct mount_prober *prober, const struct mount *mount);

/* Make the calls, until the deadline at most, and end the round. */
void mount_prober_run(struct mount_prober *prober, const struct isotop_scan *scan,
		      int64_t deadline_ns);
