#include "support/opens.h"

#include <sys/syscall.h>

#include "support/support.h"

static _Atomic(open_hook) installed;
static _Atomic(const char *) watched;
static atomic_size_t seen;

void opens_hook(open_hook hook)
{
	installed = hook;
}

void opens_watch(const char *part)
{
	watched = part;
	seen = 0;
}

size_t opens_seen(void)
{
	return seen;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int openat(int at, const char *path, int flags, ...)
{
	open_hook hook = installed;
	const char *part = watched;
	int error = hook ? hook(path) : 0;
	const char *found = part ? strstr(path, part) : NULL;

	if (found && (found == path || found[-1] == '/'))
		seen++;
	if (error) {
		errno = error;
		return -1;
	}
	return (int)syscall(SYS_openat, at, path, flags | O_LARGEFILE, 0600);
}
