/* The folder of a recording: segments that are named by their numbers, and a lock. */
#pragma once

#include "util/base.h"

#define LOCK_NAME "lock"
#define LAST_SEGMENT_NUMBER UINT64_C(9999999999)

struct segment_name {
	char text[32];
};

/* Numbers begin at 1. */
struct segment_name segment_name(uint64_t number);

/* The lowest number above `number`, or the highest below it. -ENODATA if there is none. */
int folder_after(int folder, uint64_t number, uint64_t *out);
int folder_before(int folder, uint64_t number, uint64_t *out);

/*
 * Whether the folder is the caller's own, and has nothing but segments and the lock. A sticky
 * folder such as /dev/shm is everyone's, even while it is empty.
 */
bool folder_is_ours_alone(int folder);

/* Returns a descriptor that holds the lock until it is closed; or -EBUSY, or another errno. */
int folder_lock(int folder);

/* Whether a recorder holds the lock. Asking takes no lock, so it never stops one from starting. */
bool folder_is_locked(int folder);
