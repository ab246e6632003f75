#include "bpf/files.h"

#include <limits.h>

/* From <linux/bpf.h>, where older headers lack it. */
enum { ITER_CREATE = 33 };

void file_listing_open(struct file_listing *listing, const struct feature *files, int32_t pid,
		       struct buffer *chunk)
{
	CLEANUP(close_fd) int link = feature_link_iterator(files, 0, pid);
	int iterator = link < 0 ? link : feature_request(files, ITER_CREATE, &link, sizeof(link));

	*listing = (struct file_listing){ iterator, LEAST(iterator, 0), pid == 0, .chunk = chunk };
	buffer_clear(chunk);
}

static bool fill(struct file_listing *listing)
{
	/* The kernel fills eight pages at a time. With room for them all, no record is split. */
	size_t room = 8 * (size_t)getpagesize();
	struct buffer *chunk = listing->chunk;

	if (listing->error || listing->last_chunk)
		return false;
	buffer_clear(chunk);
	listing->position = 0;
	if (!buffer_reserve(chunk, room)) {
		listing->error = -ENOMEM;
		return false;
	}

	ssize_t size = TEMP_FAILURE_RETRY(read(listing->iterator, chunk->text, room));

	if (size < 0) {
		listing->error = last_error();
		return false;
	}
	chunk->length = (size_t)size;
	/* In one table, the kernel stops short only at the end or for a record too large to fit. */
	listing->last_chunk =
		size == 0 ||
		(!listing->of_all && chunk->length + sizeof(struct file_record) + PATH_MAX < room);
	return size > 0;
}

const struct file_record *file_listing_next(struct file_listing *listing, int32_t pid)
{
	while (listing->position < listing->chunk->length || fill(listing)) {
		const struct file_record *record =
			(void *)(listing->chunk->text + listing->position);

		if (record->pid > pid)
			break;
		listing->position += sizeof(*record) + ((record->link_size + 7U) & ~7U);
		if (record->pid == pid)
			return record;
	}
	return NULL;
}

void file_listing_close(struct file_listing *listing)
{
	close_fd(&listing->iterator);
}
