/* What the tests of recordings share. */
#pragma once

#include "model/snapshot_builder.h"
#include "support/support.h"

/* The time of the demo's step 0. */
double demo_start_unix(void);

struct isotop_recorder *recorder_at(const char *path);
void add_demo(struct isotop_recorder *recorder, uint32_t first_step, uint32_t count);

/* The same with a recorder of its own. */
void record_demo(const char *path, uint32_t first_step, uint32_t count);

/* Warnings are appended to `log`, a line each. */
struct isotop_recording *recording_at(const char *path, struct buffer *log);

/* Every cell, state, owner and name must be the same, and every age within 10 ms. */
void assert_same_snapshot(const struct isotop_snapshot *expected,
			  const struct isotop_snapshot *found);

/* Read to the end, check each snapshot against the demo, and give their steps: "0 1 5". */
const char *demo_steps_in(struct isotop_recording *recording);
