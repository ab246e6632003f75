/*
 * A number for each process that changes when some of its state does. One pass over all processes
 * costs a small part of reading that state, so only those whose fingerprint has moved need to be
 * read.
 */
#pragma once

#include "bpf/feature.h"
#include "bpf/programs/fingerprint_records.h"
#include "util/arena.h"
#include "util/vector.h"

/* One pass. All zero is an empty one, in which every fingerprint is 0. */
struct fingerprints {
	struct arena records; /* In pieces: one large block would not fit the holes in the heap. */
	struct vector by_pid; /* Pointers into `records`. */
};

/* Make a pass with either feature. What a failed pass has not reached stays unknown. */
void fingerprints_read(const struct feature *feature, struct fingerprints *pass);

void fingerprints_free(struct fingerprints *pass);

/* All zero if the process is not known. */
const struct fingerprint_record *fingerprints_find(const struct fingerprints *pass, int32_t pid);

static inline const struct file_size *fingerprint_sizes(const struct fingerprint_record *record)
{
	return (const void *)(record + 1);
}
