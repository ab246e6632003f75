/* A real file that hangs whoever touches it, for as long as its FUSE daemon is frozen. */
#pragma once

#include "support/child.h"

#define FUSE_FILE_BYTES 123

/*
 * Mount a file that reads as empty over an existing one, and return its daemon. Nothing about it is
 * cached, so child_freeze() hangs every open and stat. Takes root.
 */
struct child *fuse_cover(const char *path);

/* Uncover the file, and let the daemon answer those who still wait. */
void fuse_release(struct child *daemon);
