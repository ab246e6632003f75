/*
 * Whether a process must be read again. With each reading the driver keeps the marks that the
 * process had just before. Comparing them with its present marks says what has changed, and a
 * source declares which changes make its reading stale.
 */
#pragma once

#include "util/base.h"

enum change {
	/* These three make every source read. */
	CHANGE_NEW = 1 << 0,
	CHANGE_AGE = 1 << 1,	    /* The reading has reached the source's maximum age. */
	CHANGE_UNFINISHED = 1 << 2, /* The last read was cut or skipped, or asked to be repeated. */

	CHANGE_RAN = 1 << 3,	     /* Its CPU clock has moved, or cannot be read. */
	CHANGE_EXEC = 1 << 4,	     /* It has another name, as it mostly does after an exec. */
	CHANGE_DESCRIPTORS = 1 << 5, /* The descriptor walk has listed it again. */
	CHANGE_FINGERPRINT = 1 << 6, /* The source's fingerprint of it differs. */
	CHANGE_POSSIBLE = 1 << 7,    /* There is no fingerprint to compare, so it may differ. */
};

/* A mark is 0 where it is not known. */
struct marks {
	uint64_t cpu_ns;
	uint64_t fingerprint;
	int64_t listed_ns;
	uint32_t name_hash;
};

struct last_read {
	struct marks marks;
	int64_t expires_ns;
	bool unfinished;
};

/* The changes that make a process due, or 0. `last` is NULL if it was never read. */
unsigned due_changes(unsigned invalidated_by, const struct last_read *last, const struct marks *now,
		     int64_t now_ns);
