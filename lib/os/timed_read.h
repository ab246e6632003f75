/*
 * Reading a file that may never answer, without holding up the sample.
 *
 * A thread of its own reads the file while the caller waits a quarter of a second. A read that
 * takes longer is left behind under a key, which names what is stuck. Until that read returns,
 * reads with the same key fail at once, so something stuck costs one wait and one thread.
 */
#pragma once

#include "os/file.h"

/* With so many left behind, every read fails at once. */
#define MAX_STUCK_READS 16

/* All zero is empty. */
struct timed_reads {
	struct timed_read *stuck[MAX_STUCK_READS];
	size_t stuck_count;
};

/* As file_read(), or -ETIMEDOUT. */
int timed_read(struct timed_reads *reads, uint64_t key, int at, const char *path,
	       struct buffer *text);

/* Does not wait: a thread that is still stuck cleans up after itself. */
void timed_reads_free(struct timed_reads *reads);
