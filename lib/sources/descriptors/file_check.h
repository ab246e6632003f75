/*
 * Checking the rows of `files` of a process whose descriptors stand. Each row says which file is
 * open, so only that file's size and path are in question. The BPF pass answers for most file
 * systems. Otherwise the kernel is asked, by name where that is safe, and a file that many
 * processes hold is asked about once in a scan.
 */
#pragma once

#include <isotop/open_files.h>

#include "sources/descriptors/by_name.h"
#include "sources/descriptors/inspection.h"

/* The unit of st_blocks, on every file system. */
#define BLOCK_BYTES 512

/* The new figures of one row. */
struct resized_file {
	size_t index;
	uint64_t size_bytes;
	uint64_t allocated_bytes;
	enum isotop_state allocated_state;
};

/* For one scan. Begin with FILE_CHECK() and end with file_check_free(). */
struct file_check {
	struct vector resized; /* What the last file_check_rows() found. */
	struct by_name by_name;
	struct checked_file
		*recent; /* A fixed number of places; files that share one take turns. */
};

#define FILE_CHECK(procfs) \
	((struct file_check){ .resized = VECTOR(struct resized_file), .by_name = BY_NAME(procfs) })

/* 1 if the rows hold but for `resized`, 0 if they must be read afresh, or -ENOMEM. */
int file_check_rows(struct file_check *shared, struct visit *visit, const struct isotop_file *rows,
		    size_t count);

void file_check_free(struct file_check *check);
