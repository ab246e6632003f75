#include "os/pressure.h"

#include "util/text.h"

static enum isotop_state parse_line(const char *text, const char *key, double *percent)
{
	const char *cursor = text_find_key(text, key);

	if (!cursor)
		return ISOTOP_STATE_UNSUPPORTED;
	if (!text_skip(&cursor, "avg10=") || !text_decimal(&cursor, percent) || *percent > 100)
		return ISOTOP_STATE_UNREADABLE;
	return ISOTOP_STATE_KNOWN;
}

struct pressure pressure_parse(const char *text)
{
	struct pressure pressure = { 0 };

	pressure.some_state = parse_line(text, "some", &pressure.some_percent);
	pressure.full_state = parse_line(text, "full", &pressure.full_percent);
	return pressure;
}

struct pressure_history pressure_parse_history(const char *text, const char *line)
{
	struct pressure_history history = { ISOTOP_STATE_UNSUPPORTED };
	const char *cursor = text_find_key(text, line);
	uint64_t total_us = 0;

	if (!cursor)
		return history;

	bool parsed = text_skip(&cursor, "avg10=") && text_decimal(&cursor, &history.percent_10s) &&
		      text_skip(&cursor, "avg60=") && text_decimal(&cursor, &history.percent_60s) &&
		      text_skip(&cursor, "avg300=") &&
		      text_decimal(&cursor, &history.percent_300s) &&
		      text_skip(&cursor, "total=") && text_unsigned(&cursor, &total_us);

	history.state = parsed ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_UNREADABLE;
	history.seconds = (double)total_us / 1e6;
	return history;
}
