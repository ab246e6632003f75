/* The cgroups of a process, and what their paths say about it. Nothing here does I/O. */
#pragma once

#include "util/buffer.h"

/* The v2 hierarchy, and those of v1 that account for something or name units. */
enum cgroup_hierarchy {
	CGROUP_UNIFIED,
	CGROUP_SYSTEMD,
	CGROUP_MEMORY,
	CGROUP_CPU,
	CGROUP_CPUACCT,
	CGROUP_BLKIO,
	CGROUP_PIDS,
	CGROUP_HIERARCHIES,
	/* Only among mounts: its paths account for nothing, so a membership leaves them out. */
	CGROUP_CPUSET = CGROUP_HIERARCHIES
};

/* A stretch of the text that was parsed, with no NUL after it. Empty where there is none. */
struct cgroup_name {
	const char *text;
	size_t length;
};

struct cgroup_membership {
	struct cgroup_name paths[CGROUP_HIERARCHIES];
};

/* One bit for each v1 hierarchy in a list such as "rw,cpu,cpuacct". */
unsigned cgroup_parse_controllers(const char *list, size_t length);

/* Parse /proc/PID/cgroup. False if a line makes no sense. */
bool cgroup_parse_membership(const char *text, struct cgroup_membership *membership);

/* Replace the buffer's text with a short form to keep: each distinct path once. */
void cgroup_pack(const struct cgroup_membership *membership, struct buffer *packed);

/* Take the next path from such a text. Returns a bit for each hierarchy that has it, or 0. */
unsigned cgroup_unpack(const char **packed, struct cgroup_name *path);

/* The one path to show for a process: the deepest, and among equals the first. */
struct cgroup_name cgroup_main_path(const struct cgroup_membership *membership);

/* The unit of the system's systemd, and that of a user's within it, as ps(1) has them. */
struct cgroup_name cgroup_unit(const struct cgroup_membership *membership);
struct cgroup_name cgroup_user_unit(const struct cgroup_membership *membership);

/* The membership of a process that has this path in the v2 hierarchy, and no other. */
struct cgroup_membership cgroup_membership_of(struct cgroup_name path);

/*
 * The innermost container: the id of Docker, containerd, CRI-O, Podman, Kata, ECS or Garden, or the
 * name of LXC or systemd-nspawn.
 */
struct cgroup_name cgroup_container(const struct cgroup_membership *membership);
