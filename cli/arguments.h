/* The command line. */
#pragma once

#include <isotop/isotop.h>

enum format { FORMAT_TEXT, FORMAT_PIDS, FORMAT_JSON, FORMAT_CSV, FORMAT_PROMETHEUS };

enum action {
	SHOW_SNAPSHOTS,
	SHOW_EVENTS,
	RECORD,
	SHOW_RECORDING,
	LIST_SOURCES,
	LIST_COLUMNS,
	LIST_OPTIONS,
	SHOW_SCHEMA,
	SHOW_HELP,
	SHOW_VERSION,
};

struct arguments {
	struct isotop_options *options;
	struct isotop_recording *recording; /* That of --replay, or NULL. */
	const struct isotop_schema *schema; /* Of the recording, or else of the options. */
	struct isotop_query *query;
	/* Picks the columns of --where and --sort, before any condition; NULL if there are none. */
	struct isotop_query *criteria;
	enum action action;
	enum format format;
	char *output; /* NULL for stdout. */
	char *pids;   /* The lists of --pid and --tree, or NULL. */
	char *users;  /* Likewise, of --user. */
	char *demand; /* These six are the values of the flags of their names, or NULL. */
	char *record;
	char *keep;
	char *at;
	char *since;
	char *until;
	int sample_ms;
	int timeout_ms;
	uint64_t count; /* Of snapshots or events. */
	bool follow;
	bool waits; /* At the end of a recording, for a recorder that is at work. */
	bool demo;
	bool groups;
	bool forest;
	bool no_header;
	bool sets_focus;
	bool picks_columns;
	bool picks_rows; /* It names tables or gives a top, so the screen's height cuts nothing. */
};

/* Exits on a usage error. Without `open_recording`, the folder of --replay is not looked at. */
void arguments_parse(struct arguments *arguments, char **words,
		     struct isotop_recording *(*open_recording)(const char *path));
void arguments_free(struct arguments *arguments);
