/* How much of a recording is kept, and deleting the rest. */
#pragma once

#include "util/base.h"

/* A segment holds at most this share of what is kept, so pruning takes little more than it must. */
#define KEEP_SHARE 8

/* INFINITY for no limit. */
struct keep {
	double seconds;
	double bytes;
};

/* Read "7d", "2G", or both with a comma between them. */
bool keep_parse(const char *text, struct keep *out);

/*
 * Delete the segments before the one that has just been begun which are too old, or leave it no
 * room to grow. A file that does not begin as a segment of our format does is left alone.
 */
int keep_prune(const struct keep *keep, int folder, uint64_t current, double now_unix);
