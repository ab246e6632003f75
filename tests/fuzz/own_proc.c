/*
 * What is read only where the proc root is the kernel's: our own `status` and `mountinfo`, and the
 * `cgroup.procs` of a scope. The input is all three, with '$' for our pid and '#' for the device.
 */
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/capability.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "fuzz.h"
#include "os/procfs.h"

#define ONLY_STAT "7 (a) S 0 0 0 0 0 0 0 0 0 0 0 0 0 0 20 0 1 0 5 0 1\n"

WRAPPED(fstatfs64);

static bool pretending;

int __wrap_fstatfs64(int fd, struct statfs64 *kind)
{
	int result = __real_fstatfs64(fd, kind);

	if (pretending)
		kind->f_type = PROC_SUPER_MAGIC;
	return result;
}

static void write_file(int folder, const char *name, const char *text, size_t length)
{
	CLEANUP(close_fd) int file = openat(folder, name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	check(file >= 0 && write(file, text, length) == (ssize_t)length);
}

static void write_root(const char *path, struct input input)
{
	CLEANUP(close_fd) int root = open(path, O_DIRECTORY | O_CLOEXEC);
	CLEANUP(buffer_free) struct buffer text = { 0 };
	struct stat status;

	check(fstat(root, &status) == 0);
	for (const char *at = input.bytes; at < input.bytes + input.length; at++) {
		if (*at == '$')
			buffer_format(&text, "%d", getpid());
		else if (*at == '#')
			buffer_format(&text, "%u:%u", major(status.st_dev), minor(status.st_dev));
		else
			buffer_append(&text, at, 1);
	}
	write_file(root, "status", buffer_text(&text), text.length);
	write_file(root, "stat", ONLY_STAT, strlen(ONLY_STAT));
	check(symlinkat("status", root, "mountinfo") == 0);
	check(symlinkat("status", root, "cgroup.procs") == 0);
	check(symlinkat(".", root, "self") == 0 && symlinkat(".", root, "thread-self") == 0);
	check(symlinkat(".", root, "7") == 0);
}

/* Nothing is hidden from a thread that has CAP_SYS_PTRACE. */
static bool is_restricted(const struct procfs *procfs)
{
	cap_t held = cap_get_proc();
	cap_t fewer = cap_dup(held);

	check(cap_set_flag(fewer, CAP_EFFECTIVE, 1, &(cap_value_t){ CAP_SYS_PTRACE }, CAP_CLEAR) ==
	      0);
	check(cap_set_proc(fewer) == 0);

	bool restricted = procfs_is_restricted(procfs);

	check(cap_set_proc(held) == 0);
	cap_free(held);
	cap_free(fewer);
	return restricted;
}

static size_t count_in_scope(const char *root)
{
	struct isotop_options *options = default_options();
	struct isotop_collector *collector;
	struct isotop_snapshot *snapshot;

	check(isotop_options_set(options, "proc_root", root) == 0);
	check(isotop_options_set(options, "sys_root", root) == 0);
	check(isotop_options_set(options, "scope.cgroup", root) == 0);
	check(isotop_options_set(options, "frame_path", "procfs") == 0);
	check(isotop_options_set(options, "without", "all") == 0);
	check(isotop_collector_new(options, &collector) == 0);
	check(isotop_collector_sample(collector, &snapshot) == 0);

	size_t count = isotop_snapshot_process_count(snapshot);

	isotop_snapshot_unref(snapshot);
	isotop_collector_free(collector);
	isotop_options_free(options);
	return count;
}

bool fuzz_own_proc(struct input input)
{
	CLEANUP(folder_remove) struct buffer root = { 0 };
	CLEANUP(procfs_close) struct procfs procfs;

	folder_make(&root);
	write_root(root.text, input);
	pretending = true;
	check(procfs_open(&procfs, root.text, root.text) == 0 && procfs.real);

	bool restricted = is_restricted(&procfs);
	size_t processes = procfs.own_namespace ? count_in_scope(root.text) : 0;

	pretending = false;
	check(!restricted || strstr(input.text, ",hidepid="));
	check(!procfs.own_namespace || strstr(input.text, "NSpid") || strstr(input.text, "Pid"));
	check(processes <= 1);
	return restricted || processes;
}
