#include "support/holding.h"

#include <sys/mount.h>

#include "os/clock.h"

void close_everything(void)
{
	closefrom(0);
}

void open_as(int fd, const char *path, int flags)
{
	int opened = open(path, flags | O_CREAT, 0644);

	require(opened >= 0 && dup2(opened, fd) == fd);
	if (opened != fd)
		close(opened);
}

/* The mount goes away with the child. */
void pretend_first_namespace(void)
{
	child_start_as(2, NULL, NULL);
	scratch_write("kthreadd",
		      "2 (kthreadd) S 0 0 0 0 -1 2129984 0 0 0 0 0 0 0 0 20 0 1 0 1 0 0\n");
	require(mount(scratch_path("kthreadd"), "/proc/2/stat", NULL, MS_BIND, NULL) == 0);
}

static void hold_nothing(struct child *self)
{
	close_everything();
}

struct child *replace_child(struct child *child)
{
	child_stop(child);
	clock_finish_tick_of(isotop_now_ns());
	return child_start_as(child->pid, hold_nothing, NULL);
}
