#include "output/write.h"

#include <math.h>
#include <stdio.h>

#include "util/text.h"

bool is_control(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

static void write_digits(struct buffer *out, uint64_t number)
{
	char digits[20];

	buffer_append(out, digits, (size_t)(text_put_number(digits, number) - digits));
}

static void write_signed(struct buffer *out, int64_t number)
{
	if (number < 0)
		buffer_add(out, "-");
	write_digits(out, number < 0 ? -(uint64_t)number : (uint64_t)number);
}

void write_double(struct buffer *out, double number)
{
	char text[64];

	if (fabs(number) < 1e17 && number == trunc(number)) {
		write_signed(out, (int64_t)number);
		buffer_add(out, ".0");
		return;
	}
	for (int digits = 15; digits <= 17; digits++) {
		snprintf(text, sizeof(text), "%.*g", digits, number);
		if (strtod(text, NULL) == number)
			break;
	}

	/* Whatever the host's locale has for a decimal point, which can take several bytes. */
	size_t whole = strspn(text, "-0123456789");
	size_t point = strcspn(text + whole, "e0123456789");

	buffer_append(out, text, whole);
	buffer_add(out, point ? "." : "");
	buffer_add(out, text + whole + point);
}

void write_number(struct buffer *out, union isotop_value value, enum isotop_type type)
{
	if (type == ISOTOP_TYPE_DOUBLE)
		write_double(out, value.real);
	else if (type == ISOTOP_TYPE_INT32 || type == ISOTOP_TYPE_INT64)
		write_signed(out, value.integer);
	else
		write_digits(out, value.natural);
}

void write_json_string(struct buffer *out, const char *text)
{
	const char *unwritten = text;
	uint32_t code;

	buffer_add(out, "\"");
	for (size_t length; *text; text += length) {
		length = utf8_next(text, &code);
		if (code != NOT_UTF8 && code != '"' && code != '\\' && !is_control(code))
			continue;
		buffer_append(out, unwritten, (size_t)(text - unwritten));
		unwritten = text + length;
		if (code == NOT_UTF8)
			buffer_add(out, REPLACEMENT_CHARACTER);
		else
			buffer_format(out, is_control(code) ? "\\u%04x" : "\\%c", code);
	}
	buffer_add(out, unwritten);
	buffer_add(out, "\"");
}

void write_json_item(struct buffer *out)
{
	if (out->length && out->text[out->length - 1] != '{' && out->text[out->length - 1] != '[')
		buffer_add(out, ",");
}

void write_json_key(struct buffer *out, const char *key)
{
	write_json_item(out);
	write_json_string(out, key);
	buffer_add(out, ":");
}

void write_json_text(struct buffer *out, const char *key, const char *text)
{
	write_json_key(out, key);
	write_json_string(out, text);
}

int write_finish(struct buffer *text, int error, char **out)
{
	if (error)
		return error;
	if (!buffer_reserve(text, 0) || text->failed)
		return -ENOMEM;
	*out = text->text;
	*text = (struct buffer){ 0 };
	return 0;
}

void isotop_text_free(char *text)
{
	free(text);
}
