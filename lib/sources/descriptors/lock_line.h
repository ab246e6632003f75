/* One line of /proc/locks, or what follows "lock:" in fdinfo. The kernel writes both alike. */
#pragma once

#include <isotop/file_locks.h>

#include "util/base.h"

/*
 * Fill in all that the line says, which leaves the reading, owner, descriptor and path. The line of
 * a process that waits to break a lease names no file, and gives inode 0.
 */
bool lock_line_parse(const char *line, struct isotop_lock *lock);
