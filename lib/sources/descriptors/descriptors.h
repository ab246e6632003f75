/*
 * The descriptor walk, for sources that need SOURCE_DESCRIPTORS. It reads links, or runs a BPF
 * iterator, so it cannot hang on a file system. The list of a process that has not run, or whose
 * fingerprint stands, can be some cycles old.
 */
#pragma once

#include <sys/stat.h>

#include "bpf/programs/fingerprint_records.h"
#include "scan/scan.h"

enum descriptor_kind {
	DESCRIPTOR_PATH, /* Any kind of file with a path: regular, folder, FIFO or device. */
	DESCRIPTOR_SOCKET,
	DESCRIPTOR_PIPE,
	DESCRIPTOR_OTHER, /* eventfd, epoll, a namespace and the like. */
};

/* A machine can have millions, so it is kept small. */
struct descriptor {
	int32_t fd;
	uint32_t inode; /* Of a socket or a pipe. For a path, the low bits, or 0 if unseen. */
	uint8_t kind;
	bool never_locked; /* BPF has seen that the file has never had a lock. */
	uint16_t access; /* S_IRUSR and S_IWUSR, as it is open; 0 if the walk has not seen that. */
};

/* A descriptor whose path may name a device. */
struct device_descriptor {
	struct isotop_reading reading;
	const char *path;
	int32_t fd;
};

/* What else the walk saw of a DESCRIPTOR_PATH. It is kept for that cycle only. */
struct descriptor_status {
	const char *link; /* Empty if it is too long. */
	int32_t fd;

	/* The rest is zero unless BPF has read it, on a file system whose stat(2) says the same. */
	uint32_t device;
	uint64_t inode;
	uint64_t size_bytes;
	uint32_t blocks; /* As st_blocks, if `has_blocks`. */
	uint16_t mode;
	uint8_t links; /* Up to 255, which stands for any more. */
	bool has_blocks;
};

struct descriptors {
	/* Pending before the walk has come to the process. Dependants copy this into their part. */
	struct isotop_reading reading;
	/* The links of its sockets were not read, so `sockets` checks them: see presumption.h. */
	bool presumes_sockets;
	bool gone;	   /* It is pending because it has exited. */
	int64_t oldest_ns; /* Older than the reading if the list was read over several cycles. */
	const struct descriptor *rows; /* In the order of their numbers, as are the next two. */
	size_t count;
	const struct device_descriptor *devices;
	size_t device_count;
	const struct descriptor_status *statuses;
	size_t status_count;
	/* In place of those, what the BPF pass saw if the list was not read in this cycle. */
	const struct file_size *sizes;
	size_t size_count;

	/* It can be known where the descriptors are not. */
	uint32_t netns;
	int netns_error;
	/* Changes with its files' sizes, links and paths. 0 if that is not known in this cycle. */
	uint64_t fingerprint;
};

struct descriptors descriptors_of(const struct isotop_scan *scan, size_t process);

/* The `access` of a descriptor, from its name in an open folder "fd". */
int descriptor_read_access(int links, const char *name, uint16_t *access);

/* Whether a descriptor in an open folder "fd" is that socket. `text` is room for its link. */
bool descriptor_is_socket(int links, int32_t fd, uint32_t inode, struct buffer *text);

/* Open the folder of a process that shows its descriptors, such as "fd", "fdinfo" or ".". */
int descriptors_open_folder(const struct isotop_scan *scan, size_t process, const char *name);
