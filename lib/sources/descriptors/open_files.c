/* The source `open_files`: the regular files behind each process's descriptors. */
#include "sources/descriptors/open_files.h"

#include <sys/resource.h>

#include "model/snapshot.h"
#include "os/path_status.h"
#include "sources/descriptors/file_check.h"
#include "util/map.h"
#include "util/text.h"

enum { FILES, PARTS };

struct file_identity {
	uint64_t device;
	uint64_t inode;
};

struct files_scan {
	/* By identity: what only the kernel could tell. The second is a helper's. */
	struct map blocks[2];
	struct file_check check; /* For rows of an earlier scan, which no helper meets. */
};

static enum isotop_state parse_limit(const char *limits, uint64_t *limit)
{
	const char *cursor = text_find_key(limits, "Max open files");

	if (cursor && text_unsigned(&cursor, limit))
		return ISOTOP_STATE_KNOWN;
	return cursor && text_skip(&cursor, "unlimited") ? ISOTOP_STATE_NONE :
							   ISOTOP_STATE_UNREADABLE;
}

/* BPF cannot see the blocks of every file. The kernel is asked for those, once in a scan. */
static int ask_for_blocks(struct inspection *inspection, const struct isotop_file *file,
			  uint64_t *blocks)
{
	const struct file_identity identity = { file->device, file->inode };
	const struct visit *visit = inspection->visit;
	struct map *asked = &((struct files_scan *)visit->data)->blocks[visit->by_helper];
	uint64_t *known = map_find(asked, &identity);

	if (!known) {
		struct statx status;
		int error = inspection_stat_afresh(inspection, file->fd, &status);

		if (error)
			return error;
		/* The descriptor has been closed and used again since the walk. */
		if (status.stx_ino != file->inode || status_device(&status) != file->device)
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
	file->device = status_device(&status);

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

	part->open_files = 0;
	part->deleted_bytes = part->deleted_allocated_bytes = 0;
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

static int read_afresh(struct visit *visit)
{
	const struct isotop_open_files *last = visit_last_part(visit);
	struct inspection inspection = { visit, inspection_selects_paths, examine };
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

/* Keep the last rows, with the new figures of some. */
static int resize(struct visit *visit, size_t count, const struct vector *resized)
{
	struct isotop_open_files *part =
		scan_add_copy(visit->scan, PARTS, visit->process, visit_last_part(visit));
	int64_t now_ns = isotop_now_ns();

	visit_keep(visit, 0, INT32_MAX);
	if (!part || visit->rows.count != count)
		return -ENOMEM;

	struct isotop_file **rows = visit->rows.items;

	for (size_t i = 0; i < count; i++)
		rows[i]->reading.time_ns = now_ns;
	for (size_t i = 0; i < resized->count; i++) {
		const struct resized_file *now = vector_at(resized, i);

		rows[now->index]->size_bytes = now->size_bytes;
		rows[now->index]->allocated_bytes = now->allocated_bytes;
		rows[now->index]->allocated_state = (uint8_t)now->allocated_state;
	}
	count_distinct(&visit->rows, part);
	return 0;
}

/* Whether the last visit made a row for every regular file of the list as it stands. */
static bool has_all_rows(const struct visit *visit)
{
	const struct isotop_open_files *last = visit_last_part(visit);

	return !(visit->changes & ~(unsigned)(CHANGE_RAN | CHANGE_FINGERPRINT | CHANGE_POSSIBLE)) &&
	       last->reading.state == ISOTOP_STATE_KNOWN &&
	       !((const struct inspection_state *)visit->state)->failures;
}

static int read_process(struct visit *visit)
{
	struct file_check *check = &((struct files_scan *)visit->data)->check;
	size_t count;
	const struct isotop_file *rows = visit_last_rows(visit, &count);
	int holds = has_all_rows(visit) && (int64_t)count <= visit->most_items ?
			    file_check_rows(check, visit, rows, count) :
			    0;

	if (holds < 0)
		return holds;
	if (holds)
		return check->resized.count ? resize(visit, count, &check->resized) :
					      VISIT_UNCHANGED;
	visit->spent = 0;
	return read_afresh(visit);
}

/* A list with no file behind it has nothing that others could change. */
static uint64_t find_fingerprint(struct isotop_scan *scan, size_t process, void *data)
{
	struct descriptors list = descriptors_of(scan, process);

	return list.count ? list.fingerprint : 1;
}

static int scan_open_files(struct isotop_scan *scan, void *state)
{
	/*
	 * Others can write, rename and delete the files of a process that sleeps. One that runs can
	 * take up blocks that no fingerprint shows.
	 */
	static const struct driver driver = {
		.invalidated_by =
			CHANGE_DESCRIPTORS | CHANGE_RAN | CHANGE_FINGERPRINT | CHANGE_POSSIBLE,
		.max_age_ms = NO_MAX_AGE,
		.budget = "open_files.budget",
		.idle_budget = "open_files.idle_budget",
		.takes_helper = true,
		.state_size = sizeof(struct inspection_state),
		.keyed_table = FILES,
		.key_offset = offsetof(struct isotop_file, fd),
		.fingerprint = find_fingerprint,
		.read = read_process,
	};
	struct files_scan files = { { MAP(struct file_identity, uint64_t),
				      MAP(struct file_identity, uint64_t) },
				    FILE_CHECK(scan_procfs(scan)) };
	int error = inspection_scan(scan, ISOTOP_SOURCE_OPEN_FILES, &driver, &files);

	map_free(&files.blocks[0]);
	map_free(&files.blocks[1]);
	file_check_free(&files.check);
	return error;
}

static int compare_fd(const void *fd, const void *file)
{
	return COMPARE(*(const int32_t *)fd, ((const struct isotop_file *)file)->fd);
}

const struct isotop_file *open_files_find(const struct isotop_scan *scan, size_t process,
					  const struct descriptors *list, int32_t fd)
{
	struct driven found = driver_find(scan, ISOTOP_SOURCE_OPEN_FILES, process);
	const struct isotop_reading *part = found.part;
	size_t count;

	if (!part || part->time_ns != list->reading.time_ns || found.cut)
		return NULL;

	const struct isotop_file *files =
		driver_rows(scan, ISOTOP_SOURCE_OPEN_FILES, FILES, process, &count);

	return files ? bsearch(&fd, files, count, sizeof(*files), compare_fd) : NULL;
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
