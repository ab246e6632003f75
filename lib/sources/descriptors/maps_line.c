#include "sources/descriptors/maps_line.h"

#include <sys/sysmacros.h>

#include "util/text.h"

bool maps_line_parse(const char *text, struct maps_line *line)
{
	uint64_t major_number;
	uint64_t minor_number;
	size_t length;

	if (!text_hex(&text, &line->start) || !text_skip(&text, "-") ||
	    !text_hex(&text, &line->end) || line->end < line->start)
		return false;

	const char *access = text_word(&text, &length);

	if (!access || length != 4 || !text_word(&text, NULL) || !text_hex(&text, &major_number) ||
	    !text_skip(&text, ":") || !text_hex(&text, &minor_number) ||
	    !text_unsigned(&text, &line->inode))
		return false;
	line->device = makedev((unsigned)major_number, (unsigned)minor_number);
	line->readable = access[0] == 'r';
	line->writable = access[1] == 'w';
	line->executable = access[2] == 'x';
	line->shared = access[3] == 's';
	line->path = text + strspn(text, " ");
	line->path_length = strcspn(line->path, "\n");
	return true;
}
