/* Running a loaded iterator program. Functions return a negative errno. */
#pragma once

#include "util/buffer.h"

/* bpf(2). The kernel takes what lies beyond `size` to be zero. */
int bpf_request(int command, const void *request, size_t size);

/* Returns a link that covers one thread, or with `tid` 0 all in our pid namespace. */
int iterator_attach(int program, int32_t tid);

/* Returns a descriptor from which one pass can be read. */
int iterator_open(int link);

/* Append the next records, and return their size: 0 at the end. No record is split. */
int iterator_read(int iterator, struct buffer *records);
