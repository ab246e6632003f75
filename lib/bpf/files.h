/* Descriptors as the BPF task_file iterator lists them. */
#pragma once

#include "bpf/feature.h"
#include "bpf/programs/fingerprint_records.h"
#include "bpf/programs/records.h"

/* Begin with file_listing_open() and end with file_listing_close(). */
struct file_listing {
	int iterator;
	int error; /* Why the listing ended early, or 0. */
	bool of_all;
	bool last_chunk;
	size_t position;
	struct buffer *chunk;
};

/* Of a process's main thread, or with `pid` 0 of all. One `chunk` can serve many listings. */
void file_listing_open(struct file_listing *listing, const struct feature *files, int32_t pid,
		       struct buffer *chunk);

/*
 * The next of one process, passing over those of lower pids. They come in the order of their
 * numbers, and are valid until the next call. NULL after its last, or on an error.
 */
const struct file_record *file_listing_next(struct file_listing *listing, int32_t pid);

void file_listing_close(struct file_listing *listing);

/* The text of its link in /proc/PID/fd. Empty for a socket or a pipe, and if it is too long. */
static inline const char *file_record_link(const struct file_record *record)
{
	return record->link_size ? (const char *)(record + 1) : "";
}

static inline struct file_size file_record_size(const struct file_record *record)
{
	return file_size_from((uint32_t)record->fd, record->file_system, record->size_bytes,
			      record->blocks, record->unwritten);
}
