/* Cells of text, printed in aligned columns. */
#pragma once

#include <stdbool.h>

#include "fail.h"

struct grid {
	size_t column_count;
	struct grid_column {
		size_t width;
		bool to_the_right; /* Numbers are, and are never cut. */
	} * columns;
	struct draft cells; /* Row by row, each with a NUL after it. */
	size_t cell_count;
};

/* The grid must not move until it is printed. */
void grid_open(struct grid *grid, size_t column_count);

/* Begin the next cell, and give the stream to print its text to. */
FILE *grid_cell(struct grid *grid);

/* A row of cells from any text. */
void grid_row(struct grid *grid, const char *const *texts);

/*
 * Print and release it. To fit a width other than 0, long texts are cut, and then columns are left
 * off from the right. Returns how many were.
 */
size_t grid_print(struct grid *grid, size_t width, FILE *out);

/* The bytes of the longest start of a line that fits `room`, and the width that it takes. */
size_t grid_measure(const char *text, size_t room, size_t *width);
