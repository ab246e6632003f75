/* Tells a forked child from the process that made a handle, with no system call and no handler. */
#pragma once

#include "util/base.h"

struct fork_guard {
	char *page;
	pid_t pid; /* Set only where the page cannot be wiped, as in some sandboxes. */
};

int fork_guard_init(struct fork_guard *guard);
bool fork_guard_tripped(const struct fork_guard *guard);
void fork_guard_free(struct fork_guard *guard);
