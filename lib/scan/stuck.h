/*
 * Reads that can hang. A scan announces each by a key for what it reads: a process, or something
 * with a name, such as a mount or a library. The thread that watches the scan can then see where it
 * is stuck, and later scans of the source skip that key until the read returns.
 *
 * Each stuck read holds a worker, and a dead mount can jam any number of processes. So once a read
 * of one process has stuck, scans that could wait for the same kind of lock are wary: they pass
 * over every process that has a thread in uninterruptible sleep, and spend no worker on it.
 */
#pragma once

#include "util/buffer.h"

/* Also the most that can be left behind. */
#define MAX_WORKERS 8

struct isotop_scan;

/* Within a scan. */
struct announcement {
	/* Set before it starts. */
	uint64_t stuck_keys[MAX_WORKERS];
	size_t stuck_count;
	bool wary;

	size_t passed_over;

	/* Shared with the thread that watches the scan. */
	_Atomic uint64_t key; /* What it has entered, or 0. */
	_Atomic(const char *) name;
	_Atomic int64_t since_ns;
};

bool key_is_process(uint64_t key);

/* What the scan or its helper has entered, with no progress there for so long; or else 0. */
uint64_t scan_key_held_for(const struct isotop_scan *scan, int64_t duration_ns);

/* Start that time anew. */
void scan_show_progress(struct isotop_scan *scan);

/* Add the words for what it has entered: "pid 7". */
void scan_describe_key(const struct isotop_scan *scan, uint64_t key, struct buffer *out);
