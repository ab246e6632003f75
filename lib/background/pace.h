/*
 * When the next cycle starts. With the pace `period`, that is one period after the last has ended.
 * With `sample`, each sample allows one cycle, which is timed to end just before the next sample is
 * expected: its results are then as fresh as can be, and nothing runs while nobody samples.
 */
#pragma once

#include "util/base.h"

struct pace {
	bool by_sample;
	int64_t period_ns; /* The shortest pause, with either pace. */

	int64_t cycle_began_ns;
	int64_t cycle_ended_ns;
	int64_t sampled_ns;  /* The last sample. */
	int64_t interval_ns; /* Between the last two; 0 before the second. */
	int64_t waiting_ns;  /* The first sample since the last cycle began, or 0. */
};

/* As the `check` of the option. */
const char *pace_check(const char *value);

void pace_note_sample(struct pace *pace, int64_t now_ns);

/* NO_DEADLINE if no cycle is to come before another sample. */
int64_t pace_next_cycle_ns(const struct pace *pace);
