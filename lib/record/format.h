/* The numbers of the format, which docs/recording.md describes, and its two kinds of value. */
#pragma once

#include "util/buffer.h"

#define FORMAT_VERSION 1

/* The recorder keeps to these limits, and the reader checks them before it allocates. */
#define MOST_DESCRIPTION_BYTES (UINT32_C(4) << 20)
#define MOST_FRAME_BYTES (UINT32_C(256) << 20) /* Compressed or not. */
#define MOST_TEXT_BYTES (UINT32_C(256) << 20)  /* Of a segment, and in the cells of a snapshot. */
#define MOST_TEXTS (UINT32_C(1) << 24)	       /* Of a segment. */
#define MOST_ROWS (UINT32_C(1) << 21)	       /* Of a snapshot, in all tables and parts. */
#define MOST_CELLS (UINT32_C(1) << 26)	       /* Likewise. */
#define MOST_COLUMNS 1024		       /* Of a table. */
#define MOST_NAMES 1024			       /* In `sources`, and in `missing`. */

/* The time of a reading is stored in these ticks. */
#define READING_TICK_NS (10 * NS_PER_MS)

/* Seven bits to a byte, the lowest first. */
static inline void put_number(struct buffer *out, uint64_t number)
{
	char bytes[10];
	size_t length = 0;

	for (; number >= 0x80; number >>= 7)
		bytes[length++] = (char)(number | 0x80);
	bytes[length++] = (char)number;
	buffer_append(out, bytes, length);
}

/* NULL is written as an empty text. */
static inline void put_text(struct buffer *out, const char *text)
{
	buffer_append(out, text ? text : "", text ? strlen(text) + 1 : 1);
}

/* Bytes being parsed. After a failure all reads give 0 or "", so check once, at the end. */
struct bytes {
	const char *next;
	const char *end;
	bool failed;
};

static inline struct bytes bytes_of(const struct buffer *buffer)
{
	return (struct bytes){ buffer_text(buffer), buffer_text(buffer) + buffer->length };
}

static inline uint64_t bytes_fail(struct bytes *in)
{
	in->failed = true;
	in->next = in->end;
	return 0;
}

static inline uint64_t take_number(struct bytes *in, uint64_t most)
{
	uint64_t number = 0;

	for (unsigned shift = 0; shift < 64 && in->next < in->end; shift += 7) {
		uint8_t byte = (uint8_t)*in->next++;

		number |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return number <= most ? number : bytes_fail(in);
	}
	return bytes_fail(in);
}

/* Points into the bytes. */
static inline const char *take_text(struct bytes *in)
{
	const char *text = in->next;
	const char *nul = memchr(text, '\0', (size_t)(in->end - text));

	if (!nul) {
		bytes_fail(in);
		return "";
	}
	in->next = nul + 1;
	return text;
}

/* A difference as a number that is small if the difference is, whatever its sign. */
static inline uint64_t zigzag(uint64_t difference)
{
	return (difference << 1) ^ -(difference >> 63);
}

static inline uint64_t unzigzag(uint64_t number)
{
	return (number >> 1) ^ -(number & 1);
}

static inline uint64_t bits_of_double(double number)
{
	uint64_t bits;

	memcpy(&bits, &number, sizeof(bits));
	return bits;
}

static inline double double_of_bits(uint64_t bits)
{
	double number;

	memcpy(&number, &bits, sizeof(number));
	return number;
}
