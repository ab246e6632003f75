#include "formats.h"

#include "util/map.h"

#define DIGITS "0123456789"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz_" DIGITS

static bool is_between(char byte, unsigned low, unsigned high)
{
	return (unsigned char)byte >= low && (unsigned char)byte <= high;
}

size_t character_length(const char *text)
{
	unsigned char first = (unsigned char)*text;
	unsigned low = first == 0xe0 ? 0xa0 : first == 0xf0 ? 0x90 : 0x80;
	unsigned high = first == 0xed ? 0x9f : first == 0xf4 ? 0x8f : 0xbf;
	size_t length = first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;

	if (!is_between(*text, 0xc2, 0xf4))
		return is_between(*text, 1, 0x7f);
	for (size_t i = 1; i < length; i++, low = 0x80, high = 0xbf) {
		if (!is_between(text[i], low, high))
			return 0;
	}
	return length;
}

bool character_is_control(const char *text)
{
	if (is_between(text[0], 0xe2, 0xe2))
		return (is_between(text[1], 0x80, 0x80) && is_between(text[2], 0xa8, 0xae)) ||
		       (is_between(text[1], 0x81, 0x81) && is_between(text[2], 0xa6, 0xa9));
	return is_between(text[0], 0, 0x1f) || text[0] == 0x7f ||
	       (is_between(text[0], 0xc2, 0xc2) && is_between(text[1], 0x80, 0x9f));
}

static bool take(const char **at, const char *literal)
{
	const char *cursor = *at;

	while (*literal) {
		if (*cursor++ != *literal++)
			return false;
	}
	*at = cursor;
	return true;
}

static bool take_run(const char **at, const char *characters)
{
	const char *start = *at;

	while (**at && strchr(characters, **at))
		++*at;
	return *at > start;
}

static bool take_number(const char **at)
{
	take(at, "-");
	if (!(take(at, "0") || take_run(at, DIGITS)) || (take(at, ".") && !take_run(at, DIGITS)))
		return false;
	return !(take(at, "e+") || take(at, "e-")) || take_run(at, DIGITS);
}

/* Printable ASCII that no format escapes, in one step, as that is most of any output. */
static void take_plain(const char **at, struct buffer *strings)
{
	const char *start = *at;

	while (is_between(**at, ' ', '~') && **at != '"' && **at != '\\')
		++*at;
	buffer_append(strings, start, (size_t)(*at - start));
}

static bool take_character(const char **at, struct buffer *strings)
{
	size_t length = character_is_control(*at) ? 0 : character_length(*at);

	buffer_append(strings, *at, length);
	*at += length;
	return length > 0;
}

/* The four digits after "\u". The writer has no cause for a surrogate. */
static bool take_code(const char **at, struct buffer *strings)
{
	char digits[5] = "";
	char *end;
	unsigned long code = strtoul(memcpy(digits, *at, strnlen(*at, 4)), &end, 16);

	if (end != digits + 4 || code == 0 || code >= 0xd800)
		return false;
	*at += 4;
	if (code >= 0x800)
		buffer_format(strings, "%c%c", (int)(0xe0 | code >> 12),
			      (int)(0x80 | (code >> 6 & 0x3f)));
	else if (code >= 0x80)
		buffer_format(strings, "%c", (int)(0xc0 | code >> 6));
	buffer_format(strings, "%c", (int)(code < 0x80 ? code : 0x80 | (code & 0x3f)));
	return true;
}

enum quoting { QUOTING_JSON, QUOTING_CSV, QUOTING_LABEL };

static bool take_string(const char **at, enum quoting quoting, struct buffer *strings)
{
	bool valid = take(at, "\"");

	buffer_append(strings, "", 1);
	while (valid) {
		take_plain(at, strings);
		if (take(at, quoting == QUOTING_CSV ? "\"\"" : "\\\""))
			buffer_add(strings, "\"");
		else if (take(at, "\""))
			break;
		else if (quoting == QUOTING_JSON && take(at, "\\u"))
			valid = take_code(at, strings);
		else if (quoting != QUOTING_CSV && take(at, "\\"))
			valid = **at == '\\' && take_character(at, strings);
		else
			valid = take_character(at, strings);
	}
	return valid;
}

static bool is_new(struct map *seen, const char *start, const char *end)
{
	bool *found = map_insert(seen, &(uint64_t){ hash_bytes(start, (size_t)(end - start)) });

	return found && !*found && (*found = true);
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the writer's own nesting. */
static bool take_json(const char **at, struct buffer *strings)
{
	CLEANUP(map_free) struct map keys = MAP(uint64_t, bool);
	const char *end = take(at, "{") ? "}" : take(at, "[") ? "]" : NULL;

	if (!end && **at == '"')
		return take_string(at, QUOTING_JSON, strings);
	if (!end)
		return take(at, "null") || take(at, "true") || take(at, "false") || take_number(at);
	if (take(at, end))
		return true;
	do {
		const char *key = *at;

		if (*end == '}' && !(take_string(at, QUOTING_JSON, strings) &&
				     is_new(&keys, key, *at) && take(at, ":")))
			return false;
		if (!take_json(at, strings))
			return false;
	} while (take(at, ","));
	return take(at, end);
}

bool read_json(const char *text, struct buffer *strings)
{
	while (*text) {
		if (*text != '{' || !take_json(&text, strings) || !take(&text, "\n"))
			return false;
	}
	return true;
}

static bool take_cell(const char **at, struct buffer *strings)
{
	const char *inside = *at;

	if (take(&inside, "\"")) {
		take_run(&inside, " ");
		return !take_run(&inside, "=+-@") && take_string(at, QUOTING_CSV, strings);
	}
	if (**at == '-' || is_between(**at, '0', '9'))
		return take_number(at);
	take_run(at, NAME_CHARACTERS ": ");
	return true;
}

bool read_csv(const char *text, struct buffer *strings)
{
	for (size_t width = 0, cells = 0; *text; width = cells, cells = 0) {
		do {
			if (!take_cell(&text, strings))
				return false;
			cells++;
		} while (take(&text, ","));
		if (!take(&text, "\n") || (width && cells != width))
			return false;
	}
	return true;
}

static bool take_comment(const char **at, struct buffer *strings)
{
	if (take(at, "TYPE "))
		return take_run(at, NAME_CHARACTERS) &&
		       (take(at, " gauge") || take(at, " counter"));
	if (!take(at, "HELP ") || !take_run(at, NAME_CHARACTERS) || !take(at, " "))
		return false;
	buffer_append(strings, "", 1);
	do
		take_plain(at, strings);
	while (take_character(at, strings));
	return true;
}

static bool take_series(const char **at, struct buffer *strings)
{
	if (!take(at, "isotop_") || !take_run(at, NAME_CHARACTERS))
		return false;
	if (take(at, "{")) {
		do {
			if (!take_run(at, NAME_CHARACTERS) || !take(at, "=") ||
			    !take_string(at, QUOTING_LABEL, strings))
				return false;
		} while (take(at, ","));
		if (!take(at, "}"))
			return false;
	}
	return take(at, " ") && take_number(at);
}

bool read_prometheus(const char *text, struct buffer *strings)
{
	while (*text) {
		bool valid = take(&text, "# ") ? take_comment(&text, strings) :
						 take_series(&text, strings);

		if (!valid || !take(&text, "\n"))
			return false;
	}
	return true;
}

bool repeats_series(const char *text)
{
	CLEANUP(map_free) struct map seen = MAP(uint64_t, bool);

	for (size_t length; *text; text += length + 1) {
		length = strcspn(text, "\n");
		if (!is_new(&seen, text, memrchr(text, ' ', length)))
			return true;
	}
	return false;
}
