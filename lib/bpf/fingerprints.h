/*
 * A number for each process that changes when some of its state does. One pass over all processes
 * costs a small part of reading that state, so only those whose fingerprint has moved need to be
 * read.
 */
#pragma once

#include "bpf/feature.h"
#include "bpf/programs/records.h"

/* Make a pass into `records`. If `feature` is NULL or the pass fails, every fingerprint is 0. */
void fingerprints_read(const struct feature *feature, struct buffer *records);

/* All zero if it is not known. */
struct fingerprint_record fingerprints_find(const struct buffer *records, int32_t pid);
