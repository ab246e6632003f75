/*
 * The descriptor walk, for sources that need SOURCE_DESCRIPTORS. It only lists and reads links, so
 * it cannot hang on a file system. The list of a process that has not run can be some cycles old.
 */
#pragma once

#include "core/scan.h"

enum descriptor_kind {
	DESCRIPTOR_PATH, /* Any kind of file with a path: regular, folder, FIFO or device. */
	DESCRIPTOR_SOCKET,
	DESCRIPTOR_PIPE,
	DESCRIPTOR_OTHER, /* eventfd, epoll, a namespace and the like. */
};

struct descriptor {
	struct isotop_reading reading;
	int32_t fd;
	uint32_t kind;
	uint64_t inode;	  /* Of a socket or a pipe. */
	const char *path; /* The text of the link for DESCRIPTOR_PATH; empty if it is too long. */
};

struct descriptors {
	/* Pending before the walk has come to the process. Dependants copy this into their part. */
	struct isotop_reading reading;
	const struct descriptor *rows; /* In the order of their numbers. */
	size_t count;
};

struct descriptors descriptors_of(const struct isotop_scan *scan, size_t process);

/* Open the folder of a process that shows its descriptors, such as "fd", "fdinfo" or "ns". */
int descriptors_open_folder(const struct isotop_scan *scan, size_t process, const char *name);
