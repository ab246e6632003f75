/* Reading the descriptors of one process for the walk: from BPF's records, or else from links. */
#pragma once

#include "bpf/files.h"
#include "scan/driver.h"
#include "sources/descriptors/descriptors.h"

/* The walk's tables. The descriptors themselves are each process's private items. */
enum { DESCRIPTOR_LISTS, DESCRIPTOR_DEVICES };

struct descriptor_reader {
	struct isotop_scan *scan;
	const struct feature *program; /* NULL without BPF. */
	bool wants_access;
	struct buffer text;
	struct vector statuses; /* Of the last read. Their links are among the notes. */

	/* The first scan reads every process, which one pass over all tasks does fastest. */
	bool *visited; /* By process. NULL if there is no such pass. */
	size_t swept;  /* The first process that it has yet to serve. */
	struct file_listing sweep;
	struct buffer sweep_chunk;
};

/* The caller sets the first two, and leaves the rest at zero. */
struct descriptor_read {
	struct visit *visit;   /* Its items get the descriptors. */
	bool presumes_sockets; /* To be those of the last list. Cleared if the table has changed. */
	int64_t count;
	uint32_t netns;
	uint64_t fingerprint; /* 0 unless BPF read them. */
	uint64_t sizes_hash;  /* The sum of the hashes of the sizes that a pass would report. */
	bool through_thread;  /* Its main thread has ended. */
};

void descriptor_reader_open(struct descriptor_reader *reader, struct isotop_scan *scan,
			    const struct feature *program);
void descriptor_reader_close(struct descriptor_reader *reader);

int descriptor_reader_read(struct descriptor_reader *reader, struct descriptor_read *read);

int descriptor_folder_open(const struct isotop_scan *scan, size_t process, bool through_thread,
			   const char *name);
