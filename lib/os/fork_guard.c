#include "os/fork_guard.h"

#include <sys/mman.h>

int fork_guard_init(struct fork_guard *guard)
{
	char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (page == MAP_FAILED)
		return -ENOMEM;
	*page = 1;
	guard->page = page;
	guard->pid = madvise(page, 1, MADV_WIPEONFORK) == 0 ? 0 : getpid();
	return 0;
}

bool fork_guard_tripped(const struct fork_guard *guard)
{
	return guard->pid ? guard->pid != getpid() : *guard->page == 0;
}

void fork_guard_free(struct fork_guard *guard)
{
	if (guard->page)
		munmap(guard->page, 1);
	guard->page = NULL;
}
