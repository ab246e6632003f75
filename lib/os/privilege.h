/* The capabilities of the calling thread, by names such as "CAP_SYS_PTRACE". */
#pragma once

#include "util/buffer.h"

bool capability_held(const char *name);

/* Add the words that end a reason: which of these capabilities we lack, or that we lack none. */
void capability_advise(const char *names, struct buffer *reason);
