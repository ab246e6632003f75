#include "sources/process/commands.h"

#define MOST_EMPTY_LAST_ARGUMENTS 4

/*
 * A program that sets its title fills the rest of its old arguments with NULs, and these look like
 * empty arguments. A title is a single string, mostly with spaces; empty arguments come in few.
 */
static bool is_padding(const char *bytes, size_t text_length, size_t empty_count)
{
	if (empty_count > MOST_EMPTY_LAST_ARGUMENTS)
		return true;
	if (!empty_count || memchr(bytes, '\0', text_length))
		return false;
	return empty_count > 1 || memchr(bytes, ' ', text_length);
}

struct command_line command_line_parse(const char *bytes, size_t length, size_t limit)
{
	struct command_line line = { .length = LEAST(length, limit), .truncated = length > limit };

	if (line.length == 0)
		return line;
	if (bytes[line.length - 1] == '\0')
		line.length--;

	size_t text_length = line.length;

	while (text_length && bytes[text_length - 1] == '\0')
		text_length--;
	if (is_padding(bytes, text_length, line.length - text_length)) {
		line.length = text_length;
		line.truncated = line.truncated && bytes[limit] != '\0';
	}
	line.count = 1;
	for (size_t i = 0; i < line.length; i++)
		line.count += bytes[i] == '\0';
	return line;
}
