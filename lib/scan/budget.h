/*
 * Sharing out a budget among the processes that are due. Half goes to the urgent ones: the unread,
 * the resuming and the busiest. The rest goes to those that have waited longest, so none starves.
 * One urgent process can take the whole budget; the others are then owed a turn, and get all of the
 * next.
 */
#pragma once

#include "util/vector.h"

#define NO_BUDGET INT64_MAX

struct turn {
	size_t process;
	int64_t waiting_since_ns;
	double cpu_percent;
	bool unfinished; /* Never read, or resuming. */
	bool taken;
};

struct budget {
	int64_t amount; /* In whatever `take` counts: descriptors, threads, nanoseconds. */
	bool turn_owed; /* As the last scan left it, and then for the next. */

	/* Read one process. Returns what it spent, which may exceed `left`, or a negative errno. */
	int64_t (*take)(void *data, const struct turn *turn, int64_t left);
	void *data;
};

/* Take turns until the budget is spent, and mark those that were taken. */
int budget_spend(struct budget *budget, struct vector *turns);
