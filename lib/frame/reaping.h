/*
 * Counting a child's usage once.
 *
 * When a parent reaps a child, the kernel adds all that the child ever used to the parent's
 * counters. What the child's own rates have already shown becomes a discount, which raises the
 * baselines of the parent's rates. The parent may have been read just before it reaped, so a
 * discount that its counters do not cover yet waits for one more interval.
 */
#pragma once

#include "frame/process.h"
#include "util/map.h"

struct reaping {
	struct turnover turnover;
	bool settled;		 /* The turnover is that of a finished sample. */
	struct map heirs;	 /* From the pid of each departure to that of an ancestor. */
	struct vector discounts; /* Those that wait. */
};

struct reaping reaping_empty(void);
void reaping_free(struct reaping *reaping);

/* Begin a sample. The departures that a failed sample found are kept. */
void reaping_begin(struct reaping *reaping);

int reaping_note_departure(struct reaping *reaping, const struct process *process);

/* After all reads: give the discounts to the heirs among `processes`. */
int reaping_settle(struct reaping *reaping, const struct vector *processes, bool ends_interval);

/* For a process that `has_reaped`, just before its baselines may advance. */
int reaping_note_reaper(struct reaping *reaping, struct process *process, bool advances);
