#include "streams/journal_line.h"

#include "util/text.h"
#include "util/utf8.h"

#define NAME_BYTES 256

/* Append as many whole characters as fit in `room`. False if that is not all. */
static bool append_text(struct buffer *text, const char *value, size_t length, size_t room)
{
	while (length) {
		char next[5] = "";
		uint32_t code = NOT_UTF8;
		size_t taken = *value ? utf8_next(memcpy(next, value, LEAST(length, 4)), &code) : 1;
		size_t given = code == NOT_UTF8 ? strlen(REPLACEMENT_CHARACTER) : taken;

		if (given > room)
			return false;
		buffer_append(text, code == NOT_UTF8 ? REPLACEMENT_CHARACTER : value, given);
		room -= given;
		value += taken;
		length -= taken;
	}
	return true;
}

static uint8_t field_state(int error)
{
	if (error)
		return error == -ENOENT ? ISOTOP_STATE_NONE : ISOTOP_STATE_UNREADABLE;
	return ISOTOP_STATE_KNOWN;
}

static uint8_t read_name(journal_field_fn field, void *entry, const char *name,
			 const char *otherwise, struct buffer *text)
{
	const char *value;
	size_t length;
	int error = field(entry, name, &value, &length);

	if (error == -ENOENT)
		error = field(entry, otherwise, &value, &length);
	if (!error)
		append_text(text, value, length, NAME_BYTES);
	buffer_append(text, "", 1);
	return field_state(error);
}

static uint8_t read_number(journal_field_fn field, void *entry, const char *name, uint64_t maximum,
			   int32_t *out)
{
	char digits[16] = "";
	const char *value;
	uint64_t number;
	size_t length;
	int error = field(entry, name, &value, &length);

	if (error)
		return field_state(error);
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
		.start_state = ISOTOP_STATE_NONE,
	};
	const char *value;
	size_t length;

	row.pid_state = read_number(field, entry, "_PID", INT32_MAX, &row.pid);
	row.priority_state = read_number(field, entry, "PRIORITY", 7, &row.priority);
	row.identifier_state = read_name(field, entry, "SYSLOG_IDENTIFIER", "_COMM", &text);
	row.unit_state = read_name(field, entry, "_SYSTEMD_USER_UNIT", "_SYSTEMD_UNIT", &text);
	row.message_state = field_state(field(entry, "MESSAGE", &value, &length));
	if (row.message_state == ISOTOP_STATE_KNOWN) {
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
