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

/* A machine can have millions, so it is kept small. A number of 2^29 would take a table of 4 GiB.
 */
struct descriptor {
	struct isotop_reading reading;
	int32_t fd : 30;
	uint32_t kind : 2;
	uint32_t inode;	  /* Of a socket or a pipe. */
	const char *path; /* The text of the link if that may name a device, or else empty. */
};

/* What else the walk saw of a descriptor that is no socket. It is kept for that cycle only. */
struct descriptor_status {
	struct isotop_reading reading;
	const char *link; /* For DESCRIPTOR_PATH; empty if it is too long. */
	int32_t fd;

	/* The rest is zero unless BPF has read it, on a file system whose stat(2) says the same. */
	uint32_t device;
	uint64_t inode;
	uint64_t size_bytes;
	uint32_t links;
	uint16_t mode;
	uint8_t readable : 1;
	uint8_t writable : 1;
	uint8_t never_locked : 1;
};

struct descriptors {
	/* Pending before the walk has come to the process. Dependants copy this into their part. */
	struct isotop_reading reading;
	const struct descriptor *rows; /* In the order of their numbers. */
	size_t count;
	const struct descriptor_status *statuses;
	size_t status_count;

	/* Zero without BPF. */
	uint32_t netns;
	bool unchanged; /* Its files' sizes, links and paths are as they were when it was read. */
};

struct descriptors descriptors_of(const struct isotop_scan *scan, size_t process);

/* NULL unless the walk has seen it in this cycle. */
const struct descriptor_status *descriptors_status(const struct descriptors *list, int32_t fd);

/* Open the folder of a process that shows its descriptors, such as "fd", "fdinfo" or "ns". */
int descriptors_open_folder(const struct isotop_scan *scan, size_t process, const char *name);
