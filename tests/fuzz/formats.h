/* Strict readers of what the library writes. They share no code with its writers. */
#pragma once

#include "util/buffer.h"

/* The length of the UTF-8 character that starts a text, or 0 if there is none. */
size_t character_length(const char *text);

/* Whether that character can move the cursor, break the line or turn the direction of text. */
bool character_is_control(const char *text);

/* False if the text is not valid. Each string in it goes to `strings`, decoded, between NULs. */
typedef bool format_reader(const char *text, struct buffer *strings);

/* One object on each line, and no key twice in an object. */
format_reader read_json;

/* As many cells on each line, and none that a spreadsheet would run. */
format_reader read_csv;

format_reader read_prometheus;

/* Whether two lines of valid Prometheus text are of one series, or announce one family. */
bool repeats_series(const char *text);
