#include "sources/descriptors/file_check.h"

#include "os/path_status.h"
#include "util/text.h"

#define RECENT_PLACES 2048
#define MEMORY_FILE_PREFIX "/memfd:"

/* What this scan has found of a file whose path holds. */
struct checked_file {
	uint64_t key;
	uint64_t size_bytes;
	uint64_t blocks;
};

/* The check of one process. */
struct row_check {
	struct file_check *shared;
	struct inspection inspection;
	const struct isotop_file *end;
	size_t next_size; /* The first of the list's `sizes` that no row has passed. */
};

static bool is_file_of(const struct isotop_file *row, const struct statx *status)
{
	return status->stx_ino == row->inode && (status->stx_mask & STATX_BLOCKS) &&
	       status_device(status) == row->device && (status->stx_nlink == 0) == row->deleted;
}

static bool link_shows_path(struct inspection *inspection, const struct isotop_file *row)
{
	struct buffer *link = &inspection->visit->text;

	/* The walk's fingerprint covers the path. A memory file is in no folder that could move. */
	if (inspection->list.fingerprint ||
	    (row->deleted &&
	     strncmp(row->path, MEMORY_FILE_PREFIX, strlen(MEMORY_FILE_PREFIX)) == 0))
		return true;
	if (inspection_link(inspection, row->fd, link) < 0)
		return false;

	size_t length = link_unmarked_length(link);

	return (length < link->length) == row->deleted && text_is(link->text, length, row->path);
}

/* NULL if the descriptor has another file, or the file another path, or that cannot be told. */
static const struct checked_file *ask_kernel(struct row_check *check, const struct isotop_file *row)
{
	const uint64_t words[] = { row->device, row->inode, row->deleted,
				   hash_bytes(row->path, strlen(row->path)) };
	uint64_t key = hash_bytes(words, sizeof(words));
	struct checked_file *place = &check->shared->recent[key % RECENT_PLACES];
	const char *next_path = row + 1 < check->end ? row[1].path : NULL;
	struct statx status;

	if (place->key == key)
		return place;

	bool found = !row->deleted &&
		     by_name_stat(&check->shared->by_name, row->path, next_path,
				  (uint32_t)row->device, &status) &&
		     is_file_of(row, &status);

	if (!found && (inspection_stat_afresh(&check->inspection, row->fd, &status) < 0 ||
		       !is_file_of(row, &status) || !link_shows_path(&check->inspection, row)))
		return NULL;
	*place = (struct checked_file){ key, status.stx_size, status.stx_blocks };
	return place;
}

/* What the BPF pass has seen of a descriptor, or NULL. Ask in the order of their numbers. */
static const struct file_size *find_size(struct row_check *check, int32_t fd)
{
	const struct descriptors *list = &check->inspection.list;

	while (check->next_size < list->size_count && list->sizes[check->next_size].fd < fd)
		check->next_size++;
	return check->next_size < list->size_count && list->sizes[check->next_size].fd == fd ?
		       &list->sizes[check->next_size] :
		       NULL;
}

/* `now` starts with the row's figures. False as for ask_kernel(). */
static bool measure(struct row_check *check, const struct isotop_file *row,
		    struct resized_file *now)
{
	const struct file_size *seen = find_size(check, row->fd);
	bool has_size = seen && seen->matches_stat;

	/* The walk lists a process again when a file on such a descriptor grows. */
	if (row->fd >= SIZES_REPORTED && check->inspection.list.fingerprint)
		return true;
	if (has_size && seen->blocks_state == BLOCKS_AS_STAT) {
		*now = (struct resized_file){ now->index, seen->bytes,
					      (uint64_t)seen->blocks * BLOCK_BYTES,
					      ISOTOP_STATE_KNOWN };
		return true;
	}

	const struct checked_file *asked = ask_kernel(check, row);

	/* BPF shows the files of processes whose folders may be closed to us. */
	if (asked)
		*now = (struct resized_file){ now->index, asked->size_bytes,
					      asked->blocks * BLOCK_BYTES, ISOTOP_STATE_KNOWN };
	else if (has_size)
		*now = (struct resized_file){ now->index, seen->bytes, UINT64_MAX,
					      ISOTOP_STATE_UNREADABLE };
	/* The walk leaves out sizes that have not changed. */
	return asked || has_size ||
	       (check->inspection.list.fingerprint &&
		!(check->inspection.visit->changes & CHANGE_FINGERPRINT));
}

int file_check_rows(struct file_check *shared, struct visit *visit, const struct isotop_file *rows,
		    size_t count)
{
	struct row_check check = { shared, { visit }, count ? rows + count : NULL };
	int holds = 1;

	shared->resized.count = 0;
	if (!shared->recent && !(shared->recent = calloc(RECENT_PLACES, sizeof(*shared->recent))))
		return -ENOMEM;
	inspection_begin(&check.inspection);
	for (size_t i = 0; holds > 0 && i < count; i++) {
		const struct isotop_file *row = &rows[i];
		struct resized_file now = { i, row->size_bytes, row->allocated_bytes,
					    row->allocated_state };

		holds = visit_spend(visit, row->fd) && measure(&check, row, &now);
		if (holds &&
		    (now.size_bytes != row->size_bytes ||
		     now.allocated_bytes != row->allocated_bytes) &&
		    vector_append(&shared->resized, &now) < 0)
			holds = -ENOMEM;
	}
	inspection_end(&check.inspection);
	by_name_rest(&shared->by_name);
	return holds;
}

void file_check_free(struct file_check *check)
{
	vector_free(&check->resized);
	by_name_free(&check->by_name);
	free(check->recent);
}
