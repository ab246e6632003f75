/* What the examples share. Include it first. */
#pragma once

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <isotop/isotop.h>

#define MIB (1024.0 * 1024.0)

/* Exit on a negative errno. */
static inline void check(int result, const char *what)
{
	if (result < 0) {
		fprintf(stderr, "%s: %s\n", what, strerror(-result));
		exit(1);
	}
}

/* A process chooses its own name and paths, so they can hold a terminal's escape codes. */
static inline void print_text(const char *text)
{
	for (; *text; text++)
		putchar(*text >= ' ' && *text <= '~' ? *text : '?');
}

/* A collector that reads no slow source but those in `demand`. */
static inline struct isotop_collector *collector_for(const char *demand)
{
	struct isotop_options *options;
	struct isotop_collector *collector;

	check(isotop_options_new(&options), "options");
	check(isotop_options_set(options, "without", "all"), "without");
	check(isotop_options_set(options, "demand", demand), "demand");
	check(isotop_collector_new(options, &collector), "collector");
	isotop_options_free(options);
	return collector;
}

/* Finding nothing proves nothing where a source could not read everything. */
static inline void warn_of_gaps(const struct isotop_snapshot *snapshot, const char *source)
{
	const struct isotop_source_status *status =
		isotop_snapshot_find_source_status(snapshot, source);

	if (strcmp(status->state, "active") != 0)
		fprintf(stderr, "%s is %s: %s\n", source, status->state, status->reason);
}
