/* Names as people type them: in any case, with '-' for '_', and now and then misspelt. */
#pragma once

#include "util/buffer.h"

/* Looks for `word` among the names that it is offered. Fill in the first two members. */
struct name_search {
	const char *word;
	size_t length;
	const char *nearest; /* NULL while none is near. */
	size_t distance;
	struct buffer offered; /* The first of the names. */
	size_t count;
	size_t shortened_length; /* Of `offered`, where a long list is cut. */
};

/* Whether the word, followed by `ending`, is this name. */
bool name_spells(const char *word, size_t length, const char *ending, const char *name);

/* Whether the word is this name, which must outlive the search. */
bool name_search_offer(struct name_search *search, const char *name);

/*
 * Add "unknown KIND 'word' (did you mean 'name'?); the KINDs are ..." to `error`. A long list is
 * cut.
 */
void name_search_explain(const struct name_search *search, const char *kind, struct buffer *error);

void name_search_free(struct name_search *search);

/* Whether the text is the pattern, in which '*' stands for anything. Case does not count. */
bool name_matches(const char *pattern, const char *text);

/* The same, but case counts: it tells paths apart, and the state T from t. */
bool name_matches_exactly(const char *pattern, const char *text);
