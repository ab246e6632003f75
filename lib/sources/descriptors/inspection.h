/*
 * Looking at the descriptors that the walk has listed, under a budget. A pass that is cut resumes
 * inside its process, and the rows of the descriptors that it did not reach are carried over.
 */
#pragma once

#include "sources/descriptors/descriptors.h"
#include "util/vector.h"

/* The first tables of a source that inspects. INSPECTION_TABLE() declares the second. */
enum { INSPECTED_ROWS, INSPECTED_PROGRESS, INSPECTED_TABLES };

struct progress {
	struct isotop_reading reading;
	int64_t listed_ns;    /* The date of the walk's list when the pass began. */
	uint64_t fingerprint; /* The inspection's, at that time. */
	int32_t next_fd;      /* Where the budget cut the pass, or 0. */
	uint32_t failures;    /* Descriptors that could not be examined. */
};

extern const struct isotop_column progress_columns[];

#define INSPECTION_TABLE(source_name)                                             \
	{                                                                         \
		.name = source_name "_progress", .columns = progress_columns,     \
		.row_size = sizeof(struct progress), .flags = ISOTOP_TABLE_HIDDEN \
	}

#define INSPECTION_OPTION(source_name)                                                       \
	{                                                                                    \
		.name = source_name ".budget", .default_value = "65536",                     \
		.description = "The most descriptors to examine in one cycle", .minimum = 1, \
		.maximum = INT32_MAX                                                         \
	}

struct inspection;

struct inspector {
	uint64_t source;
	const char *option; /* The key of its budget. */
	const char *
		idle_option; /* Optional. A budget for looking again at lists that are unchanged. */
	size_t row_size;
	size_t fd_offset; /* Of the int32_t in a row. A row with a negative one is never carried. */

	/* Whether a descriptor is to be examined. The others cost nothing. */
	bool (*selects)(const struct descriptor *descriptor, void *data);
	/* Add its rows with inspection_add(). An error costs only this descriptor. */
	int (*examine)(struct inspection *inspection, const struct descriptor *descriptor);
	/* Optional. Whether to look again at a process whose list and fingerprint have not changed.
	 */
	bool (*is_due)(struct isotop_scan *scan, size_t process);
	/*
	 * Optional. Add the part of the process in hand, whose findings are open. Its rows are then
	 * packed at once, and so cannot be reached after inspection_run().
	 */
	int (*finish)(struct inspection *inspection);
};

/* What is known of one process after inspection_run(). */
struct findings {
	struct isotop_reading reading; /* For the source's part. */
	size_t first;
	size_t count;
	bool open; /* The source is to add its part. If not, it must add nothing for the process. */
	bool idle; /* It comes under `idle_option`. */
	bool kept; /* It would, but the walk vouches that its files are as they were. */
	bool relisted; /* The walk has read the process since the last pass began. */
};

/* The caller sets the first four, and leaves the rest at zero. */
struct inspection {
	struct isotop_scan *scan;
	const struct inspector *inspector;
	void *data;
	uint64_t fingerprint; /* A process that was inspected under another is due. */

	size_t process; /* The one being examined. */
	struct descriptors list;
	const struct descriptor_status *seen; /* Of the descriptor in hand, or NULL. */
	int links; /* Its folders `fd` and `fdinfo`, once they are needed. */
	int infos;
	struct buffer link;
	struct findings *findings; /* By process. */
	struct vector rows;	   /* Pointers. */
	size_t failures;
};

int inspection_run(struct inspection *inspection);
void inspection_free(struct inspection *inspection);

static inline const void *inspection_row(const struct inspection *inspection, size_t process,
					 size_t index)
{
	return *(const void **)vector_at(&inspection->rows,
					 inspection->findings[process].first + index);
}

/* The rest is for `examine`. Add a row with its descriptor's number set; NULL without memory. */
void *inspection_add(struct inspection *inspection, int32_t fd);

/* What the kernel has cached of the file behind a descriptor: no server or daemon is asked. */
int inspection_stat(struct inspection *inspection, int32_t fd, struct statx *status);

/* Whether the descriptor is open for reading (S_IRUSR) and for writing (S_IWUSR). */
int inspection_access(struct inspection *inspection, int32_t fd, uint16_t *access);

/* Replace the buffer's text with its fdinfo. */
int inspection_info(struct inspection *inspection, int32_t fd, struct buffer *text);

/*
 * Its path as it is now, without the mark that the kernel puts after a deleted one. Fails only for
 * want of memory or descriptors: a row that lacked its path for that would be kept for many cycles.
 */
int inspection_path(struct inspection *inspection, int32_t fd, bool deleted, const char **path,
		    uint8_t *state);

/* A device number in 32 bits, which is all that the kernel uses. */
uint32_t device_number(uint64_t major, uint64_t minor);

/* A descriptor's name in `fd` and `fdinfo`. Lives to the end of the full expression. */
struct fd_name {
	char text[12];
};

struct fd_name fd_name(int32_t fd);
