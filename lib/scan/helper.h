/*
 * A second thread for a source's first scan, if that has many processes to read, as somebody is
 * then likely to be waiting. The helper goes through the processes from the last to the first,
 * while the scan's own thread takes its turns as always. Each process goes to whichever claims it,
 * and both draw on one budget.
 *
 * The helper builds rows in a scan of its own, whose `lead` is the real one. The two share their
 * inputs, their progress and their cancellation, and the watcher sees what either has entered.
 *
 * Later scans get no helper. malloc gives each thread its own heap, so the helper's rows could not
 * reuse the memory that earlier scans have freed.
 */
#pragma once

#include "scan/visit.h"

/* The caller sets the first three. */
struct helper {
	struct visit visit; /* Its `scan` is set by helper_start(). */
	_Atomic int64_t left;
	const uint8_t *changes; /* By process. */

	atomic_bool *claimed; /* By process. */
	struct thread *thread;
	int error;
};

/* False where it would not pay, or cannot be had. If true, `lead` draws on its budget. */
bool helper_start(struct helper *helper, struct visit *lead);

/* For either thread: read a process, unless the other has claimed it or the budget is spent. */
int helper_share_turn(struct helper *helper, struct visit *visit, size_t process);

/* Wait for it, even if it is stuck. The lead's `error` stops it. Returns that, or its own. */
int helper_finish(struct helper *helper, int error);
