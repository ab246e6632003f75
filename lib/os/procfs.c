#include "os/procfs.h"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "os/clock.h"
#include "os/mount_line.h"
#include "os/privilege.h"
#include "os/proc_stat.h"
#include "util/text.h"

struct proc_path proc_path(int32_t pid, const char *name)
{
	struct proc_path path;
	char *out = text_put_number(path.text, (uint32_t)pid);

	*out++ = '/';
	*(char *)mempcpy(out, name, strnlen(name, sizeof(path.text) - 12)) = '\0';
	return path;
}

static const char *check_root(const char *path, const char *const *signs, const char *complaint)
{
	CLEANUP(close_fd) int fd = file_open_directory(AT_FDCWD, path);

	if (fd == -ENOENT)
		return "does not exist";
	if (fd == -ENOTDIR)
		return "is not a folder";
	if (fd < 0)
		return "cannot be opened";
	for (; *signs; signs++) {
		if (faccessat(fd, *signs, F_OK, 0) == 0)
			return NULL;
	}
	return complaint;
}

const char *procfs_check_root(const char *path)
{
	/* Any will do. A file that hangs may be mounted over meminfo or uptime: try them last. */
	static const char *const signs[] = { "self/stat", "1/stat", "meminfo", "uptime", NULL };

	return check_root(path, signs, "is not a proc root: it has no meminfo, uptime or self");
}

const char *procfs_check_sys_root(const char *path)
{
	static const char *const signs[] = { ".", NULL };

	return check_root(path, signs, "cannot be searched");
}

/* NSpid lists our pid in each namespace from that of the mount down to our own. */
static int probe_namespace(struct procfs *procfs)
{
	CLEANUP(buffer_free) struct buffer status = { 0 };
	int error = file_read(procfs->fd, "self/status", &status);
	const char *pids = error ? NULL : text_find_key(status.text, "NSpid");
	uint64_t pid = 0;

	if (!error && !pids)
		pids = text_find_key(status.text, "Pid");
	procfs->own_namespace = pids && text_unsigned(&pids, &pid) && pid == (uint64_t)getpid() &&
				!text_word(&pids, NULL);
	return error_is_exhaustion(error) ? error : 0;
}

int procfs_open(struct procfs *procfs, const char *proc_root, const char *sys_root)
{
	struct statfs kind;

	*procfs = (struct procfs){
		.fd = file_open_directory(AT_FDCWD, proc_root),
		.sys_fd = file_open_directory(AT_FDCWD, sys_root),
		.tick_ns = clock_tick_ns(),
		.page_bytes = (uint64_t)sysconf(_SC_PAGESIZE),
	};
	if (procfs->fd < 0)
		return procfs->fd;
	if (error_is_exhaustion(procfs->sys_fd))
		return procfs->sys_fd;
	procfs->real = fstatfs(procfs->fd, &kind) == 0 && kind.f_type == PROC_SUPER_MAGIC;
	return procfs->real ? probe_namespace(procfs) : 0;
}

void procfs_close(struct procfs *procfs)
{
	close_fd(&procfs->fd);
	close_fd(&procfs->sys_fd);
	procfs->fd = -1;
	procfs->sys_fd = -1;
}

int procfs_read(const struct procfs *procfs, int32_t pid, const char *name, struct buffer *buffer)
{
	return file_read_record(procfs->fd, proc_path(pid, name).text, buffer);
}

/* The files of a process that changed its uid belong to root, but its folder never does. */
int procfs_read_owner(const struct procfs *procfs, int32_t pid, uint32_t *uid)
{
	CLEANUP(buffer_free) struct buffer status = { 0 };
	struct stat folder;

	if (procfs->real) {
		if (fstatat(procfs->fd, proc_path(pid, "").text, &folder, 0) < 0)
			return last_error();
		*uid = folder.st_uid;
		return 0;
	}

	int error = procfs_read(procfs, pid, "status", &status);

	return error || proc_status_uid(status.text, uid) ? error : -EBADMSG;
}

int32_t procfs_own_pid(const struct procfs *procfs)
{
	char link[16] = "";
	uint64_t pid;

	if (procfs->own_namespace)
		return getpid();
	if (readlinkat(procfs->fd, "self", link, sizeof(link) - 1) < 0 ||
	    !text_unsigned(&(const char *){ link }, &pid) || pid > INT32_MAX)
		return 0;
	return (int32_t)pid;
}

bool procfs_has_process(const struct procfs *procfs, int32_t pid)
{
	return faccessat(procfs->fd, proc_path(pid, "stat").text, F_OK, 0) == 0;
}

int procfs_open_other_thread(const struct procfs *procfs, int32_t pid)
{
	CLEANUP(directory_close) struct directory tasks;
	struct directory_entry task;

	directory_open(&tasks, procfs->fd, proc_path(pid, "task").text);
	while (directory_next(&tasks, &task)) {
		if (task.number <= 0 || task.number == pid)
			continue;

		int fd = file_open_directory(tasks.fd, task.name);

		if (!error_is_exit(fd))
			return fd;
	}
	return tasks.error && !error_is_exit(tasks.error) ? tasks.error : -ESRCH;
}

static bool is_in_group(gid_t gid)
{
	int count = getgroups(0, NULL);
	CLEANUP(free_pointer) gid_t *groups = count > 0 ? calloc((size_t)count, sizeof(gid)) : NULL;

	for (int i = groups ? getgroups(count, groups) : 0; i > 0; i--) {
		if (groups[i - 1] == gid)
			return true;
	}
	return getegid() == gid;
}

/* Whether the options of a procfs have a `hidepid` that applies to us. */
static bool mount_hides_from_us(const char *options)
{
	const char *hidepid = strstr(options, ",hidepid=");
	const char *group = strstr(options, ",gid=");
	uint64_t gid = 0;

	if (!hidepid || capability_held("CAP_SYS_PTRACE"))
		return false;
	if (text_skip(&hidepid, ",hidepid=ptraceable"))
		return true;
	if (group && text_skip(&group, ",gid="))
		text_unsigned(&group, &gid);
	return !is_in_group((gid_t)gid);
}

int procfs_read_mounts(const struct procfs *procfs, struct buffer *text)
{
	int error = file_read(procfs->fd, procfs->real ? "thread-self/mountinfo" : "self/mountinfo",
			      text);

	return error == -ENOENT && procfs->real ?
		       file_read(AT_FDCWD, "/proc/thread-self/mountinfo", text) :
		       error;
}

bool procfs_is_restricted(const struct procfs *procfs)
{
	CLEANUP(buffer_free) struct buffer mounts = { 0 };
	CLEANUP(arena_free) struct arena strings = { 0 };
	struct mount_line mount;
	struct stat root;

	if (!procfs->real || fstat(procfs->fd, &root) < 0 ||
	    procfs_read_mounts(procfs, &mounts) < 0)
		return false;
	for (const char *line = mounts.text; line; line = text_next_line(line)) {
		if (mount_line_parse(line, &strings, &mount) && mount.device == root.st_dev)
			return mount_hides_from_us(mount.super_options);
	}
	return false;
}
