#include "util/text.h"

#include <sys/sysmacros.h>

static const char *skip_blanks(const char *text)
{
	while (*text == ' ' || *text == '\t')
		text++;
	return text;
}

/* 16 for what is no digit. */
static unsigned digit_value(char letter)
{
	if (letter >= '0' && letter <= '9')
		return (unsigned)(letter - '0');
	letter |= 0x20;
	return letter >= 'a' && letter <= 'f' ? (unsigned)(letter - 'a') + 10 : 16;
}

static inline bool read_digits(const char **cursor, const char *start, unsigned base, uint64_t *out)
{
	const char *next = start;
	uint64_t value = 0;

	for (unsigned digit; (digit = digit_value(*next)) < base; next++) {
		if (__builtin_mul_overflow(value, base, &value) ||
		    __builtin_add_overflow(value, digit, &value))
			return false;
	}
	if (next == start)
		return false;
	*cursor = next;
	*out = value;
	return true;
}

bool text_unsigned(const char **cursor, uint64_t *out)
{
	return read_digits(cursor, skip_blanks(*cursor), 10, out);
}

bool text_hex(const char **cursor, uint64_t *out)
{
	return read_digits(cursor, skip_blanks(*cursor), 16, out);
}

bool text_signed(const char **cursor, int64_t *out)
{
	const char *next = skip_blanks(*cursor);
	bool negative = *next == '-';
	uint64_t size;

	if (!read_digits(&next, next + negative, 10, &size) ||
	    size > (uint64_t)INT64_MAX + negative)
		return false;
	*cursor = next;
	*out = (int64_t)(negative ? 0 - size : size);
	return true;
}

bool text_decimal(const char **cursor, double *out)
{
	uint64_t whole;

	if (!text_unsigned(cursor, &whole))
		return false;

	double digits = (double)whole;
	double scale = 1;

	if (**cursor == '.') {
		for (++*cursor; digit_value(**cursor) < 10; ++*cursor) {
			if (scale < 1e15) {
				digits = digits * 10 + digit_value(**cursor);
				scale *= 10;
			}
		}
	}
	*out = digits / scale;
	return true;
}

bool text_size(const char **cursor, uint64_t *out)
{
	const char *next = *cursor;
	uint64_t value;

	if (!text_unsigned(&next, &value) ||
	    (text_skip(&next, "kB") && __builtin_mul_overflow(value, 1024, &value)))
		return false;
	*cursor = next;
	*out = value;
	return true;
}

bool text_device(const char **cursor, const char *separator, uint64_t *out)
{
	const char *next = *cursor;
	uint64_t major_number;
	uint64_t minor_number;

	if (!text_unsigned(&next, &major_number) || !text_skip(&next, separator) ||
	    !text_unsigned(&next, &minor_number) || (major_number | minor_number) > UINT32_MAX)
		return false;
	*cursor = next;
	*out = makedev((unsigned)major_number, (unsigned)minor_number);
	return true;
}

bool text_skip(const char **cursor, const char *literal)
{
	const char *start = skip_blanks(*cursor);
	size_t length = strlen(literal);

	if (strncmp(start, literal, length) != 0)
		return false;
	*cursor = start + length;
	return true;
}

const char *text_word(const char **cursor, size_t *length)
{
	const char *start = skip_blanks(*cursor);
	const char *end = start;

	while (*end && *end != ' ' && *end != '\t' && *end != '\n')
		end++;
	if (end == start)
		return NULL;
	*cursor = end;
	if (length)
		*length = (size_t)(end - start);
	return start;
}

const char *text_rest_of_line(const char *text, size_t *length)
{
	text = skip_blanks(text);
	*length = strcspn(text, "\n");
	while (*length && text[*length - 1] == ' ')
		--*length;
	return text;
}

bool text_is(const char *word, size_t length, const char *name)
{
	return strlen(name) == length && memcmp(word, name, length) == 0;
}

const char *text_next_line(const char *line)
{
	const char *end = strchr(line, '\n');

	return end && end[1] ? end + 1 : NULL;
}

const char *text_find_key(const char *text, const char *key)
{
	size_t length = strlen(key);

	for (const char *line = text; line; line = text_next_line(line)) {
		if (*line != *key || strncmp(line, key, length) != 0)
			continue;
		if (line[length] == ':' || line[length] == ' ' || line[length] == '\t')
			return line + length + 1;
	}
	return NULL;
}

bool text_field(const char *text, const char *key, uint64_t *out)
{
	const char *cursor = text_find_key(text, key);

	return cursor && text_size(&cursor, out);
}

const char *text_list_item(const char **cursor, size_t *length)
{
	static const char separators[] = ", \t\r\n";
	const char *start = *cursor + strspn(*cursor, separators);

	*length = strcspn(start, separators);
	*cursor = start + *length;
	return *length ? start : NULL;
}

bool text_range_list_has(const char *list, uint64_t number)
{
	for (uint64_t first; text_unsigned(&list, &first); text_skip(&list, ",")) {
		uint64_t last = first;

		if (text_skip(&list, "-") && !text_unsigned(&list, &last))
			return false;
		if (number >= first && number <= last)
			return true;
	}
	return false;
}

char *text_put_number(char *out, uint64_t number)
{
	char digits[20];
	size_t count = 0;

	do {
		digits[count++] = (char)('0' + number % 10);
		number /= 10;
	} while (number);
	while (count)
		*out++ = digits[--count];
	return out;
}
