#include "streams/journal_line.h"

#include "util/text.h"

#define NAME_BYTES 256
#define REPLACEMENT "\xef\xbf\xbd"

/* The length of the UTF-8 character that the bytes begin with; 0 if there is none, or NUL. */
static size_t character_length(const unsigned char *bytes, size_t length)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };

	if (*bytes < 0xc0 || *bytes > 0xf4)
		return *bytes > 0 && *bytes < 0x80;

	size_t needed = 2 + (*bytes >= 0xe0) + (*bytes >= 0xf0);
	uint32_t code = *bytes & (0x7fU >> needed);

	for (size_t i = 1; i < needed; i++) {
		if (i >= length || (bytes[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (bytes[i] & 0x3fU);
	}
	return code < least[needed] || code > 0x10ffff || code >> 11 == 0xd800 >> 11 ? 0 : needed;
}

/* Append as many whole characters as fit in `room`. False if that is not all. */
static bool append_text(struct buffer *text, const char *value, size_t length, size_t room)
{
	while (length) {
		size_t taken = character_length((const unsigned char *)value, length);
		size_t given = taken ? taken : strlen(REPLACEMENT);

		if (given > room)
			return false;
		buffer_append(text, taken ? value : REPLACEMENT, given);
		room -= given;
		value += GREATEST(taken, 1);
		length -= GREATEST(taken, 1);
	}
	return true;
}

static uint8_t read_name(journal_field_fn field, void *entry, const char *name,
			 const char *otherwise, struct buffer *text)
{
	const char *value;
	size_t length;
	bool found =
		field(entry, name, &value, &length) || field(entry, otherwise, &value, &length);

	if (found)
		append_text(text, value, length, NAME_BYTES);
	buffer_append(text, "", 1);
	return found ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_NONE;
}

static uint8_t read_number(journal_field_fn field, void *entry, const char *name, uint64_t maximum,
			   int32_t *out)
{
	char digits[16] = "";
	const char *value;
	uint64_t number;
	size_t length;

	if (!field(entry, name, &value, &length))
		return ISOTOP_STATE_NONE;
	value = memcpy(digits, value, LEAST(length, sizeof(digits) - 1));
	if (!text_unsigned(&value, &number) || (size_t)(value - digits) != length ||
	    number > maximum)
		return ISOTOP_STATE_UNREADABLE;
	*out = (int32_t)number;
	return ISOTOP_STATE_KNOWN;
}

struct journal_line *journal_line_parse(journal_field_fn field, void *entry, uint64_t time_us)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	struct isotop_journal_line row = {
		.reading = { .state = ISOTOP_STATE_KNOWN, .time_ns = isotop_now_ns() },
		.time_unix = (double)time_us / 1e6,
		.message_state = ISOTOP_STATE_NONE,
		.start_state = ISOTOP_STATE_NONE,
	};
	const char *value;
	size_t length;

	row.pid_state = read_number(field, entry, "_PID", INT32_MAX, &row.pid);
	row.priority_state = read_number(field, entry, "PRIORITY", 7, &row.priority);
	row.identifier_state = read_name(field, entry, "SYSLOG_IDENTIFIER", "_COMM", &text);
	row.unit_state = read_name(field, entry, "_SYSTEMD_USER_UNIT", "_SYSTEMD_UNIT", &text);
	if (field(entry, "MESSAGE", &value, &length)) {
		row.message_state = ISOTOP_STATE_KNOWN;
		row.truncated = !append_text(&text, value, length, JOURNAL_MESSAGE_BYTES);
		row.reading.partial = row.truncated;
	}

	struct journal_line *line = text.failed ? NULL : malloc(sizeof(*line) + text.length + 1);

	if (!line)
		return NULL;
	row.identifier = memcpy(line->text, buffer_text(&text), text.length + 1);
	row.unit = strchr(row.identifier, '\0') + 1;
	row.message = strchr(row.unit, '\0') + 1;
	line->row = row;
	line->time_us = time_us;
	return line;
}
