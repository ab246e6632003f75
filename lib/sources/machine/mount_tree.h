/* The mounts of a mountinfo, with what follows from how they lie on each other. No I/O. */
#pragma once

#include "os/mount_line.h"
#include "util/vector.h"

struct mount {
	struct mount_line line;
	const struct mount *parent; /* NULL if it is not listed. */
	bool covered;		    /* Its path leads to another mount. */
	bool remote; /* It, or a mount on the way to it, is served by a daemon or a network. */

	bool unreachable; /* It is covered, and so are the mounts on it. */
	bool placed;
};

struct mount_tree {
	struct vector mounts; /* In the order of the text. */
	struct arena strings;
	size_t malformed_lines;
};

/* 0 or -ENOMEM. Free the tree in either case. */
int mount_tree_parse(const char *text, struct mount_tree *tree);
void mount_tree_free(struct mount_tree *tree);
