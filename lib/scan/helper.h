/*
 * A second thread for a source's first scan, if that has many processes to read, as somebody is
 * then likely to be waiting. Later scans get none: its rows come from a heap of its own, and could
 * not fill the gaps that earlier scans have left.
 *
 * It reads them from the last to the first, while the scan's own thread
 * takes its turns as always, and each process goes to whichever claims it.
 *
 * The helper builds rows in a scan of its own, whose `lead` is the real one. The two share their
 * inputs, their progress and their cancellation, and the watcher sees what either has entered.
 */
#pragma once

#include "scan/visit.h"

struct helper {
	struct visit visit;	/* Its `scan` is set by helper_start(). */
	int64_t left;		/* Its part of the budget. */
	const uint8_t *changes; /* By process. */

	atomic_bool *claimed; /* By process. NULL unless it has been started. */
	struct thread *thread;
	int error;
};

/* False where it would not pay, or cannot be had. */
bool helper_start(struct helper *helper, struct isotop_scan *lead);

/* Whether the caller is the first to ask for the process. True if no helper has been started. */
bool helper_claim(struct helper *helper, size_t process);

/* Wait for it, also if it is stuck, and pass on its reasons. `error` is the lead's, and stops it.
 */
int helper_finish(struct helper *helper, int error);
