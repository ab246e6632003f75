/* For sources on the driver that look at what is behind the descriptors that the walk lists. */
#pragma once

#include "scan/driver.h"
#include "sources/descriptors/descriptors.h"

#define INSPECTION_OPTION(source_name)                                                       \
	{                                                                                    \
		.name = source_name ".budget", .default_value = "65536",                     \
		.description = "The most descriptors to examine in one cycle", .minimum = 1, \
		.maximum = INT32_MAX                                                         \
	}

#define INSPECTION_STATX_FIELDS (STATX_TYPE | STATX_NLINK | STATX_INO | STATX_SIZE | STATX_BLOCKS)

/* What the private state of such a source starts with. */
struct inspection_state {
	uint32_t failures; /* Descriptors that could not be examined in the last pass. */
	int32_t error;	   /* Why the last of them could not. */
};

/* One visit. The caller sets the first three, and leaves the rest at zero. */
struct inspection {
	struct visit *visit;
	/* Whether a descriptor is to be examined. The others cost nothing. */
	bool (*selects)(const struct descriptor *descriptor, void *data);
	/* Add its rows with visit_add(). An error costs only this descriptor. */
	int (*examine)(struct inspection *inspection, const struct descriptor *descriptor);

	struct descriptors list;
	const struct descriptor_status *seen; /* Of the descriptor in hand, or NULL. */
	int links; /* The process's folders `fd` and `fdinfo`, once they are needed. */
	int infos;
	uint64_t mount_id; /* The last mount that was looked up, or 0. */
	bool is_overlay;
};

/* The `selects` for all descriptors that have a path. */
bool inspection_selects_paths(const struct descriptor *descriptor, void *data);

/* Examine the descriptors that this visit takes, and give the part the reading of the list. */
int inspection_run(struct inspection *inspection);

/* driver_run(), and then the reason if some descriptors could not be examined. */
int inspection_scan(struct isotop_scan *scan, uint64_t source, const struct driver *driver,
		    void *data);

/* For a visit that picks its own descriptors. It sets only `visit`. */
void inspection_begin(struct inspection *inspection);
void inspection_end(struct inspection *inspection);

/* The rest is for `examine`, or between those two. */

/*
 * What the kernel has cached of the file behind a descriptor: no server or daemon is asked. The
 * blocks are there only if the mask says so.
 */
int inspection_stat(struct inspection *inspection, int32_t fd, struct statx *status);

/* The same by a system call, whatever the walk has seen. */
int inspection_stat_afresh(struct inspection *inspection, int32_t fd, struct statx *status);

/* Whether the descriptor is open for reading (S_IRUSR) and for writing (S_IWUSR). */
int inspection_access(struct inspection *inspection, int32_t fd, uint16_t *access);

/* Replace the buffer's text with that of its link. */
int inspection_link(struct inspection *inspection, int32_t fd, struct buffer *link);

/* Replace the buffer's text with its fdinfo. */
int inspection_info(struct inspection *inspection, int32_t fd, struct buffer *text);

/*
 * Its path as it is now, without the mark that the kernel puts after a deleted one. `status` is
 * NULL if it is not known. Returns 1 if the file is deleted, and 0 if not. Fails only for want of
 * memory or descriptors: a row that lacked its path for that would be kept for many cycles.
 */
int inspection_path(struct inspection *inspection, int32_t fd, const struct statx *status,
		    const char **path, uint8_t *state);

/* A descriptor's name in `fd` and `fdinfo`. Lives to the end of the full expression. */
struct fd_name {
	char text[12];
};

struct fd_name fd_name(int32_t fd);
