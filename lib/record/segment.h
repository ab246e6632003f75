/*
 * A segment is one file: a description, a full snapshot, the changes that make each later snapshot,
 * and an end. Each of these has a mark of fixed size, which zstd's own tools skip. So the times of
 * a finished segment can be read from its first and last bytes, with nothing decompressed.
 */
#pragma once

#include "record/compression.h"

#define MARK_BYTES 44

enum mark_kind { MARK_DESCRIPTION = 1, MARK_SNAPSHOT = 2, MARK_END = 3 };

/* What lies between a segment and the snapshot that was added before it. */
enum segment_start { START_CONTINUES, START_RECORDER, START_PAUSE, START_CLOCK_STEP };

struct mark {
	uint8_t kind;
	uint8_t start;		   /* Of a description. */
	uint32_t index;		   /* How many snapshots the segment has before this mark. */
	double time_unix;	   /* Of the snapshot that follows; for the end, of the last. */
	uint32_t frame_bytes;	   /* Of the zstd frame that follows. */
	uint32_t description_hash; /* The same in all marks of a segment. */
};

/* FNV-1a. */
uint32_t format_hash(const char *bytes, size_t length);

/* Append a mark, and unless `content` is NULL, a frame with that content. */
int segment_put(struct buffer *out, struct compression *compression, struct mark mark,
		const struct buffer *content);

struct segment {
	int fd;
	uint64_t number;
	uint16_t format;
	struct mark head;
	struct mark mark; /* The last that was read. */
	int64_t offset;	  /* Of the mark after that one. */
};

#define NO_SEGMENT ((struct segment){ .fd = -1 })

/*
 * Open a segment and read its first mark. Besides the errors of segment_next(), -ENOEXEC is for a
 * file that is no segment, and -EPROTONOSUPPORT for one of a newer format. Close it in any case.
 */
int segment_open(struct segment *segment, int folder, uint64_t number);
void segment_close(struct segment *segment);

/*
 * Go to the next mark. Returns -ENODATA after the end mark and at the end of the file, -EINPROGRESS
 * if the file ends inside the mark or its frame, -EBADMSG for damage, or another errno. A failure
 * changes nothing, so the call can be repeated when the file has grown.
 */
int segment_next(struct segment *segment);

/* Read the frame of the present mark into `frame`, and its content into `out`. */
int segment_read(const struct segment *segment, struct compression *compression,
		 struct buffer *frame, struct buffer *out);

/* What the marks of a segment say of it. */
struct summary {
	uint64_t number;
	struct mark head;
	uint64_t bytes;
	uint32_t snapshots;
	double last_unix;
	bool finished;
	int problem; /* 0, or what kept the segment from being opened or followed to its end. */
};

/* Open a segment and sum it up. It is left at its first mark. */
struct summary segment_summarize(struct segment *segment, int folder, uint64_t number);

/* The same for a caller that wants nothing else of the segment. */
struct summary summary_of(int folder, uint64_t number);

/* Add what an error of these functions means to a text: "is damaged". */
void segment_explain(const struct segment *segment, int error, struct buffer *out);
