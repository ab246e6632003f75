/* --record and --replay. These functions end the program on an error. */
#pragma once

#include "arguments.h"

struct isotop_recorder *record_begin(const struct arguments *arguments);
void record_add(struct isotop_recorder *recorder, const struct isotop_snapshot *snapshot);
void record_end(struct isotop_recorder *recorder);

/* Open a recording that reports its damage on stderr. */
struct isotop_recording *replay_open(const char *path);

/* All zero is before the first snapshot. */
struct replay {
	uint64_t read;
	uint64_t passed_over; /* For want of what the query needs. */
};

/* The next snapshot that the flags ask for, or NULL after the last. */
struct isotop_snapshot *replay_next(struct replay *replay, const struct arguments *arguments);

/* The text of --info, to be freed. */
char *view_recording(const struct arguments *arguments);
