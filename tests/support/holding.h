/* For children that hold descriptors, and for tests of the sources that read them. */
#pragma once

#include "support/frame_paths.h"

/* A collector with only that source on. */
#define ONLY(source, ...) FRAME_COLLECTOR(test_format("demand=%s", source), __VA_ARGS__)

/* In the child: close every descriptor, the standard ones too. */
void close_everything(void);

/* In the child: open a file, made if need be, as that descriptor. */
void open_as(int fd, const char *path, int flags);

/* Make the sandbox's /proc look like that of the first pid namespace, until the test ends. */
void pretend_first_namespace(void);

/* Stop a child, and start one that does nothing with the same pid and a later start time. */
struct child *replace_child(struct child *child);
