/* The table of flags, and what was typed for each. arguments.c gives that its meaning. */
#pragma once

#include <isotop/isotop.h>

#define MOST_FLAGS 64

enum target { TO_FORMAT, TO_ACTION, TO_QUERY, TO_OPTIONS, TO_LOOP };

struct flag {
	const char *name;
	const char *value; /* What it takes, or NULL. A list has a comma here. */
	const char *help;
	enum target target;
	const char *key; /* In the query or the options. */
	int choice;	 /* The format or the action. */
	char letter;	 /* Of its short form, or 0. */
};

/* Up to one with no name. */
extern const struct flag flags[];

/* Each flag with its values in turn. A list is one value, however it was given. */
struct typed {
	struct values {
		char **texts;
		size_t count;
	} flags[MOST_FLAGS];
};

/* Exits on a usage error. The schema serves its hints. */
void typed_read(struct typed *typed, char **words, const struct isotop_schema *schema);
void typed_free(struct typed *typed);

/* The last value of a flag, or NULL if it was not given. */
const char *given(const struct typed *typed, const char *name);

/* All the values of a flag. */
const struct values *all_given(const struct typed *typed, const char *name);

/* Whether --set gives that option. */
bool given_setting(const struct typed *typed, const char *key);

/* The text of --help, to be freed. The man page, the manual and the completion follow it. */
char *flags_help(const struct isotop_schema *schema);
