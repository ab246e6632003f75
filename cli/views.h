/* What is shown to people. Each view returns text to be freed. */
#pragma once

#include "arguments.h"
#include "sink.h"

/* The query's tables, or else the processes, with a status line. */
char *view_tables(const struct arguments *arguments, const struct isotop_snapshot *snapshot);

/* The pids of the rows of the query's tables, each once. */
char *view_pids(const struct arguments *arguments, const struct isotop_snapshot *snapshot);

char *view_sources(const struct isotop_snapshot *snapshot);
char *view_columns(const struct arguments *arguments);
char *view_options(const struct arguments *arguments);

/* Whether each view of the tables takes the place of the last on a terminal. */
bool view_redraws(const struct arguments *arguments);

/* Warn of each pid and user that was named and does not exist. False if that leaves no process. */
bool report_absent(const struct arguments *arguments, const struct isotop_snapshot *snapshot);

enum { STREAM_COUNT = 2 };

/* What has been shown of the streams so far. */
struct events {
	uint64_t count;
	uint64_t dropped[STREAM_COUNT];
	bool warned[STREAM_COUNT];
};

/* A line for each new event, and for each loss. Exits if no stream can be read. */
char *view_events(const struct arguments *arguments, const struct isotop_snapshot *snapshot,
		  struct events *events);
