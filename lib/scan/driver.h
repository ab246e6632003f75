/*
 * The per-process driver: the one loop over processes. A source declares what makes its reading
 * stale, and supplies a function that reads one process (see visit.h). The driver picks the
 * processes that are due, orders them under the budget, announces each read, passes over what is
 * stuck, and keeps the rows of all the others, at no cost.
 */
#pragma once

#include "scan/visit.h"

#define NO_MAX_AGE (-1)

struct driver {
	/* Bits of enum change. CHANGE_DESCRIPTORS also waits for the walk to list a process. */
	unsigned invalidated_by;
	/* Spread out by pid. With 0, every process is due in every cycle. */
	int64_t max_age_ms;
	const char *max_age_option; /* Optional, in its place. */

	/* Optional. The key of an option that counts processes, or the items of visit_spend(). */
	const char *budget;
	bool budget_is_ms;
	/* Optional. A budget of their own for processes that are due only by CHANGE_POSSIBLE. */
	const char *idle_budget;
	/*
	 * Whether a second thread may share the first scan; see helper.h. That takes a budget of
	 * items. What `read` changes in its `data` must then be there twice, and be picked by the
	 * visit's `by_helper`.
	 */
	bool takes_helper;

	/* The private state of each process: a struct, and items that start with an int32_t key. */
	size_t state_size;
	size_t item_size;
	/* For a source that can be cut inside a process: its rows by key, and where the key is. */
	size_t keyed_table;
	size_t key_offset;

	/* Optional. Any state but known leaves a process unread, with a part in that state. */
	enum isotop_state (*select)(struct isotop_scan *scan, size_t process, void *data);
	/* Optional. A number that changes when the reading would, or 0. It reads no file. */
	uint64_t (*fingerprint)(struct isotop_scan *scan, size_t process, void *data);
	/* Whether it changes with all that a process can do, so CHANGE_RAN is only a stand-in. */
	bool fingerprint_covers_runs;
	/*
	 * Optional. The `notes` of a process that is not due, from the arena; or NULL. `memo` is as
	 * the call of the cycle before left it, or 0.
	 */
	const void *(*note)(struct isotop_scan *scan, size_t process, struct arena *arena,
			    uint16_t *memo, void *data);
	/*
	 * Returns 0, VISIT_UNCHANGED, VISIT_POSTPONED or a negative errno. An error leaves the
	 * process without rows if it has exited, fails the scan if we ran out of something, and is
	 * otherwise its state.
	 */
	int (*read)(struct visit *visit);
	/* Optional. Relates processes to each other, with driver_rows() and driver_amend(). */
	int (*finish)(struct isotop_scan *scan, void *data);
};

/* The `scan` of a source whose `data` is its driver. */
int driver_scan(struct isotop_scan *scan, void *driver);

/* The same for a source that prepares `data` for its callbacks. */
int driver_run(struct isotop_scan *scan, const struct driver *driver, void *data);

/* What the driver has for one process. */
struct driven {
	const void *part;  /* NULL if it is pending, and then so is the rest. */
	const void *state; /* NULL stands for all zero. */
	const void *items;
	size_t item_count;
	const void *notes;    /* From its read in this cycle, or from `note`; or NULL. */
	uint64_t fingerprint; /* 0 unless it is known to hold now. */
	int64_t read_ns;
	bool gone; /* It is pending because it has exited. */
	bool cut;  /* Its pass goes on in a later cycle. */
};

/* Of a source that this one depends on; or of this one, once its driver has read the processes. */
struct driven driver_find(const struct isotop_scan *scan, uint64_t source, size_t process);

/* The rows of one table as `read` left them. NULL if there are none. */
const void *driver_rows(const struct isotop_scan *scan, uint64_t source, size_t table,
			size_t process, size_t *count);

/*
 * For `finish`: open a process for more rows, in this cycle only, and return its part to change.
 * NULL if it is pending or the scan has failed. Rows of hidden tables are not published with it.
 */
void *driver_amend(struct isotop_scan *scan, size_t process);
