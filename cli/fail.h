/* Messages, and giving up. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define EXIT_USAGE 2

/* One line on stderr. */
void warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

_Noreturn void fail(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Give up on a negative errno: "cannot WHAT: why". */
void check(int error, const char *what);

/* Give up on NULL, as out of memory. */
void *allocated(void *pointer);

/* Text that is being put together. It must not move until it is closed. */
struct draft {
	FILE *stream;
	char *text;
	size_t length;
};

FILE *draft_open(struct draft *draft);

/* The text, to be freed. */
char *draft_close(struct draft *draft);
