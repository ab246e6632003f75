/*
 * The descriptor walk, for sources that need SOURCE_DESCRIPTORS. It reads links, or runs a BPF
 * iterator, so it cannot hang on a file system. The list of a process that has not run can be some
 * cycles old.
 */
#pragma once

#include "core/scan.h"

enum descriptor_kind {
	DESCRIPTOR_PATH, /* Any kind of file with a path: regular, folder, FIFO or device. */
	DESCRIPTOR_SOCKET,
	DESCRIPTOR_PIPE,
	DESCRIPTOR_OTHER, /* eventfd, epoll, a namespace and the like. */
};

/* A machine can have millions, so it is kept small. The kernel's numbers stay below 2^30. */
struct descriptor {
	struct isotop_reading reading;
	uint32_t fd : 30;
	uint32_t kind : 2;
	uint32_t inode;	  /* Of a socket or a pipe. */
	const char *path; /* The text of the link if that may name a device, or else empty. */
};

/* What the BPF walk saw of the file behind a descriptor. It is kept for one cycle only. */
struct descriptor_status {
	struct isotop_reading reading;
	uint64_t inode;
	uint64_t size_bytes;
	const char *link; /* Its text; empty if that is too long. */
	int32_t fd;
	uint32_t device; /* As stat(2) gives it. */
	uint32_t links;
	uint16_t mode;
	uint8_t readable : 1;
	uint8_t writable : 1;
	uint8_t ever_locked : 1;
};

struct descriptors {
	/* Pending before the walk has come to the process. Dependants copy this into their part. */
	struct isotop_reading reading;
	const struct descriptor *rows; /* In the order of their numbers. */
	size_t count;

	/* The rest comes free with the BPF walk, and is otherwise zero. */
	uint32_t limit; /* The soft one. */
	uint32_t netns;
	bool unchanged; /* Its files have the sizes, links and paths that they had when it was read.
			 */
	const struct descriptor_status *statuses;
	size_t status_count;
};

struct descriptors descriptors_of(const struct isotop_scan *scan, size_t process);

/* NULL unless the walk has seen it in this cycle, and stat(2) would say no more. */
const struct descriptor_status *descriptors_status(const struct descriptors *list, int32_t fd);

/* Open the folder of a process that shows its descriptors, such as "fd", "fdinfo" or "ns". */
int descriptors_open_folder(const struct isotop_scan *scan, size_t process, const char *name);
