/* Reading text that should be UTF-8, and may be any bytes. */
#pragma once

#include "util/base.h"

/* In place of a code point: a byte that is no part of valid UTF-8. */
#define NOT_UTF8 UINT32_MAX
#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

/* Decode the character at the start of a text that is not empty, and return its length. */
size_t utf8_next(const char *text, uint32_t *code);
