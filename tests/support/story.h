/* Gathering life events over many samples. Only those of the test's own children are kept. */
#pragma once

#include "support/support.h"

struct story {
	struct isotop_collector *collector;
	struct isotop_snapshot *last;
	pid_t family[4]; /* Events are kept if one of these is their process or its parent. */
	size_t count;
	const struct isotop_life_event *events[16384];
};

/* Sample until the source has said what delivers. The story lasts until the next is begun. */
struct story *story_begin(struct isotop_collector *collector);

/* The same, but skip the test where this kernel or user has no proc connector. */
struct story *story_begin_listening(struct isotop_collector *collector);

/* Take one more sample, and return the story. */
struct story *story_read(struct story *story);

/* The kinds of a pid's events so far, such as "fork exec exit". */
const char *story_of(const struct story *story, pid_t pid);

/* Sample until a pid has had an event of that kind, and return the last such. */
const struct isotop_life_event *story_await(struct story *story, pid_t pid, const char *kind);

/* How many descriptors this process has. */
size_t own_descriptors(void);
