/* The source `process_detail`: what `status` and a few small files add to a process. */
#include "model/snapshot.h"
#include "model/state_group.h"
#include "os/task.h"
#include "scan/driver.h"
#include "sources/process/process_status.h"
#include "sources/process/task_files.h"
#include "util/text.h"

/* clang-format off */
#define NAMESPACE(link, member) \
	{ "ns/" link, offsetof(struct isotop_process_detail, member), \
	  offsetof(struct isotop_process_detail, member##_state) }

static const struct namespace_column {
	const char *link;
	size_t offset;
	size_t state_offset;
} namespaces[] = {
	NAMESPACE("cgroup", cgroup_namespace),
	NAMESPACE("ipc", ipc_namespace),
	NAMESPACE("mnt", mount_namespace),
	NAMESPACE("net", net_namespace),
	NAMESPACE("pid", pid_namespace),
	NAMESPACE("time", time_namespace),
	NAMESPACE("user", user_namespace),
	NAMESPACE("uts", uts_namespace),
};
/* clang-format on */

static int read_cwd(struct isotop_scan *scan, const struct task *task, struct buffer *text,
		    struct isotop_process_detail *part)
{
	bool deleted;
	int error = task_read_path(task->fd, "cwd", text, &deleted);

	part->cwd = isotop_scan_string(scan, buffer_text(text), text->length);
	part->cwd_deleted = deleted;
	part->cwd_state = error_is_exit(error) ? ISOTOP_STATE_NONE : error_state(error);
	return error;
}

static int read_wait_channel(struct visit *visit, const struct task *task, bool refused,
			     struct isotop_process_detail *part)
{
	int error = file_read_record(task->fd, "wchan", &visit->text);

	part->wait_channel_state =
		error ? error_state(error) : task_parse_wait_channel(&visit->text, refused);
	part->wait_channel =
		isotop_scan_string(visit->scan, buffer_text(&visit->text), visit->text.length);
	return error;
}

static void read_io_priority(struct visit *visit, struct isotop_process_detail *part)
{
	struct io_priority priority = task_read_io_priority(visit->procfs, visit->pid);

	part->io_class = priority.class_name;
	part->io_class_state = priority.class_state;
	part->io_priority = priority.level;
	part->io_priority_state = priority.level_state;
}

static int read_autogroup(struct visit *visit, struct isotop_process_detail *part)
{
	int error = procfs_read(visit->procfs, visit->pid, "autogroup", &visit->text);

	if (error)
		part->autogroup_state = error_state(error);
	else
		process_autogroup_parse(visit->text.text, part);
	return error;
}

static int read_label(struct visit *visit, const struct task *task,
		      struct isotop_process_detail *part)
{
	int error = file_read_record(task->fd, "attr/current", &visit->text);
	size_t length = error ? 0 : strcspn(visit->text.text, "\n");

	part->security_label = isotop_scan_string(visit->scan, buffer_text(&visit->text), length);
	/* Where no security module keeps labels, the file is there and its read fails. */
	part->security_label_state = error_state(error == -EINVAL ? -EOPNOTSUPP : error);
	if (!error && !length)
		part->security_label_state = ISOTOP_STATE_NONE;
	return error;
}

static int read_namespace(struct visit *visit, const struct task *task,
			  const struct namespace_column *column, struct isotop_process_detail *part)
{
	int error = file_read_link(task->fd, column->link, &visit->text);
	const char *cursor = error ? NULL : strchr(visit->text.text, '[');
	uint8_t *state = (uint8_t *)part + column->state_offset;
	uint64_t inode = 0;

	if (!error && !(cursor && text_skip(&cursor, "[") && text_unsigned(&cursor, &inode)))
		error = -EBADMSG;
	memcpy((char *)part + column->offset, &(uint32_t){ (uint32_t)inode }, sizeof(uint32_t));
	*state = error_state(error);
	/* A zombie has left most of its namespaces, as it has its working directory. */
	if (error == -ENOENT && part->cwd_state == ISOTOP_STATE_NONE)
		*state = ISOTOP_STATE_NONE;
	return error;
}

/* A process changes its namespaces and its label only by running. */
static int read_confinement(struct visit *visit, const struct task *task,
			    struct isotop_process_detail *part)
{
	const struct isotop_process_detail *last = visit_last_part(visit);
	int error = 0;

	/* The state of `cwd` shows whether we have gained or lost the right to look. */
	if (visit->changes != CHANGE_AGE || !last || last->reading.state != ISOTOP_STATE_KNOWN ||
	    last->cwd_state != part->cwd_state) {
		for (size_t i = 0; !error_is_exhaustion(error) && i < COUNT_OF(namespaces); i++)
			error = read_namespace(visit, task, &namespaces[i], part);
		return error_is_exhaustion(error) ? error : read_label(visit, task, part);
	}
	for (const struct namespace_column *column = namespaces;
	     column < namespaces + COUNT_OF(namespaces); column++) {
		memcpy((char *)part + column->offset, (const char *)last + column->offset,
		       sizeof(uint32_t));
		((uint8_t *)part)[column->state_offset] =
			((const uint8_t *)last)[column->state_offset];
	}
	part->security_label = last->security_label;
	part->security_label_state = last->security_label_state;
	return 0;
}

static int read_process(struct visit *visit)
{
	CLEANUP(task_close) struct task task;
	int error = task_open(&task, visit->procfs, visit->pid, &visit->text);

	if (error || task.status_error)
		return error ? error : task.status_error;

	struct isotop_process_detail *part = visit_part(visit);
	struct arena *strings = visit->data;

	if (!part)
		return -ENOMEM;
	/* The rows of the visit before have been packed, with their strings. */
	arena_clear(strings);
	process_status_parse(buffer_text(&visit->text), strings, part);
	read_io_priority(visit, part);
	error = strings->failed ? -ENOMEM : read_cwd(visit->scan, &task, &visit->text, part);
	if (!error_is_exhaustion(error))
		error = read_wait_channel(visit, &task, error_is_refusal(error), part);
	if (!error_is_exhaustion(error))
		error = read_autogroup(visit, part);
	if (!error_is_exhaustion(error))
		error = read_confinement(visit, &task, part);
	return error_is_exhaustion(error) ? error : 0;
}

static int scan_process_detail(struct isotop_scan *scan, void *state)
{
	static const struct driver driver = {
		.invalidated_by = CHANGE_RAN,
		.budget = "process_detail.budget",
		.read = read_process,
	};
	CLEANUP(arena_free) struct arena strings = { 0 };

	return driver_run(scan, &driver, &strings);
}

const struct isotop_process_detail *
isotop_snapshot_process_detail(const struct isotop_snapshot *snapshot, size_t process)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_PROCESS_DETAIL, 0, process);
}

#define COLUMN(...) ISOTOP_COLUMN_IN(isotop_process_detail, __VA_ARGS__)
#define OWN_STATE(member, description) COLUMN(member, member, "", 0, description)
#define FOOTPRINT(...) SIZE_IN_GROUP(isotop_process_detail, footprint, __VA_ARGS__)

static const struct isotop_column columns[] = {
	FOOTPRINT(peak_rss, 0, "Its largest RSS since its last exec"),
	FOOTPRINT(shared_rss, ISOTOP_AMOUNT, "The part of its RSS in files and shared memory"),
	FOOTPRINT(swap, ISOTOP_AMOUNT, "Its private memory that is in swap"),
	COLUMN(switches, voluntary_switches, "", ISOTOP_COUNTER,
	       "Context switches in which its main thread went to sleep"),
	COLUMN(switches, involuntary_switches, "", ISOTOP_COUNTER,
	       "Context switches in which its main thread was preempted"),
	COLUMN(ids, real_uid, "", 0, "Its real user"),
	COLUMN(ids, real_gid, "", 0, "Its real group"),
	COLUMN(ids, gid, "", 0, "Its effective group"),
	COLUMN(wait_channel, wait_channel, "", 0,
	       "The kernel function that its main thread sleeps in"),
	COLUMN(cwd, cwd, "", 0, "Its working directory"),
	COLUMN(cwd, cwd_deleted, "", 0, "Whether that directory has been removed"),
	COLUMN(io_class, io_class, "", 0, "realtime, best-effort, idle, or none to follow nice"),
	COLUMN(io_priority, io_priority, "", 0, "Within its I/O class, from 0, the highest, to 7"),
	OWN_STATE(allowed_cpus, "The CPUs that its main thread may run on, such as 0-3,8"),
	OWN_STATE(saved_uid, "Its saved user"),
	OWN_STATE(saved_gid, "Its saved group"),
	OWN_STATE(supplementary_groups, "Its other groups, by number"),
	OWN_STATE(effective_capabilities, "The capabilities in force, as a hexadecimal mask"),
	OWN_STATE(permitted_capabilities, "The capabilities that it may take up"),
	OWN_STATE(inheritable_capabilities,
		  "The capabilities that a privileged program may inherit"),
	OWN_STATE(bounding_capabilities, "The most capabilities that an exec can grant"),
	OWN_STATE(ambient_capabilities, "The capabilities that any program inherits"),
	OWN_STATE(seccomp, "disabled, strict or filter"),
	OWN_STATE(no_new_privileges, "Whether an exec can never grant it privileges"),
	OWN_STATE(security_label, "Its SELinux context, AppArmor profile or Smack label"),
	OWN_STATE(cgroup_namespace, "The inode of its cgroup namespace"),
	OWN_STATE(ipc_namespace, "The inode of its IPC namespace"),
	OWN_STATE(mount_namespace, "The inode of its mount namespace"),
	OWN_STATE(net_namespace,
		  "The inode of its network namespace, which sockets gives as netns"),
	OWN_STATE(pid_namespace, "The inode of its pid namespace"),
	OWN_STATE(time_namespace, "The inode of its time namespace"),
	OWN_STATE(user_namespace, "The inode of its user namespace"),
	OWN_STATE(uts_namespace, "The inode of its UTS namespace"),
	OWN_STATE(namespace_pid, "Its pid in its own pid namespace"),
	OWN_STATE(pending_signals, "Signals that wait for the process, as a hexadecimal mask"),
	OWN_STATE(thread_pending_signals, "Signals that wait for its main thread"),
	OWN_STATE(blocked_signals, "Signals that its main thread blocks"),
	OWN_STATE(ignored_signals, "Signals that it ignores"),
	OWN_STATE(caught_signals, "Signals that it has handlers for"),
	OWN_STATE(autogroup, "The scheduler's group for its session"),
	COLUMN(autogroup, autogroup_nice, "", 0, "The nice value of that group"),
	GROUP_STATE(isotop_process_detail, footprint),
	{ 0 },
};

static const struct isotop_table tables[] = {
	{ .extends = "processes",
	  .columns = columns,
	  .row_size = sizeof(struct isotop_process_detail) },
	{ 0 },
};

static const struct isotop_option options[] = {
	{ .name = "process_detail.budget",
	  .default_value = "16384",
	  .description = "The most processes to read the detail of in one cycle",
	  .minimum = 1,
	  .maximum = INT32_MAX },
	{ 0 },
};

const struct isotop_source process_detail_source = {
	.name = "process_detail",
	.description = "Peak RSS, swap, credentials, namespaces, signals, cwd and scheduling",
	.bit = ISOTOP_SOURCE_PROCESS_DETAIL,
	.tables = tables,
	.options = options,
	.reads = "/proc/PID/cwd and wchan",
	.capabilities = "CAP_SYS_PTRACE",
	.scan = scan_process_detail,
};
