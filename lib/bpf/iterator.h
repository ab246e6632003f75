/* Running a loaded iterator program. Functions return a negative errno. */
#pragma once

#include "bpf/load.h"
#include "util/buffer.h"

struct isotop_scan;

/* bpf(2). The kernel takes what lies beyond `size` to be zero. */
int bpf_request(int command, const void *request, size_t size);

/* Returns a link that covers one thread, or with `tid` 0 all in our pid namespace. */
int iterator_attach(int program, int32_t tid);

/* Returns a descriptor from which one pass can be read. */
int iterator_open(int link);

/* Append the next records, and return their size: 0 at the end. No record is split. */
int iterator_read(int iterator, struct buffer *records);

/* The most that one iterator_read() appends. */
size_t iterator_chunk_bytes(void);

/* Replace the buffer's contents with the records of a whole pass. */
int iterator_read_all(int link, struct buffer *records);

/* A spare program or a new one for a source, if the options and the proc root allow. A failure is
 * logged. */
int iterator_load(struct isotop_scan *scan, enum program program);
