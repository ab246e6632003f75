/* What both streams are: a thread that fills a bounded queue, and samples that empty it. */
#pragma once

#include "os/thread.h"
#include "scan/scan.h"
#include "util/vector.h"

struct stream;

/* How the thread has fared. */
struct stream_status {
	int error; /* -EAGAIN until it has said. */
	char reason[512];
};

struct stream_kind {
	const char *thread_name;
	const char *items; /* A plural, for the reason that tells of a loss. */
	void (*run)(struct stream *stream, void *data);
	void (*free_data)(void *data);
	/* Add the row for an item, which outlives the scan. */
	void (*add_row)(struct isotop_scan *scan, const void *item);
};

/* Takes over `data`, even if it returns NULL for lack of memory. */
struct stream *stream_new(const struct stream_kind *kind, size_t capacity, void *data);

int stream_start(struct stream *stream);

/* Tell the thread to end, and wait only a moment. Whoever is last frees the stream and its data. */
void stream_close(struct stream *stream);

/* Have the thread end by itself after so long, unless it was to end sooner. False once it is to. */
bool stream_linger(struct stream *stream, int64_t linger_ns);

/* Take that back. False if it is too late. */
bool stream_resume(struct stream *stream);

void stream_wake(struct stream *stream);

struct stream_status stream_status(struct stream *stream);

/* Add what is queued to a scan, if its sample delivers. Returns how much has been lost in all. */
uint64_t stream_hand_over(struct stream *stream, struct isotop_scan *scan);

/* The last item that was handed over, or NULL. */
const void *stream_last_handed(const struct stream *stream);

/* Forget what was handed over. Until then, every scan gets it again. */
void stream_delivered(struct stream *stream);

/* Queue an item from malloc, in place of the oldest if need be. NULL counts as a loss. */
void stream_push(struct stream *stream, void *item);

void stream_count_loss(struct stream *stream, uint64_t count);

void stream_report(struct stream *stream, int error, const char *format, ...) PRINTF_LIKE(3, 4);

/* For the thread: sleep until `fd`, if not negative, is readable. False when it is time to end. */
bool stream_wait(struct stream *stream, int fd, int64_t deadline_ns);
