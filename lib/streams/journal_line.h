/* From the fields of a journal entry to a row. */
#pragma once

#include <isotop/journal.h>

#include "util/buffer.h"

#define JOURNAL_MESSAGE_BYTES 4096

/* A row, with its text. */
struct journal_line {
	struct isotop_journal_line row;
	uint64_t time_us;
	char text[];
};

/*
 * Gives a field's value, which need last only until the next call. -ENOENT if there is none, and
 * another error if it cannot be read.
 */
typedef int (*journal_field_fn)(void *entry, const char *name, const char **value, size_t *length);

/* From malloc, or NULL. Whatever is not UTF-8, NUL too, becomes U+FFFD. */
struct journal_line *journal_line_parse(journal_field_fn field, void *entry, uint64_t time_us);
