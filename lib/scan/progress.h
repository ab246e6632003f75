/*
 * What the driver remembers of a source from one scan to the next. No snapshot can reach it. Like a
 * result it is counted and, once its scan has ended, immutable, so a scan that is left behind in a
 * stuck read shares nothing that needs a lock with the scans that come after.
 */
#pragma once

#include "model/result.h"
#include "scan/due.h"
#include "util/arena.h"

/* A source's private state for one process: its struct, and after that its items. */
struct process_state {
	atomic_uint references;
	uint32_t item_count;
	uint32_t items_offset; /* In `bytes`. */
	_Alignas(8) char bytes[];
};

/* One process. All zero has never been read. */
struct tracked {
	struct record *record;	     /* The rows of its last read. Counted. */
	struct process_state *state; /* Counted. NULL stands for all zero and no items. */
	struct marks marks;	     /* From when the last pass over it began. */
	int64_t read_ns;
	int32_t cursor;	   /* The key at which a budget cut that pass, or 0. */
	uint16_t memo;	   /* For the source's `note`. A read clears it. */
	bool passed : 1;   /* Some pass has come to its end. */
	bool again : 1;	   /* The source asked to read it in the next cycle too. */
	bool skipped : 1;  /* A stuck read stood in the way. */
	bool excluded : 1; /* The source did not select it, and `record` says so. */
	bool gone : 1;	   /* It had exited when it was to be read. */
	bool vouched : 1;  /* The fingerprint in `marks` is known to hold in this cycle. */
};

struct progress {
	atomic_uint references;
	struct identity_set *scanned;
	struct arena notes[2]; /* The second is the helper's. */
	const void **notes_of; /* By process: what its read left for dependants there, or NULL. */
	void *scan_state;      /* In place of the rest, for a source that is not on the driver. */
	void (*release_scan_state)(void *state);
	bool turn_owed[2];	  /* For each budget; see budget.h. */
	struct tracked tracked[]; /* By index in the identity set. */
};

/* For these processes, with what `before` has of each, if it is given. NULL without memory. */
struct progress *progress_new(struct identity_set *scanned, const struct progress *before);

/* These take NULL. */
struct progress *progress_ref(struct progress *progress);
void progress_unref(struct progress *progress);

/* Keep a process's notes until the cycle ends. Without memory, their arena has failed. */
void progress_set_notes(struct progress *progress, size_t process, const void *notes,
			struct arena *arena);

/* Free its notes if the caller holds the only reference, and nobody can take another. */
void progress_drop_notes(struct progress *progress);

/* Put `next` in the place of an entry. The references in `next` become the entry's. */
void tracked_replace(struct tracked *entry, struct tracked next);

struct process_state *process_state_ref(struct process_state *state);
