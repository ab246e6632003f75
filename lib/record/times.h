/* Times and lengths of time as people type and read them. */
#pragma once

#include "util/buffer.h"

/* Step over a length of time, such as "7d", "1h30m" or "5 minutes", and give it in seconds. */
bool take_duration(const char **cursor, double *seconds);

/*
 * Read a time. One with no date is on the day that puts it in the span from `first_unix` to
 * `last_unix`, or nearest to that. Returns NULL, or what is wrong: "is not a time".
 */
const char *time_parse(const char *text, double now_unix, double first_unix, double last_unix,
		       double *out);

/* Add a local time with its zone, in a form that time_parse() reads. */
void time_write(struct buffer *out, double time_unix);
