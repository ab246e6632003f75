/*
 * Parsing the kernel's text, whatever the locale. Text ends at a NUL. A function that takes a
 * cursor skips spaces and tabs first, never a newline, and moves the cursor only if it succeeds.
 */
#pragma once

#include "util/base.h"

/* These fail where there is no digit, and on overflow. */
bool text_unsigned(const char **cursor, uint64_t *out);
bool text_signed(const char **cursor, int64_t *out);
bool text_hex(const char **cursor, uint64_t *out);
bool text_decimal(const char **cursor, double *out); /* "12.34" */

/* A number, in bytes if "kB" follows it. */
bool text_size(const char **cursor, uint64_t *out);

/* A dev_t, from a major and a minor number with `separator` between them. */
bool text_device(const char **cursor, const char *separator, uint64_t *out);

/* Step over `literal`. */
bool text_skip(const char **cursor, const char *literal);

/* Step over the next word and return it, with its length; NULL at the end of the line. */
const char *text_word(const char **cursor, size_t *length);

/* What is left of the line, without the blanks around it. */
const char *text_rest_of_line(const char *text, size_t *length);

/* Whether the `length` bytes at `word` are exactly `name`. */
bool text_is(const char *word, size_t length, const char *name);

/* The start of the line after this one, or NULL if there is none. */
const char *text_next_line(const char *line);

/* What follows `key` and a colon or a blank at the start of a line, or NULL. Whole keys only. */
const char *text_find_key(const char *text, const char *key);

/* text_size() of what is there. */
bool text_field(const char *text, const char *key, uint64_t *out);

/* Step over the next item of a list as people type one, with commas or blanks; NULL at its end. */
const char *text_list_item(const char **cursor, size_t *length);

/* Whether a list of CPUs such as "0-3,8" has this one. */
bool text_range_list_has(const char *list, uint64_t number);

/* Write up to 20 digits and no NUL, and return their end. For where snprintf shows in a profile. */
char *text_put_number(char *out, uint64_t number);
