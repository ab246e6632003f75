/* The folder that shows a process's memory, command and credentials. */
#pragma once

#include "os/procfs.h"

/* Begin with task_open() and end with task_close(). */
struct task {
	int fd;
	bool through_thread; /* The main thread has ended, so this is the folder of another. */
	int status_error;
};

/* Open the folder, and read its `status`. Without that file, `status` is left empty. */
int task_open(struct task *task, const struct procfs *procfs, int32_t pid, struct buffer *status);
void task_close(struct task *task);

/* False for the `status` of a kernel thread or a zombie. */
bool task_has_memory(const char *status);

/* The effective user, from the owner of an open folder. `folder` can be the error of its open. */
int task_read_owner(const struct procfs *procfs, int folder, uint32_t *uid);

/* From the line "Uid" or "Gid" of a `status`. */
bool task_parse_ids(const char *status, const char *key, uint32_t *real, uint32_t *effective);

/* Read the link "exe" or "cwd" in the folder, without the mark of a file that has been deleted. */
int task_read_path(int folder, const char *link, struct buffer *path, bool *deleted);

/* Whether a thread of the process is in state D. No read here waits for a process's locks. */
bool task_any_uninterruptible(const struct procfs *procfs, int32_t pid);
