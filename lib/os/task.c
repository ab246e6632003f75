#include "os/task.h"

#include "os/proc_stat.h"
#include "util/text.h"

int task_open(struct task *task, const struct procfs *procfs, int32_t pid, struct buffer *status)
{
	*task = (struct task){ .fd = file_open_directory(procfs->fd, proc_path(pid, "").text) };
	if (task->fd < 0)
		return task->fd;
	task->status_error = file_read_record(task->fd, "status", status);
	if (!task->status_error && proc_status_is(status->text, "Z")) {
		int thread = procfs_open_other_thread(procfs, pid);

		if (thread < 0)
			return error_is_exhaustion(thread) ? thread : 0;
		close(task->fd);
		*task = (struct task){ thread, true, file_read_record(thread, "status", status) };
	}
	if (task->status_error == -ESRCH || error_is_exhaustion(task->status_error))
		return task->status_error;
	return 0;
}

void task_close(struct task *task)
{
	close_fd(&task->fd);
	task->fd = -1;
}

bool task_has_memory(const char *status)
{
	return text_find_key(status, "VmSize") != NULL;
}

/* Root owns the files of a process that cannot dump core, but never its folder. */
int task_read_owner(const struct procfs *procfs, int folder, uint32_t *uid)
{
	struct stat status;

	if (folder < 0 || !procfs->real)
		return folder < 0 ? folder : -EOPNOTSUPP;
	if (fstat(folder, &status) < 0)
		return last_error();
	*uid = status.st_uid;
	return 0;
}

bool task_parse_ids(const char *status, const char *key, uint32_t *real, uint32_t *effective)
{
	const char *cursor = text_find_key(status, key);
	uint64_t ids[2];

	if (!cursor || !text_unsigned(&cursor, &ids[0]) || !text_unsigned(&cursor, &ids[1]) ||
	    (ids[0] | ids[1]) > UINT32_MAX)
		return false;
	*real = (uint32_t)ids[0];
	*effective = (uint32_t)ids[1];
	return true;
}

static bool look_at(int at, const char *path, struct statx *file)
{
	return file_status(at, path, STATX_NLINK | STATX_INO, file) == 0;
}

static bool leads_to(int at, const char *path, const struct statx *file)
{
	struct statx found;

	return look_at(at, path, &found) && found.stx_ino == file->stx_ino &&
	       found.stx_dev_major == file->stx_dev_major &&
	       found.stx_dev_minor == file->stx_dev_minor;
}

/* A link count above 0 does not settle it: overlayfs keeps that of a deleted lower file. */
static bool is_really_named(int folder, const char *link, const char *path)
{
	struct statx file;

	if (!look_at(folder, link, &file) || file.stx_nlink == 0)
		return false;

	CLEANUP(close_fd) int root = openat(folder, "root", O_PATH | O_CLOEXEC);

	return leads_to(root, path + 1, &file) || leads_to(AT_FDCWD, path, &file);
}

int task_read_path(int folder, const char *link, struct buffer *path, bool *deleted)
{
	int error = file_read_link(folder, link, path);

	*deleted = !error && link_unmarked_length(path) < path->length &&
		   !is_really_named(folder, link, path->text);
	if (*deleted) {
		path->length = link_unmarked_length(path);
		path->text[path->length] = '\0';
	}
	return error;
}

bool task_any_uninterruptible(const struct procfs *procfs, int32_t pid)
{
	CLEANUP(directory_close) struct directory threads;
	CLEANUP(buffer_free) struct buffer status = { 0 };
	struct directory_entry thread;

	directory_open(&threads, procfs->fd, proc_path(pid, "task").text);
	while (directory_next(&threads, &thread)) {
		/* Not `stat`, which waits while the process is inside exec. */
		if (file_read_record(threads.fd, proc_path(thread.number, "status").text,
				     &status) == 0 &&
		    proc_status_is(status.text, "D"))
			return true;
	}
	return false;
}
