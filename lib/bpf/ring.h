/* The reading end of a BPF ring buffer. It takes no system call. */
#pragma once

#include "util/base.h"

/* All zero is closed. */
struct ring {
	_Atomic unsigned long *consumer;
	_Atomic unsigned long *producer; /* Its page is followed by the data, twice over. */
	size_t page_bytes;
	size_t capacity;
};

/* The largest capacity that a ring can have within so many bytes; at least a page. */
size_t ring_capacity(size_t bytes);

/* Close it even if this fails. */
int ring_open(struct ring *ring, int fd, size_t capacity);
void ring_close(struct ring *ring);

/*
 * Pass on the records that had been written when the call began. Returns false if it stopped
 * short, at a record that a program is still writing.
 */
bool ring_read(struct ring *ring, void (*take)(const void *record, size_t size, void *data),
	       void *data);
