#include "terminal.h"

#include <stdint.h>

#include "grid.h"

#define GO_HOME "\033[H"
#define ERASE_LINE "\033[2K"
#define ERASE_BELOW "\033[J"

/* Returns the bytes of `*text` that make its next line on the screen, and steps over them. */
static size_t take_line(const char **text, struct screen screen)
{
	size_t width;
	size_t length = grid_measure(*text, screen.columns ? screen.columns : SIZE_MAX, &width);

	/* A letter that is wider than the screen is passed over. */
	*text += length || **text == '\n' ? length : 1;
	*text += **text == '\n';
	return length;
}

size_t terminal_height(const char *text, struct screen screen)
{
	size_t height = 0;

	for (; *text; height++)
		take_line(&text, screen);
	return height;
}

/* Line by line: erasing the whole screen flickers, and some terminals save it in history. */
char *terminal_redraw(const char *text, struct screen screen)
{
	struct draft drawn;

	fputs(GO_HOME, draft_open(&drawn));
	for (unsigned row = 1; *text && row < screen.rows; row++) {
		const char *line = text;
		size_t length = take_line(&text, screen);

		fprintf(drawn.stream, ERASE_LINE "%.*s\n", (int)length, line);
	}
	fputs(ERASE_BELOW, drawn.stream);
	return draft_close(&drawn);
}
