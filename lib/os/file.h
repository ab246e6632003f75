/* Reading files and folders. Functions return a negative errno; descriptors close on exec. */
#pragma once

#include <fcntl.h>
#include <sys/file.h> /* musl has LOCK_EX and its kind only here. */
#include <sys/stat.h>
/* musl has struct statx only since 1.2.5, and the kernel's header then clashes with it. */
#ifndef STATX_TYPE
#include <linux/stat.h>
#endif

#include <isotop/types.h>

#include "util/buffer.h"

/* The error of whatever needs netlink, in a build that has none. error_text() says so. */
#define ERROR_NO_LIBMNL ENOPKG

int file_open(int at, const char *path);
int file_open_directory(int at, const char *path);

/* Replace the buffer's text with a whole file. */
int file_read(int at, const char *path, struct buffer *buffer);

/* The same, but stop after `limit` bytes. */
int file_read_some(int at, const char *path, size_t limit, struct buffer *buffer);

/* Those two for a file that the kernel writes in one piece: no read is spent to find EOF. */
int file_read_record(int at, const char *path, struct buffer *buffer);
int file_read_some_of_record(int at, const char *path, size_t limit, struct buffer *buffer);

/*
 * Returns a file in memory that can be sealed, for a library that takes only a path. -EFBIG if the
 * host's limit on the size of files is below `size`, as a write past that would raise SIGXFSZ.
 */
int file_create_in_memory(const char *name, uint64_t size);

/* Read a file that starts with a number. -EBADMSG if it does not. */
int file_read_number(int at, const char *path, int64_t *out);

/*
 * statx() for the STATX_* fields in `wanted`, from the kernel's cache: a network or FUSE file
 * system is not asked, and nothing is mounted. Follows links.
 */
int file_status(int at, const char *path, unsigned wanted, struct statx *status);

/* Replace the buffer's text with the target of a link. */
int file_read_link(int at, const char *path, struct buffer *buffer);

/* The length of such a text without the mark that the kernel puts after a deleted file's path. */
size_t link_unmarked_length(const struct buffer *link);

/* A listing that allocates nothing. Begin with directory_open() and end with directory_close(). */
struct directory {
	int fd;
	int error; /* Why the listing ended early, or 0. */
	size_t position;
	size_t length;
	_Alignas(8) char entries[8192];
};

struct directory_entry {
	const char *name;
	uint64_t inode;
	int32_t number; /* The name as a number, or -1. */
	unsigned char type;
};

int directory_open(struct directory *directory, int at, const char *path);

/* Skips "." and "..". False at the end or on an error. */
bool directory_next(struct directory *directory, struct directory_entry *entry);

/* List a folder that is already open, or keep the error from opening it. */
int directory_adopt(struct directory *directory, int fd);

void directory_close(struct directory *directory);

/* The process behind a proc file has gone. */
static inline bool error_is_exit(int error)
{
	return error == -ENOENT || error == -ESRCH;
}

/* We ran out of something, which says nothing about what was being read. */
static inline bool error_is_exhaustion(int error)
{
	return error == -ENOMEM || error == -EMFILE || error == -ENFILE;
}

static inline bool error_is_refusal(int error)
{
	return error == -EACCES || error == -EPERM;
}

/* The state of a value whose read gave this result. Rule out the exit of a process first. */
enum isotop_state error_state(int error);

/* strerror(), but safe on any thread and in no locale's language. */
const char *error_text(int error);
