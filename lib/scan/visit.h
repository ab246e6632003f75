/*
 * One read of one process, as a source on the driver sees it.
 *
 * A process can have more descriptors or threads than a budget allows. Such a source goes through
 * them in the order of their keys, and asks before each whether to read it. Where the budget cuts a
 * pass, the driver notes the key and marks the part partial, and the next visit starts there. The
 * rows and items of the keys that a visit does not read are those of the visit before.
 */
#pragma once

#include "scan/due.h"
#include "scan/scan.h"
#include "util/vector.h"

/* What `read` can return to keep the last rows and state. */
enum {
	VISIT_UNCHANGED = 1, /* It has found that they still hold. */
	VISIT_POSTPONED,     /* It has not looked, so their dates stay too. */
};

struct visit {
	struct isotop_scan *scan;
	const struct procfs *procfs;
	void *data; /* As given to driver_run(). */
	size_t process;
	int32_t pid;
	unsigned changes;  /* Why it is due. */
	int32_t start_key; /* Where this visit goes on with a pass, or 0. */
	bool first_pass;
	bool by_helper;	    /* See `takes_helper` in driver.h. */
	struct buffer text; /* Room to read files into. */

	/* The source's to change. */
	void *state;		/* Starts as the last visit left it, or all zero. */
	struct vector items;	/* Starts empty. Append in the order of the keys. */
	uint64_t fingerprint;	/* Starts as the `fingerprint` callback gave it. */
	int64_t most_items;	/* Starts as what is left of the budget. */
	const char *limited_by; /* The option that sets `most_items`. */
	bool again;		/* Read it in the next cycle too, whatever has changed. */

	/* Kept by the functions below. */
	struct vector rows; /* Pointers to the rows of the keyed table, added or kept. */
	int32_t cut_key;
	int64_t spent;
	_Atomic int64_t *shared_budget; /* What two threads have yet to draw, or NULL. */
	const void *notes;
	const struct driver *driver;
	const struct tracked *last;
};

/* Its part of `processes`, added at the first call. NULL if the scan has failed. */
void *visit_part(struct visit *visit);

/* Add a row to the keyed table, with its key set. NULL if the scan has failed. */
void *visit_add(struct visit *visit, int32_t key);

/* Whether this visit reads a key, which then costs 1. The first that does not fit cuts the pass. */
bool visit_spend(struct visit *visit, int32_t key);

/* Move a little of a shared budget to `most_items`. False if there is none, or nothing is left. */
bool visit_draw(struct visit *visit);

/* Forget the rows, items and spending of this visit so far. The part must be asked for again. */
void visit_restart(struct visit *visit);

/* Keep the last rows and items of a range of keys. */
void visit_keep(struct visit *visit, int32_t first_key, int32_t last_key);

/* For a source that lists every key: visit_spend(), or else visit_keep() of this one. */
bool visit_takes(struct visit *visit, int32_t key);

/* What the last read left: its part or NULL, the rows of its keyed table, and its items. */
const void *visit_last_part(const struct visit *visit);
const void *visit_last_rows(const struct visit *visit, size_t *count);
const void *visit_last_items(const struct visit *visit, size_t *count);

/* The last item with that key, or NULL. */
const void *visit_last_item(const struct visit *visit, int32_t key);

/* Where to put what `notes` points to: things for dependants that are too large to keep. */
struct arena *visit_note_arena(struct visit *visit);
