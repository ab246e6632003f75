#include "record/segment.h"

#include <sys/stat.h>

#include "os/file.h"
#include "record/folder.h"
#include "record/format.h"

/* The magic number of a skippable zstd frame, the length of the rest of the mark, and our name. */
static const char signature[14] = { 0x59, 0x2a, 0x4d, 0x18, MARK_BYTES - 8, 0, 0, 0, 'i', 's',
				    'o',  't',	'o',  'p' };

enum {
	AT_FORMAT = 14,
	AT_KIND = 16,
	AT_START = 17,
	AT_INDEX = 20,
	AT_TIME = 24,
	AT_FRAME_BYTES = 32,
	AT_DESCRIPTION_HASH = 36,
	AT_CHECK = 40,
};

/* Past the year 9999, and far from the limits of time_t. */
#define LATEST_UNIX 1e12

static void store(char *bytes, size_t size, uint64_t number)
{
	for (size_t i = 0; i < size; i++)
		bytes[i] = (char)(number >> 8 * i);
}

static uint64_t load(const char *bytes, size_t size)
{
	uint64_t number = 0;

	for (size_t i = 0; i < size; i++)
		number |= (uint64_t)(uint8_t)bytes[i] << 8 * i;
	return number;
}

uint32_t format_hash(const char *bytes, size_t length)
{
	uint32_t hash = 2166136261U;

	for (size_t i = 0; i < length; i++)
		hash = (hash ^ (uint8_t)bytes[i]) * 16777619U;
	return hash;
}

int segment_put(struct buffer *out, struct compression *compression, struct mark mark,
		const struct buffer *content)
{
	size_t start = out->length;

	buffer_append(out, (char[MARK_BYTES]){ 0 }, MARK_BYTES);

	int error = content ? compression_pack(compression, content, out) : 0;

	if (error || out->failed)
		return error ? error : -ENOMEM;

	char *bytes = out->text + start;
	size_t frame_bytes = out->length - start - MARK_BYTES;

	memcpy(bytes, signature, sizeof(signature));
	store(bytes + AT_FORMAT, 2, FORMAT_VERSION);
	store(bytes + AT_KIND, 1, mark.kind);
	store(bytes + AT_START, 1, mark.start);
	store(bytes + AT_INDEX, 4, mark.index);
	store(bytes + AT_TIME, 8, bits_of_double(mark.time_unix));
	store(bytes + AT_FRAME_BYTES, 4, frame_bytes);
	store(bytes + AT_DESCRIPTION_HASH, 4, mark.description_hash);
	store(bytes + AT_CHECK, 4, format_hash(bytes, AT_CHECK));
	return frame_bytes > MOST_FRAME_BYTES ? -E2BIG : 0;
}

static bool parse_mark(const char *bytes, struct mark *mark)
{
	*mark = (struct mark){
		.kind = (uint8_t)bytes[AT_KIND],
		.start = (uint8_t)bytes[AT_START],
		.index = (uint32_t)load(bytes + AT_INDEX, 4),
		.time_unix = double_of_bits(load(bytes + AT_TIME, 8)),
		.frame_bytes = (uint32_t)load(bytes + AT_FRAME_BYTES, 4),
		.description_hash = (uint32_t)load(bytes + AT_DESCRIPTION_HASH, 4),
	};
	return memcmp(bytes, signature, sizeof(signature)) == 0 &&
	       load(bytes + AT_CHECK, 4) == format_hash(bytes, AT_CHECK) &&
	       mark->start <= START_CLOCK_STEP && mark->frame_bytes <= MOST_FRAME_BYTES &&
	       mark->time_unix > -LATEST_UNIX && mark->time_unix < LATEST_UNIX;
}

/* Returns how many bytes there were, or a negative errno. */
static ssize_t read_at(int fd, char *bytes, size_t length, int64_t offset)
{
	size_t done = 0;

	while (done < length) {
		ssize_t got = pread(fd, bytes + done, length - done, offset + (int64_t)done);

		if (got == 0)
			break;
		if (got < 0 && errno != EINTR)
			return last_error();
		done += got > 0 ? (size_t)got : 0;
	}
	return (ssize_t)done;
}

static bool can_follow(const struct segment *segment, const struct mark *mark)
{
	const struct mark *before = &segment->mark;

	if (!before->kind)
		return mark->kind == MARK_DESCRIPTION && mark->index == 0;
	return (mark->kind == MARK_SNAPSHOT || mark->kind == MARK_END) &&
	       mark->index == before->index + (before->kind == MARK_SNAPSHOT) &&
	       mark->description_hash == before->description_hash &&
	       mark->time_unix >= before->time_unix;
}

int segment_next(struct segment *segment)
{
	char bytes[MARK_BYTES];
	struct mark mark;

	if (segment->mark.kind == MARK_END)
		return -ENODATA;

	ssize_t got = read_at(segment->fd, bytes, MARK_BYTES, segment->offset);

	if (got <= 0)
		return got ? (int)got : -ENODATA;
	if (!segment->offset) {
		if (memcmp(bytes, signature, LEAST((size_t)got, sizeof(signature))) != 0)
			return -ENOEXEC;
		segment->format = got >= AT_KIND ? (uint16_t)load(bytes + AT_FORMAT, 2) : 0;
		if (segment->format > FORMAT_VERSION)
			return -EPROTONOSUPPORT;
	}
	if (got < MARK_BYTES)
		return -EINPROGRESS;
	if (!parse_mark(bytes, &mark) || !can_follow(segment, &mark))
		return -EBADMSG;

	int64_t end = segment->offset + MARK_BYTES + mark.frame_bytes;

	got = read_at(segment->fd, bytes, 1, end - 1);
	if (got <= 0)
		return got ? (int)got : -EINPROGRESS;
	segment->mark = mark;
	segment->offset = end;
	if (mark.kind == MARK_DESCRIPTION)
		segment->head = mark;
	return 0;
}

int segment_open(struct segment *segment, int folder, uint64_t number)
{
	struct stat status;

	*segment = (struct segment){ .number = number };
	segment->fd = openat(folder, segment_name(number).text,
			     O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (segment->fd < 0 || fstat(segment->fd, &status) < 0)
		return last_error();
	return S_ISREG(status.st_mode) ? segment_next(segment) : -ENOEXEC;
}

void segment_close(struct segment *segment)
{
	close_fd(&segment->fd);
	segment->fd = -1;
}

int segment_read(const struct segment *segment, struct compression *compression,
		 struct buffer *frame, struct buffer *out)
{
	size_t length = segment->mark.frame_bytes;

	buffer_clear(frame);
	if (!buffer_reserve(frame, length))
		return -ENOMEM;

	ssize_t got = read_at(segment->fd, frame->text, length, segment->offset - (int64_t)length);

	if (got < 0)
		return (int)got;
	frame->length = (size_t)got;
	return compression_unpack(compression, frame,
				  segment->mark.kind == MARK_DESCRIPTION ? MOST_DESCRIPTION_BYTES :
									   MOST_FRAME_BYTES,
				  out);
}

static bool read_end(const struct segment *segment, uint64_t size, struct mark *end)
{
	char bytes[MARK_BYTES];

	return read_at(segment->fd, bytes, MARK_BYTES, (int64_t)size - MARK_BYTES) == MARK_BYTES &&
	       parse_mark(bytes, end) && end->kind == MARK_END &&
	       end->description_hash == segment->head.description_hash &&
	       end->time_unix >= segment->head.time_unix;
}

struct summary segment_summarize(struct segment *segment, int folder, uint64_t number)
{
	struct summary summary = { number, .problem = segment_open(segment, folder, number) };
	struct segment walker = *segment;
	struct stat status;

	if (segment->fd >= 0 && fstat(segment->fd, &status) == 0)
		summary.bytes = (uint64_t)status.st_size;
	if (!summary.problem && !read_end(segment, summary.bytes, &walker.mark)) {
		walker = *segment;
		while (!(summary.problem = segment_next(&walker)))
			continue;
	}
	summary.head = segment->head;
	summary.snapshots = walker.mark.index + (walker.mark.kind == MARK_SNAPSHOT);
	summary.last_unix = walker.mark.time_unix;
	summary.finished = walker.mark.kind == MARK_END;
	if (summary.problem == -ENODATA)
		summary.problem = 0;
	return summary;
}

struct summary summary_of(int folder, uint64_t number)
{
	CLEANUP(segment_close) struct segment segment = NO_SEGMENT;

	return segment_summarize(&segment, folder, number);
}

void segment_explain(const struct segment *segment, int error, struct buffer *out)
{
	if (error == -ENOEXEC)
		buffer_add(out, "is not a segment of a recording");
	else if (error == -EPROTONOSUPPORT)
		buffer_format(out, "is of format %u, which is newer than this library's format %u",
			      segment->format, FORMAT_VERSION);
	else if (error == -EINPROGRESS)
		buffer_add(out, "is cut short");
	else if (error == -EBADMSG)
		buffer_add(out, "is damaged");
	else
		buffer_format(out, "cannot be read (%s)", error_text(error));
}
