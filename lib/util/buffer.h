/* Growing text, with a NUL after it once anything has been put in. All zero is empty. */
#pragma once

#include <stdarg.h>

#include "util/base.h"

struct buffer {
	char *text;
	size_t length;
	size_t capacity;
	bool failed; /* Set by a failed allocation until it is cleared: check once, at the end. */
};

/* Make room for `more` bytes and a NUL. */
bool buffer_reserve(struct buffer *buffer, size_t more);

void buffer_append(struct buffer *buffer, const char *bytes, size_t length);
void buffer_add(struct buffer *buffer, const char *text);

/* Not for floating point, which printf writes in the host's locale. */
void buffer_format(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
void buffer_vformat(struct buffer *buffer, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

/* Begin an item of a list: adds `separator` unless the buffer is empty. */
void buffer_separate(struct buffer *buffer, const char *separator);

void buffer_clear(struct buffer *buffer);
void buffer_free(struct buffer *buffer);

/* Never NULL. */
static inline const char *buffer_text(const struct buffer *buffer)
{
	return buffer->text ? buffer->text : "";
}
