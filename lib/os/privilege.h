/* What the calling thread may do. Capabilities go by names such as "CAP_SYS_PTRACE". */
#pragma once

#include "util/buffer.h"

bool capability_held(const char *name);

/* Whether the files and folders of other users' processes are open to us. */
static inline bool privilege_opens_all_processes(void)
{
	return capability_held("CAP_SYS_PTRACE") && capability_held("CAP_DAC_READ_SEARCH");
}

/* Add the words that end a reason: which of these capabilities we lack, or that we lack none. */
void capability_advise(const char *names, struct buffer *reason);

/*
 * Whether this thread is under a seccomp filter. A filter cannot be examined and may kill the
 * process, so ask before each system call that is outside systemd's set `@system-service`. Do not
 * keep the answer: a host can add a filter at any time.
 */
bool seccomp_filters_thread(void);
