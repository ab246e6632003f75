#include "grid.h"

#include <stdint.h>
#include <string.h>
#include <wchar.h>

#include "human.h"

#define NARROWEST_TEXT 15

/* Texts are cut to this width if that saves a last column of text, such as the command. */
#define SQUEEZED_TEXT 10

void grid_open(struct grid *grid, size_t column_count)
{
	*grid = (struct grid){
		.column_count = column_count,
		.columns = allocated(calloc(column_count + 1, sizeof(*grid->columns))),
	};
	draft_open(&grid->cells);
}

FILE *grid_cell(struct grid *grid)
{
	if (grid->cell_count++)
		fputc('\0', grid->cells.stream);
	return grid->cells.stream;
}

void grid_row(struct grid *grid, const char *const *texts)
{
	for (size_t i = 0; i < grid->column_count; i++)
		print_inert(grid_cell(grid), texts[i]);
}

size_t grid_measure(const char *text, size_t room, size_t *width)
{
	size_t size = strcspn(text, "\n");
	size_t length = count_plain(text);

	length = length < room ? length : room;
	for (*width = length; length < size;) {
		wchar_t letter;
		size_t step = mbrtowc(&letter, text + length, size - length, &(mbstate_t){ 0 });

		if (step > size - length || *width + (size_t)wcwidth(letter) > room)
			break;
		*width += (size_t)wcwidth(letter);
		length += step;
	}
	return length;
}

/* With no text wider than `cap`. */
static size_t total_width(const struct grid *grid, size_t shown, size_t gap, size_t cap)
{
	size_t total = 0;

	for (size_t i = 0; i < shown; i++) {
		const struct grid_column *column = &grid->columns[i];

		total += (i ? gap : 0) +
			 (column->to_the_right || column->width < cap ? column->width : cap);
	}
	return total;
}

/* Returns the number of columns that fit, with the widest texts cut first. */
static size_t fit(struct grid *grid, size_t width, size_t *gap)
{
	size_t shown = grid->column_count;
	size_t cap = width;

	if (total_width(grid, shown, *gap, 2 * (size_t)NARROWEST_TEXT) > width)
		*gap = 1;

	bool squeezes = shown && !grid->columns[shown - 1].to_the_right &&
			total_width(grid, shown, *gap, SQUEEZED_TEXT) <= width;

	while (!squeezes && shown > 1 && total_width(grid, shown, *gap, NARROWEST_TEXT) > width)
		shown--;
	while (cap > 1 && total_width(grid, shown, *gap, cap) > width)
		cap--;
	for (size_t i = 0; i < shown; i++) {
		if (!grid->columns[i].to_the_right && grid->columns[i].width > cap)
			grid->columns[i].width = cap;
	}
	return shown;
}

/* Blanks are owed until some text follows them, so that no line ends in one. */
static void print_cell(FILE *out, const struct grid_column *column, const char *text, size_t *owed)
{
	size_t width;
	size_t length = grid_measure(text, column->width, &width);
	bool cut = text[length] != '\0';

	if (cut)
		length = grid_measure(text, column->width - 1, &width);

	size_t spare = column->width - width - cut;

	if (*text) {
		fprintf(out, "%*s%.*s%s", (int)(*owed + (column->to_the_right ? spare : 0)), "",
			(int)length, text, cut ? ">" : "");
		*owed = column->to_the_right ? 0 : spare;
	} else {
		*owed += spare;
	}
}

size_t grid_print(struct grid *grid, size_t width, FILE *out)
{
	char *cells = draft_close(&grid->cells);
	const char *cell = cells;
	size_t gap = 2;

	for (size_t i = 0; i < grid->cell_count; i++, cell += strlen(cell) + 1) {
		struct grid_column *column = &grid->columns[i % grid->column_count];
		size_t needed;

		grid_measure(cell, SIZE_MAX, &needed);
		if (needed > column->width)
			column->width = needed;
	}

	size_t shown = width ? fit(grid, width, &gap) : grid->column_count;

	cell = cells;
	for (size_t i = 0, owed = 0; i < grid->cell_count; i++, cell += strlen(cell) + 1) {
		size_t column = i % grid->column_count;

		owed = column ? owed + gap : 0;
		if (column < shown)
			print_cell(out, &grid->columns[column], cell, &owed);
		if (column + 1 == grid->column_count)
			fputc('\n', out);
	}
	free(cells);
	free(grid->columns);
	return grid->column_count - shown;
}
