/* The source `handles`: all that keeps a file busy. handle_reader.h explains what is read when. */
#include "model/snapshot.h"
#include "os/path_status.h"
#include "sources/descriptors/handle_reader.h"
#include "util/text.h"

enum { HANDLES, LISTS };

struct handles_state {
	struct inspection_state inspection;
	uint32_t has_attached; /* The last visit has all the rows that are no descriptor. */
};

static const char *kind_of(unsigned mode)
{
	if (S_ISDIR(mode))
		return "directory";
	if (S_ISCHR(mode) || S_ISBLK(mode))
		return "device";
	return S_ISFIFO(mode) ? "fifo" : "file";
}

static void parse_info(const char *info, struct isotop_handle *handle, uint64_t *mount_id)
{
	static const char *const modes[] = { "r", "w", "rw", "path" };
	const char *digits = text_find_key(info, "flags");
	char *end = NULL;
	unsigned long flags = digits ? strtoul(digits, &end, 8) : 0;

	if (end != digits) {
		handle->mode = modes[flags & O_PATH ? 3 : flags & 3];
		handle->mode_state = ISOTOP_STATE_KNOWN;
	}
	if (text_field(info, "pos", &handle->position_bytes))
		handle->position_state = ISOTOP_STATE_KNOWN;
	if (handle->inode_state != ISOTOP_STATE_KNOWN && text_field(info, "ino", &handle->inode))
		handle->inode_state = ISOTOP_STATE_KNOWN;
	text_field(info, "mnt_id", mount_id);
}

/* `status` is NULL if the file system refuses it. The descriptor keeps its mount busy even so. */
static int add_descriptor(struct handle_reader *reader, struct isotop_handle *handle,
			  const struct statx *status)
{
	struct inspection *inspection = &reader->inspection;
	struct buffer *info = &inspection->visit->text;
	struct watched_name name = { handle->fd };
	int error = inspection_info(inspection, handle->fd, info);

	if (error && (!status || !error_is_refusal(error)))
		return error;
	if (!error)
		parse_info(info->text, handle, &name.identity.mount_id);

	int deleted =
		inspection_path(inspection, handle->fd, status, &handle->path, &handle->path_state);

	handle->deleted = deleted > 0;
	error = deleted < 0 ? deleted : handle_find_mount(reader, name.identity.mount_id, handle);
	if (!status && handle->mount_state == ISOTOP_STATE_KNOWN) {
		handle->device = handle->mount_device;
		handle->device_state = ISOTOP_STATE_KNOWN;
	}
	if (!error)
		error = handle_watch(reader, handle, name);
	return error ? error : handle_add(reader, handle);
}

static int examine(struct inspection *inspection, const struct descriptor *descriptor)
{
	struct handle_reader *reader = (struct handle_reader *)inspection;
	struct statx status;
	int error = inspection_stat(inspection, descriptor->fd, &status);
	struct isotop_handle handle =
		handle_new(error ? NULL : kind_of(status.stx_mode), descriptor->fd);

	if (error)
		return error_is_exit(error) || error_is_exhaustion(error) ?
			       error :
			       add_descriptor(reader, &handle, NULL);
	status.stx_mask |= STATX_INO;
	handle_identify(&handle, &status);
	/* What the options rule out by now costs no read of its fdinfo. */
	if (!handle_is_wanted(reader, &handle) && !reader->shared->only_inode &&
	    status_mount_id(&status))
		error = handle_find_mount(reader, status_mount_id(&status), &handle);
	if (error || !handle_is_wanted(reader, &handle))
		return error;
	return add_descriptor(reader, &handle, &status);
}

static int read_process(struct visit *visit)
{
	CLEANUP(handle_reader_close) struct handle_reader reader = HANDLE_READER(visit);
	struct handles_state *state = visit->state;
	const struct isotop_handle_list *last = visit_last_part(visit);
	bool keeps_attached = last && last->reading.state == ISOTOP_STATE_KNOWN &&
			      state->has_attached && !(visit->changes & CHANGE_RAN) &&
			      handle_names_hold(&reader, false);

	if (keeps_attached && visit->changes == CHANGE_POSSIBLE && handle_names_hold(&reader, true))
		return VISIT_UNCHANGED;

	struct isotop_handle_list *list = visit_part(visit);
	int error = 0;

	if (!list)
		return -ENOMEM;
	list->reading = descriptors_of(visit->scan, visit->process).reading;
	if (list->reading.state != ISOTOP_STATE_KNOWN)
		return 0;
	if (keeps_attached) {
		*list = *last;
		visit_keep(visit, NO_FD, KEY_MAPPING);
	} else {
		error = handle_read_attached(&reader, list);
	}
	if (error_is_exit(error) || error_is_exhaustion(error))
		return error;
	state->has_attached = !error;
	reader.inspection.selects = inspection_selects_paths;
	reader.inspection.examine = examine;
	error = inspection_run(&reader.inspection);
	list->reading.partial |= !state->has_attached;
	return error;
}

static void explain_unread(struct isotop_scan *scan)
{
	size_t count = 0;

	for (size_t i = 0; i < isotop_scan_process_count(scan); i++) {
		const struct isotop_handle_list *list =
			driver_find(scan, ISOTOP_SOURCE_HANDLES, i).part;

		count += list && list->reading.state == ISOTOP_STATE_KNOWN &&
			 list->deleted_code_state == ISOTOP_STATE_UNREADABLE;
	}
	if (count)
		isotop_scan_explain(scan,
				    "cannot read the directories and mappings of %zu process%s, "
				    "which for another user's takes CAP_SYS_PTRACE",
				    count, count == 1 ? "" : "es");
}

static void handle_scan_free(struct handle_scan *shared)
{
	mount_table_free(&shared->mounts);
	map_free(&shared->mount_views);
	map_free(&shared->unchanged);
	buffer_free(&shared->text);
}

static int scan_handles(struct isotop_scan *scan, void *state)
{
	/* With no fingerprint, CHANGE_POSSIBLE gives each sleeper a visit for its names. */
	static const struct driver driver = {
		.invalidated_by = CHANGE_RAN | CHANGE_DESCRIPTORS | CHANGE_POSSIBLE,
		.max_age_ms = NO_MAX_AGE,
		.budget = "handles.budget",
		.idle_budget = "handles.idle_budget",
		.state_size = sizeof(struct handles_state),
		.item_size = sizeof(struct watched_name),
		.keyed_table = HANDLES,
		.key_offset = offsetof(struct isotop_handle, fd),
		.read = read_process,
	};
	CLEANUP(handle_scan_free)
	struct handle_scan shared = {
		.only_device = (uint64_t)isotop_scan_option_number(scan, "handles.device"),
		.only_inode = (uint64_t)isotop_scan_option_number(scan, "handles.inode"),
		.mounts = MOUNT_TABLE(),
		.mount_views = MAP(uint64_t, bool),
		.unchanged = MAP(struct name_identity, bool),
	};
	/* Ours come first: a process in a chroot does not list the mount that it lives on. */
	int error = procfs_read_mounts(scan_procfs(scan), &shared.text);

	if (!error)
		error = mount_table_add(&shared.mounts, shared.text.text, "/");
	if (!error_is_exhaustion(error))
		error = inspection_scan(scan, ISOTOP_SOURCE_HANDLES, &driver, &shared);
	if (!error)
		explain_unread(scan);
	return error;
}

const struct isotop_handle_list *isotop_snapshot_handle_list(const struct isotop_snapshot *snapshot,
							     size_t process)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_HANDLES, LISTS, process);
}

size_t isotop_snapshot_handle_count(const struct isotop_snapshot *snapshot)
{
	return snapshot_count(snapshot, ISOTOP_SOURCE_HANDLES, HANDLES);
}

const struct isotop_handle *isotop_snapshot_handle(const struct isotop_snapshot *snapshot,
						   size_t index)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_HANDLES, HANDLES, index);
}

#define COLUMN(...) ISOTOP_COLUMN_IN(isotop_handle, __VA_ARGS__)

static const struct isotop_column handle_columns[] = {
	ISOTOP_OWNER_COLUMNS(isotop_handle),
	COLUMN(kind, kind, "", 0, "cwd, root, exe, mapping; or file, directory, device or fifo"),
	COLUMN(fd, fd, "", 0, "The descriptor, for the last four kinds"),
	COLUMN(path, path, "", 0, "Its path, or the last that it had"),
	ISOTOP_COLUMN(isotop_handle, deleted, "", 0, "Whether it has been deleted or replaced"),
	COLUMN(mode, mode, "", 0, "The letters r, w and x that apply, or path for O_PATH"),
	COLUMN(position, position_bytes, "bytes", 0, "Where the next read or write goes"),
	COLUMN(mapped, mapped_bytes, "bytes", ISOTOP_AMOUNT,
	       "The size of all the process's mappings of the file"),
	COLUMN(device, device, "", 0, "The device that it is on, as stat gives it"),
	COLUMN(inode, inode, "", 0, "Its number on that device"),
	COLUMN(mount, mount_point, "", 0, "The mount that it keeps busy"),
	COLUMN(mount, mount_root, "", 0, "The folder of the file system that is mounted there"),
	COLUMN(mount, mount_device, "", 0, "The device of that file system, as mountinfo gives it"),
	{ 0 },
};

static const struct isotop_column list_columns[] = {
	ISOTOP_COLUMN_IN(isotop_handle_list, deleted_code, runs_deleted_code, "", 0,
			 "Whether its program or a library has been deleted or replaced"),
	{ 0 },
};

static const struct isotop_table tables[] = {
	[HANDLES] = { .name = "handles",
		      .description = "One row for each descriptor, mapped file, directory and "
				     "program that a process holds",
		      .keys = "pid kind fd path inode",
		      .default_columns = "pid process_name kind fd mode deleted mount_point * path",
		      .columns = handle_columns,
		      .row_size = sizeof(struct isotop_handle) },
	[LISTS] = { .extends = "processes",
		    .columns = list_columns,
		    .row_size = sizeof(struct isotop_handle_list) },
	{ 0 },
};

static const struct isotop_option options[] = {
	INSPECTION_OPTION("handles"),
	{ .name = "handles.idle_budget",
	  .default_value = "65536",
	  .description = "The most descriptors of sleeping processes to check again in one cycle",
	  .minimum = 1,
	  .maximum = INT32_MAX },
	{ .name = "handles.device",
	  .default_value = "0",
	  .description = "List only the handles with this device or mount_device; 0 for all",
	  .maximum = UINT32_MAX },
	{ .name = "handles.inode",
	  .default_value = "0",
	  .description = "List only the handles with this inode; 0 for all",
	  .maximum = INT64_MAX },
	{ 0 },
};

const struct isotop_source handles_source = {
	.name = "handles",
	.description = "All that keeps a file or a mount busy, and who runs deleted code",
	.bit = ISOTOP_SOURCE_HANDLES,
	.needs = SOURCE_DESCRIPTORS,
	.flags = SOURCE_READS_MEMORY,
	.tables = tables,
	.options = options,
	.scan = scan_handles,
};
