/* A machine of the test's own: namespaces, and a folder for its files. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* First in main(): run this program again through tests/sandbox, unless it is already inside. */
void sandbox_enter(char **arguments);

/* Skip the test, and say why, unless it runs as the machine's real root. */
void skip_unless_root(const char *why);

/* A path in the test's own folder, which anyone may read. Valid until the test ends. */
const char *scratch_path(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Write a file there, with the folders above it. */
void scratch_write(const char *name, const char *format, ...) __attribute__((format(printf, 2, 3)));
void scratch_write_bytes(const char *name, const void *bytes, size_t length);

void scratch_remove(void);

/* Formatted text that is valid until the test ends. */
const char *test_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The number of entries in a folder, such as /proc/self/fd. */
size_t count_entries(const char *path);

/* The number of this process's threads whose names start so. */
size_t count_threads(const char *prefix);

/* Whether all threads but the main one do. */
bool other_threads_sleep(void);
