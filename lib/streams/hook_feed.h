/* The mechanism `bpf`: the records of the life hooks, on their way to a tracker. For one thread. */
#pragma once

#include "bpf/hooks.h"
#include "bpf/ring.h"
#include "streams/tracker.h"

/* Prepare `hooks`, and zero the rest. */
struct hook_feed {
	struct hooks hooks;
	struct ring ring;
	struct tracker *tracker;
	uint64_t lost;
	struct map users; /* A USER_CACHE. */
	struct wall_clock clock;
};

/* On failure it is left closed, and the cause is added to `reason`. */
int hook_feed_open(struct hook_feed *feed, struct tracker *tracker, size_t buffer_bytes,
		   const struct census *census, struct buffer *reason);
void hook_feed_close(struct hook_feed *feed);

/* Readable while records wait. */
int hook_feed_fd(const struct hook_feed *feed);

/* Have the hooks take the scope of a census. */
int hook_feed_follow(struct hook_feed *feed, const struct census *census);

/* Pass on what waits. False if a record that was begun before the call is still to come. */
bool hook_feed_read(struct hook_feed *feed);

/* How many records have been lost since the last call. Fails once bpf(2) is barred. */
int hook_feed_take_losses(struct hook_feed *feed, uint64_t *lost);
