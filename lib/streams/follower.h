/* The thread that follows the journal through libsystemd, and queues a journal_line per entry. */
#pragma once

#include "streams/stream.h"

struct follower_settings {
	uint64_t backlog;  /* How many entries back to start. */
	uint64_t after_us; /* Leave out those of them that are no newer than this. */
	char directory[];  /* Empty for this machine's own journal. */
};

/* As the `run` of a stream. */
void follower_run(struct stream *stream, void *settings);
