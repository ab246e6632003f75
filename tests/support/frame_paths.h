/* Running the same tests once on each frame path. */
#pragma once

#include "support/support.h"

/* "frame_path=..." for the path whose turn it is. */
const char *frame_path_setting(void);

/* A collector on that path, with no background source unless it is demanded. */
#define FRAME_COLLECTOR(...) COLLECTOR(frame_path_setting(), "without=all", __VA_ARGS__)

/* The exit status by which meson knows a program that was skipped. */
#define SKIPPED_STATUS 77

/* False, after saying why, if this user, machine or build cannot use BPF. */
bool bpf_is_possible(void);

int run_on_each_frame_path(const struct CMUnitTest *tests, size_t count);

/* For the sources, to which the other two paths are the same. */
int run_with_and_without_bpf(const struct CMUnitTest *tests, size_t count);
