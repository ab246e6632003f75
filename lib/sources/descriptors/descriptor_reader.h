/* Reading the descriptors of one process for the walk: from BPF's records, or else from links. */
#pragma once

#include "bpf/files.h"
#include "sources/descriptors/descriptors.h"
#include "util/vector.h"

/* The walk's tables. The descriptors themselves are each process's scan_extra(). */
enum { DESCRIPTOR_LISTS, DESCRIPTOR_DEVICES };

struct descriptor_reader {
	struct isotop_scan *scan;
	int program; /* Negative without BPF. */
	bool wants_access;
	struct buffer text;
	struct vector rows;	/* Each read appends to these two. */
	struct vector statuses; /* Their links are in the scan's annex. */

	/* The first scan reads every process, which one pass over all tasks does fastest. */
	bool *visited; /* By process. NULL if there is no such pass. */
	size_t swept;  /* The first process that it has yet to serve. */
	struct file_listing sweep;
	struct buffer sweep_chunk;
};

/* The caller sets the first three, and leaves the rest at zero. */
struct descriptor_read {
	size_t process;
	int32_t start_fd;
	int64_t limit;

	int64_t count;
	int32_t next_fd; /* Where the limit cut it, or 0. */
	uint32_t netns;
	uint64_t fingerprint; /* 0 unless BPF read the whole table. */
	bool through_thread;  /* Its main thread has ended. */
};

void descriptor_reader_open(struct descriptor_reader *reader, struct isotop_scan *scan,
			    int program);
void descriptor_reader_close(struct descriptor_reader *reader);

int descriptor_reader_read(struct descriptor_reader *reader, struct descriptor_read *read);

int descriptor_folder_open(const struct isotop_scan *scan, size_t process, bool through_thread,
			   const char *name);
