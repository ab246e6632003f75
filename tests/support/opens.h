/*
 * Watching which files are opened. The test program's openat() takes the place of the C library's.
 */
#pragma once

#include <stddef.h>

/* Called before each open, on whichever thread makes it. An errno from it fails the open. */
typedef int (*open_hook)(const char *path);

/* NULL removes it. */
void opens_hook(open_hook hook);

/*
 * Count, from now on, the opens of paths in which a name starts with this text. It must stay valid.
 */
void opens_watch(const char *part);
size_t opens_seen(void);
