/* Going through the processes under a budget, so that the urgent come first and none starves. */
#pragma once

#include "scan/scan.h"

struct budget {
	const char *option; /* The key that sets it, for the reason. */
	int64_t amount;	    /* In whatever `visit` counts: descriptors, threads, nanoseconds. */

	/* Read one process. Returns what it spent, which may exceed `left`, or a negative errno. */
	int64_t (*visit)(struct isotop_scan *scan, size_t process, int64_t left, void *data);
	/* Optional. False for a process that the caller has dealt with, at no cost. */
	bool (*wants)(struct isotop_scan *scan, size_t process, void *data);
	void *data;
};

/*
 * Visit processes until the budget is spent: half on the unread, the resuming and the busiest, and
 * the rest on those that have waited longest. Any that are not reached keep what they had, and the
 * source is then partial.
 */
int budget_spend(struct isotop_scan *scan, const struct budget *budget);
