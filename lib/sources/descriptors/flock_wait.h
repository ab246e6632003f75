/* Finding a process that waits in flock(2) from its system call, where /proc/locks omits it. */
#pragma once

#include <isotop/file_locks.h>

#include "scan/scan.h"

struct file_key {
	uint64_t inode;
	uint64_t device;
};

/* The file behind a descriptor of a process. */
bool file_key_read(struct isotop_scan *scan, size_t process, int32_t fd, struct file_key *file);

/* False unless its main thread waits so. Gives what the table's line would, but for the file. */
bool flock_wait_read(struct isotop_scan *scan, size_t process, struct isotop_lock *waiter,
		     struct file_key *file);
