/* One column of an Arrow batch, built a cell at a time. */
#pragma once

#include "output/arrow_interface.h"
#include "query/selection.h"

/* Set `type`, and leave the rest zero. */
struct arrow_column {
	enum isotop_type type;
	size_t length;
	size_t null_count;
	struct buffer validity; /* A bit for each cell. */
	struct buffer values;	/* For text, the 32-bit offset at which each cell ends. */
	struct buffer text;
};

/* Arrow's letter for a type. */
const char *arrow_format(enum isotop_type type);

void arrow_column_add(struct arrow_column *column, struct cell cell);

/* Move the cells to an array, and leave the column empty. 0, -ENOMEM or -EOVERFLOW. */
int arrow_column_export(struct arrow_column *column, struct ArrowArray *out);

void arrow_column_free(struct arrow_column *column);
