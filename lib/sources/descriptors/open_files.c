/* The source `open_files`: the regular files behind each process's descriptors. */
#include "sources/descriptors/open_files.h"

#include <sys/resource.h>

#include "model/snapshot.h"
#include "sources/descriptors/inspection.h"
#include "util/text.h"

enum { FILES = INSPECTED_ROWS, PARTS = INSPECTED_TABLES };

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

static int examine(struct inspection *inspection, const struct descriptor *descriptor)
{
	struct statx status;
	int error = inspection_stat(inspection, descriptor->fd, &status);

	if (error || !S_ISREG(status.stx_mode))
		return error;

	struct isotop_file *file = inspection_add(inspection, descriptor->fd);

	if (!file)
		return -ENOMEM;
	file->size_bytes = status.stx_size;
	file->inode = status.stx_ino;
	file->device = device_number(status.stx_dev_major, status.stx_dev_minor);
	file->deleted = status.stx_nlink == 0;
	return inspection_path(inspection, descriptor->fd, file->deleted, &file->path,
			       &file->path_state);
}

static int compare_files(const void *left, const void *right)
{
	const struct isotop_file *a = *(const void *const *)left;
	const struct isotop_file *b = *(const void *const *)right;
	int order = COMPARE(a->inode, b->inode);

	return order ? order : COMPARE(a->device, b->device);
}

static void count_distinct(struct inspection *inspection, size_t process,
			   struct isotop_open_files *part)
{
	const struct findings *findings = &inspection->findings[process];

	if (findings->count == 0)
		return;

	const struct isotop_file **files = vector_at(&inspection->rows, findings->first);

	qsort(files, findings->count, sizeof(*files), compare_files);
	for (size_t i = 0; i < findings->count; i++) {
		if (i > 0 && compare_files(&files[i - 1], &files[i]) == 0)
			continue;
		part->open_files++;
		part->deleted_bytes += files[i]->deleted ? files[i]->size_bytes : 0;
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

static int add_part(struct inspection *inspection)
{
	size_t process = inspection->process;
	struct isotop_scan *scan = inspection->scan;
	const struct findings *findings = &inspection->findings[process];
	const struct isotop_open_files *before =
		scan_part(scan, ISOTOP_SOURCE_OPEN_FILES, PARTS, process);
	struct isotop_open_files *part = isotop_scan_add(scan, PARTS, process);

	if (!part)
		return -ENOMEM;
	part->reading = findings->reading;
	if (part->reading.state != ISOTOP_STATE_KNOWN)
		return 0;
	part->fd_count = (uint32_t)inspection->list.count;
	count_distinct(inspection, process, part);
	if (before && !findings->relisted) {
		part->fd_limit = before->fd_limit;
		part->fd_limit_state = before->fd_limit_state;
		return 0;
	}
	return read_limit(scan_procfs(scan), isotop_scan_process(scan, process)->pid, part);
}

static int scan_open_files(struct isotop_scan *scan, void *state)
{
	static const struct inspector inspector = {
		.source = ISOTOP_SOURCE_OPEN_FILES,
		.option = "open_files.budget",
		/* Others can write, rename and delete the files of a process that sleeps. */
		.idle_option = "open_files.idle_budget",
		.row_size = sizeof(struct isotop_file),
		.fd_offset = offsetof(struct isotop_file, fd),
		.selects = has_path,
		.examine = examine,
		.finish = add_part,
	};
	CLEANUP(inspection_free) struct inspection inspection = { scan, &inspector };

	return inspection_run(&inspection);
}

const struct isotop_file *open_files_of(const struct isotop_scan *scan, size_t process,
					const struct descriptors *list, size_t *count)
{
	const struct progress *progress =
		scan_part(scan, ISOTOP_SOURCE_OPEN_FILES, INSPECTED_PROGRESS, process);

	*count = 0;
	if (!progress || progress->listed_ns != list->reading.time_ns || progress->next_fd)
		return NULL;
	return isotop_scan_rows(scan, ISOTOP_SOURCE_OPEN_FILES, FILES, process, count);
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
	{ 0 },
};

static const struct isotop_table tables[] = {
	[FILES] = { .name = "files",
		    .description = "One row for each descriptor of a regular file",
		    .columns = file_columns,
		    .row_size = sizeof(struct isotop_file) },
	[INSPECTED_PROGRESS] = INSPECTION_TABLE("open_files"),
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
	.flags = ISOTOP_ON_BY_DEFAULT | SOURCE_KEEPS_DATES,
	.tables = tables,
	.options = options,
	.scan = scan_open_files,
};
