#include "os/mount_line.h"

#include "util/text.h"

/* mountinfo writes blanks, newlines and backslashes as three octal digits after a backslash. */
static const char *unescape(struct arena *strings, const char *word, size_t length)
{
	char *plain = arena_alloc(strings, length + 1);

	if (!plain)
		return "";
	for (size_t from = 0, to = 0; from < length; from++, to++) {
		const char *digits = word + from + 1;

		plain[to] = word[from];
		if (word[from] == '\\' && strspn(digits, "01234567") >= 3) {
			plain[to] = (char)((digits[0] & 7) << 6 | (digits[1] & 7) << 3 |
					   (digits[2] & 7));
			from += 3;
		}
	}
	return plain;
}

/* One blank comes before each field, so a mount with an empty source has two in a row. */
static bool take_field(const char **cursor, struct arena *strings, const char **field)
{
	if (**cursor != ' ')
		return false;

	size_t length = strcspn(++*cursor, " \n");

	*field = unescape(strings, *cursor, length);
	*cursor += length;
	return true;
}

bool mount_line_parse(const char *text, struct arena *strings, struct mount_line *line)
{
	if (!text_unsigned(&text, &line->id) || !text_unsigned(&text, &line->parent_id) ||
	    !text_device(&text, ":", &line->device) || !take_field(&text, strings, &line->root) ||
	    !take_field(&text, strings, &line->point))
		return false;

	/* Any number of tags, such as "shared:4", lie between the options and the dash. */
	const char *rest = memmem(text, strcspn(text, "\n"), " - ", 3);

	if (!rest)
		return false;
	rest += 2;
	return take_field(&text, strings, &line->options) &&
	       take_field(&rest, strings, &line->type) &&
	       take_field(&rest, strings, &line->source) &&
	       take_field(&rest, strings, &line->super_options);
}

int mount_lines_parse(const char *text, struct arena *strings, struct vector *lines)
{
	for (struct mount_line line; text; text = text_next_line(text)) {
		if (mount_line_parse(text, strings, &line) && vector_append(lines, &line) < 0)
			return -ENOMEM;
	}
	return strings->failed ? -ENOMEM : 0;
}
