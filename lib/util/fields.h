/* Taking many numbers from a file of "key number" lines, such as meminfo, in one pass. */
#pragma once

#include <isotop/types.h>

#include "util/base.h"

struct field {
	const char *key;
	uint64_t *value; /* In bytes if "kB" follows the number. */
	/* Starts at zero. Fields can share a state, which is then known if all their values are. */
	uint8_t *state;
};

/*
 * The first line with a key counts. A key that is absent is unsupported, and a line with no number
 * unreadable. `text_state` says how the read of the text went; any but known goes to all fields.
 * There can be 32 fields.
 */
void fields_parse(const char *text, enum isotop_state text_state, const struct field *fields,
		  size_t count);
