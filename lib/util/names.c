#include "util/names.h"

#define LONGEST_WORD 63

/* A list of up to so many names is given whole. Of a longer one, a few are a taste. */
#define LONGEST_LIST 40
#define SHORTENED_LIST 8

/* Not tolower(), which follows the host's locale. */
static int lower(int letter)
{
	return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

static bool same_letter(int a, int b)
{
	return (a == '-' ? '_' : lower(a)) == (b == '-' ? '_' : lower(b));
}

static bool starts_with(const char *name, const char *word, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		if (!name[i] || !same_letter(word[i], name[i]))
			return false;
	}
	return true;
}

bool name_spells(const char *word, size_t length, const char *ending, const char *name)
{
	return starts_with(name, word, length) && strcmp(name + length, ending) == 0;
}

/* The fewest letters to add, drop, change or swap. Row `i % 3` is for `i` letters of the name. */
static size_t edit_distance(const char *word, size_t length, const char *name, size_t name_length)
{
	size_t rows[3][LONGEST_WORD + 1];
	size_t i = 0;

	for (size_t j = 0; j <= length; j++)
		rows[0][j] = j;
	for (; i < name_length; i++) {
		const size_t *above = rows[i % 3];
		size_t *row = rows[(i + 1) % 3];

		row[0] = i + 1;
		for (size_t j = 0; j < length; j++) {
			size_t best = LEAST(above[j + 1], row[j]) + 1;

			best = LEAST(best, above[j] + !same_letter(word[j], name[i]));
			if (i && j && same_letter(word[j], name[i - 1]) &&
			    same_letter(word[j - 1], name[i]))
				best = LEAST(best, rows[(i + 2) % 3][j - 1] + 1);
			row[j + 1] = best;
		}
	}
	return rows[i % 3][length];
}

/* SIZE_MAX if it is too far. A word that is only a piece of the name ranks after a slip. */
static size_t distance_to(const char *word, size_t length, const char *name)
{
	if (length == 0 || length > LONGEST_WORD)
		return SIZE_MAX;

	size_t distance = edit_distance(word, length, name, strlen(name));
	size_t slips = (length + 2) / 4;

	if (distance <= slips)
		return distance;
	for (const char *piece = name; length >= 3 && *piece; piece++) {
		if (starts_with(piece, word, length))
			return LONGEST_WORD + distance;
	}
	if (edit_distance(word, length, name, strcspn(name, "_.")) <= slips)
		return 2 * (size_t)LONGEST_WORD + distance;
	return SIZE_MAX;
}

bool name_search_offer(struct name_search *search, const char *name)
{
	size_t distance = distance_to(search->word, search->length, name);

	if (distance < (search->nearest ? search->distance : SIZE_MAX)) {
		search->nearest = name;
		search->distance = distance;
	}
	if (++search->count <= LONGEST_LIST) {
		buffer_separate(&search->offered, ", ");
		buffer_add(&search->offered, name);
	}
	if (search->count == SHORTENED_LIST)
		search->shortened_length = search->offered.length;
	return name_spells(search->word, search->length, "", name);
}

void name_search_explain(const struct name_search *search, const char *kind, struct buffer *error)
{
	buffer_format(error, "unknown %s '%.*s'", kind, (int)search->length, search->word);
	if (search->nearest)
		buffer_format(error, " (did you mean '%s'?)", search->nearest);
	if (search->count <= LONGEST_LIST)
		buffer_format(error, "; the %ss are %s", kind, buffer_text(&search->offered));
	else
		buffer_format(error, "; the %ss are %.*s and %zu more", kind,
			      (int)search->shortened_length, buffer_text(&search->offered),
			      search->count - SHORTENED_LIST);
}

void name_search_free(struct name_search *search)
{
	buffer_free(&search->offered);
}

static bool matches(const char *pattern, const char *text, bool exactly)
{
	const char *after_star = NULL;
	const char *retry = text;

	while (*text) {
		if (*pattern == '*') {
			after_star = ++pattern;
			retry = text;
		} else if (exactly ? *pattern == *text : lower(*pattern) == lower(*text)) {
			pattern++;
			text++;
		} else if (after_star) {
			pattern = after_star;
			text = ++retry;
		} else {
			return false;
		}
	}
	return !pattern[strspn(pattern, "*")];
}

bool name_matches(const char *pattern, const char *text)
{
	return matches(pattern, text, false);
}

bool name_matches_exactly(const char *pattern, const char *text)
{
	return matches(pattern, text, true);
}
