#include "os/pid_namespace.h"

#include "os/proc_stat.h"

/* The kernel gives the first namespace a fixed inode. */
#define INITIAL_LINK "pid:[4026531836]"

bool pid_namespace_is_initial(const struct procfs *procfs)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	struct proc_stat stat;

	/* Kernel threads are in no other namespace, and the first of them has pid 2. */
	if (procfs_read(procfs, 2, "stat", &text) == 0)
		return proc_stat_parse(text.text, &stat) && stat.kernel_thread;
	return procfs->own_namespace && file_read_link(procfs->fd, "self/ns/pid", &text) == 0 &&
	       strcmp(text.text, INITIAL_LINK) == 0;
}
