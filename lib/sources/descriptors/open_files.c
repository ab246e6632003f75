/* The source `open_files`: the regular files behind each process's descriptors. */
#include "sources/descriptors/open_files.h"

#include <sys/resource.h>

#include "model/snapshot.h"
#include "sources/descriptors/inspection.h"
#include "util/map.h"
#include "util/text.h"

/* The unit of st_blocks, on every file system. */
#define BLOCK_BYTES 512

enum { FILES, PARTS };

struct file_identity {
	uint64_t device;
	uint64_t inode;
};

static enum isotop_state parse_limit(const char *limits, uint64_t *limit)
{
	const char *cursor = text_find_key(limits, "Max open files");

	if (cursor && text_unsigned(&cursor, limit))
		return ISOTOP_STATE_KNOWN;
	return cursor && text_skip(&cursor, "unlimited") ? ISOTOP_STATE_NONE :
							   ISOTOP_STATE_UNREADABLE;
}

static bool has_path(const struct descriptor *descriptor, void *data)
{
	return descriptor->kind == DESCRIPTOR_PATH;
}

/* BPF cannot see the blocks of every file. The kernel is asked for those, once in a scan. */
static int ask_for_blocks(struct inspection *inspection, const struct isotop_file *file,
			  uint64_t *blocks)
{
	const struct file_identity identity = { file->device, file->inode };
	struct map *asked = inspection->visit->data;
	uint64_t *known = map_find(asked, &identity);

	if (!known) {
		struct statx status;
		int error = inspection_stat_afresh(inspection, file->fd, &status);

		if (error)
			return error;
		/* The descriptor has been closed and used again since the walk. */
		if (status.stx_ino != file->inode ||
		    device_number(status.stx_dev_major, status.stx_dev_minor) != file->device)
			return -ENOENT;
		if (!(known = map_insert(asked, &identity)))
			return -ENOMEM;
		*known = status.stx_blocks;
	}
	*blocks = *known;
	return 0;
}

static int find_allocation(struct inspection *inspection, const struct statx *status,
			   struct isotop_file *file)
{
	uint64_t blocks = status->stx_blocks;
	int error = 0;

	/* A deleted file that has a link stays in an overlay's lower layer, and frees nothing. */
	if (file->deleted && status->stx_nlink)
		blocks = 0;
	else if (!(status->stx_mask & STATX_BLOCKS))
		error = inspection->seen && inspection->seen->mode ?
				ask_for_blocks(inspection, file, &blocks) :
				-EOPNOTSUPP;
	file->allocated_bytes = blocks * BLOCK_BYTES;
	file->allocated_state = error_is_exit(error) ? ISOTOP_STATE_UNREADABLE : error_state(error);
	return error_is_exhaustion(error) ? error : 0;
}

static int examine(struct inspection *inspection, const struct descriptor *descriptor)
{
	struct statx status;
	int error = inspection_stat(inspection, descriptor->fd, &status);

	if (error || !S_ISREG(status.stx_mode))
		return error;

	struct isotop_file *file = visit_add(inspection->visit, descriptor->fd);

	if (!file)
		return -ENOMEM;
	file->size_bytes = status.stx_size;
	file->inode = status.stx_ino;
	file->device = device_number(status.stx_dev_major, status.stx_dev_minor);

	int deleted =
		inspection_path(inspection, file->fd, &status, &file->path, &file->path_state);

	file->deleted = deleted > 0;
	return deleted < 0 ? deleted : find_allocation(inspection, &status, file);
}

static int compare_files(const void *left, const void *right)
{
	const struct isotop_file *a = *(const void *const *)left;
	const struct isotop_file *b = *(const void *const *)right;
	int order = COMPARE(a->inode, b->inode);

	return order ? order : COMPARE(a->device, b->device);
}

static void count_distinct(struct vector *rows, struct isotop_open_files *part)
{
	const struct isotop_file **files = rows->items;

	part->deleted_allocated_state = ISOTOP_STATE_KNOWN;
	vector_sort(rows, compare_files);
	for (size_t i = 0; i < rows->count; i++) {
		if (i > 0 && compare_files(&files[i - 1], &files[i]) == 0)
			continue;
		part->open_files++;
		if (!files[i]->deleted)
			continue;
		part->deleted_bytes += files[i]->size_bytes;
		if (files[i]->allocated_state == ISOTOP_STATE_KNOWN)
			part->deleted_allocated_bytes += files[i]->allocated_bytes;
		else
			part->deleted_allocated_state = files[i]->allocated_state;
	}
}

/* The system call costs a twentieth of the file, but may be refused for another user's process. */
static int read_limit(const struct procfs *procfs, int32_t pid, struct isotop_open_files *part)
{
	CLEANUP(buffer_free) struct buffer limits = { 0 };
	struct rlimit limit;

	if (procfs->own_namespace && prlimit(pid, RLIMIT_NOFILE, NULL, &limit) == 0) {
		part->fd_limit = limit.rlim_cur;
		part->fd_limit_state = ISOTOP_STATE_KNOWN;
		return 0;
	}

	int error = procfs_read(procfs, pid, "limits", &limits);

	part->fd_limit_state =
		error ? error_state(error) : parse_limit(limits.text, &part->fd_limit);
	return error_is_exhaustion(error) ? error : 0;
}

static int read_process(struct visit *visit)
{
	const struct isotop_open_files *last = visit_last_part(visit);
	struct inspection inspection = { visit, has_path, examine };
	int error = inspection_run(&inspection);
	struct isotop_open_files *part = visit_part(visit);

	if (error || part->reading.state != ISOTOP_STATE_KNOWN)
		return error;
	part->fd_count = (uint32_t)inspection.list.count;
	count_distinct(&visit->rows, part);
	if (!last || (visit->changes & CHANGE_DESCRIPTORS))
		return read_limit(visit->procfs, visit->pid, part);
	part->fd_limit = last->fd_limit;
	part->fd_limit_state = last->fd_limit_state;
	return 0;
}

/* A list with no file behind it has nothing that others could change. */
static uint64_t find_fingerprint(struct isotop_scan *scan, size_t process, void *data)
{
	struct descriptors list = descriptors_of(scan, process);

	return list.count ? list.fingerprint : 1;
}

static int scan_open_files(struct isotop_scan *scan, void *state)
{
	/* Others can write, rename and delete the files of a process that sleeps. */
	static const struct driver driver = {
		.invalidated_by = CHANGE_DESCRIPTORS | CHANGE_POSSIBLE,
		.max_age_ms = NO_MAX_AGE,
		.budget = "open_files.budget",
		.idle_budget = "open_files.idle_budget",
		.state_size = sizeof(struct inspection_state),
		.keyed_table = FILES,
		.key_offset = offsetof(struct isotop_file, fd),
		.fingerprint = find_fingerprint,
		.read = read_process,
	};
	CLEANUP(map_free) struct map asked = MAP(struct file_identity, uint64_t);

	return inspection_scan(scan, ISOTOP_SOURCE_OPEN_FILES, &driver, &asked);
}

const struct isotop_file *open_files_of(const struct isotop_scan *scan, size_t process,
					const struct descriptors *list, size_t *count)
{
	struct driven found = driver_find(scan, ISOTOP_SOURCE_OPEN_FILES, process);
	const struct isotop_reading *part = found.part;

	*count = 0;
	if (!part || part->time_ns != list->reading.time_ns || found.cut)
		return NULL;
	return driver_rows(scan, ISOTOP_SOURCE_OPEN_FILES, FILES, process, count);
}

const struct isotop_open_files *isotop_snapshot_open_files(const struct isotop_snapshot *snapshot,
							   size_t process)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_OPEN_FILES, PARTS, process);
}

size_t isotop_snapshot_file_count(const struct isotop_snapshot *snapshot)
{
	return snapshot_count(snapshot, ISOTOP_SOURCE_OPEN_FILES, FILES);
}

const struct isotop_file *isotop_snapshot_file(const struct isotop_snapshot *snapshot, size_t index)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_OPEN_FILES, FILES, index);
}

static const struct isotop_column file_columns[] = {
	ISOTOP_OWNER_COLUMNS(isotop_file),
	ISOTOP_COLUMN(isotop_file, fd, "", 0, "The descriptor"),
	ISOTOP_COLUMN_IN(isotop_file, path, path, "", 0, "Its path, or the last that it had"),
	ISOTOP_COLUMN(isotop_file, deleted, "", 0, "Whether no name is left for it"),
	ISOTOP_COLUMN(isotop_file, size_bytes, "bytes", 0, "Its size"),
	ISOTOP_COLUMN_IN(isotop_file, allocated, allocated_bytes, "bytes", 0,
			 "The space that it takes, as du counts it"),
	ISOTOP_COLUMN(isotop_file, device, "", ISOTOP_OBJECT,
		      "The device that it is on, as stat gives it"),
	ISOTOP_COLUMN(isotop_file, inode, "", ISOTOP_OBJECT, "Its number on that device"),
	{ 0 },
};

static const struct isotop_column part_columns[] = {
	ISOTOP_COLUMN(isotop_open_files, fd_count, "", ISOTOP_AMOUNT,
		      "Open descriptors of every kind"),
	ISOTOP_COLUMN_IN(isotop_open_files, fd_limit, fd_limit, "", 0,
			 "The soft limit on descriptors"),
	ISOTOP_SUM_COLUMN(isotop_open_files, open_files, "", "files",
			  "Distinct regular files that it has open"),
	ISOTOP_SUM_COLUMN(isotop_open_files, deleted_bytes, "bytes", "files size_bytes deleted",
			  "The size of the deleted files that it has open"),
	ISOTOP_SUM_COLUMN_IN(isotop_open_files, deleted_allocated, deleted_allocated_bytes, "bytes",
			     "files allocated_bytes deleted",
			     "The space that comes back once those files are closed everywhere"),
	{ 0 },
};

static const struct isotop_table tables[] = {
	[FILES] = { .name = "files",
		    .description = "One row for each descriptor of a regular file",
		    .columns = file_columns,
		    .row_size = sizeof(struct isotop_file) },
	[PARTS] = { .extends = "processes",
		    .columns = part_columns,
		    .row_size = sizeof(struct isotop_open_files) },
	{ 0 },
};

static const struct isotop_option options[] = {
	INSPECTION_OPTION("open_files"),
	{ .name = "open_files.idle_budget",
	  .default_value = "65536",
	  .description = "The most descriptors of sleeping processes to examine again in one cycle",
	  .minimum = 1,
	  .maximum = INT32_MAX },
	{ 0 },
};

const struct isotop_source open_files_source = {
	.name = "open_files",
	.description = "Open regular files, deleted ones included, and descriptor counts",
	.bit = ISOTOP_SOURCE_OPEN_FILES,
	.needs = SOURCE_DESCRIPTORS,
	.flags = ISOTOP_ON_BY_DEFAULT,
	.tables = tables,
	.options = options,
	.scan = scan_open_files,
};
