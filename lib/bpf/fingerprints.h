/*
 * A number for each process that changes when some of its state does. One pass over all processes
 * costs a small part of reading that state, so only those whose fingerprint has moved need to be
 * read.
 */
#pragma once

#include "bpf/load.h"
#include "bpf/programs/records.h"

struct isotop_scan;

/* All zero is ready for use. The program is loaded at the first read. */
struct fingerprints {
	bool tried;
	int link;
};

/* Make a pass into `records`. Where that cannot be done, every fingerprint is 0. */
void fingerprints_read(struct fingerprints *fingerprints, struct isotop_scan *scan,
		       enum program kind, struct buffer *records);

/* All zero if it is not known. */
struct fingerprint_record fingerprints_find(const struct buffer *records, int32_t pid);

void fingerprints_close(struct fingerprints *fingerprints);
