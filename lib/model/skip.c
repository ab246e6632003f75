#include "model/skip.h"

#include <strings.h>

#include "util/text.h"

/* In the order of the bits. */
static const char *const skip_words[] = { "io", "sizes", "program", "exe", "cgroup", NULL };

int skip_parse(const char *list)
{
	int skipped = 0;
	size_t length;

	for (const char *item; (item = text_list_item(&list, &length));) {
		size_t i = 0;

		while (skip_words[i] &&
		       (strncasecmp(item, skip_words[i], length) != 0 || skip_words[i][length]))
			i++;
		if (!skip_words[i])
			return -EINVAL;
		skipped |= 1 << i;
	}
	return skipped;
}

const char *skip_check(const char *list)
{
	return skip_parse(list) < 0 ? "is not a list of program, exe, cgroup, io and sizes" : NULL;
}
