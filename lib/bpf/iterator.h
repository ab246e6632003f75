/* Reading from a link of a feature's iterator. Functions return a negative errno. */
#pragma once

#include "bpf/feature.h"

/* Returns a descriptor from which one pass can be read. */
int iterator_open(const struct feature *feature, int link);

/* Append the next records, and return their size: 0 at the end. No record is split. */
int iterator_read(int iterator, struct buffer *records);

/* The most that one iterator_read() appends. */
size_t iterator_chunk_bytes(void);
