/* Applying the changes that encoder.c writes. Nothing in a frame is trusted. */
#include "record/history.h"

/* The cells of a field that differ from what is expected, in the order of their rows. */
struct changes {
	struct bytes places;
	struct bytes *differences;
	size_t rows;
	size_t row; /* The next that differs, or `rows`. */
	size_t end; /* Of the stretch of rows that all differ. */
};

/* Cut a length, and that many bytes, off the front. */
static struct bytes take_bytes(struct bytes *in)
{
	uint64_t length = take_number(in, UINT64_MAX);

	if (length > (uint64_t)(in->end - in->next))
		length = bytes_fail(in);
	in->next += length;
	return (struct bytes){ in->next - length, in->next };
}

static void find_stretch(struct changes *changes)
{
	struct bytes *places = &changes->places;

	if (places->next == places->end) {
		changes->row = changes->rows;
		return;
	}
	changes->row = changes->end + (size_t)take_number(places, changes->rows - changes->end);
	changes->end = changes->row + (size_t)take_number(places, changes->rows - changes->row);
	if (changes->row == changes->end) {
		bytes_fail(places);
		changes->row = changes->rows;
	}
}

static void apply_before(struct changes *changes, uint64_t *cells, size_t end)
{
	while (changes->row < end) {
		cells[changes->row++] += unzigzag(take_number(changes->differences, UINT64_MAX));
		if (changes->row == changes->end)
			find_stretch(changes);
	}
}

static void read_field(struct bytes *in, const struct vector *runs, const struct grid *before,
		       const struct grid *grid, size_t field)
{
	struct changes changes = { take_bytes(in), in, grid->rows };
	uint64_t *cells = grid_field(grid, field);

	find_stretch(&changes);
	for (size_t i = 0, row = 0; i < runs->count; i++) {
		const struct run *run = vector_at(runs, i);
		size_t end = row + run->length;

		if (run->from_plus_one) {
			if (grid->cells != before->cells)
				memcpy(cells + row,
				       grid_field(before, field) + run->from_plus_one - 1,
				       run->length * sizeof(*cells));
			apply_before(&changes, cells, end);
			row = end;
		}
		for (; row < end; row++) {
			cells[row] = row ? cells[row - 1] : 0;
			apply_before(&changes, cells, row + 1);
		}
	}
	if (changes.places.failed)
		bytes_fail(in);
}

static int read_runs(struct bytes *in, size_t rows_before, struct vector *runs, size_t *rows)
{
	runs->count = 0;
	for (uint64_t left = take_number(in, MOST_ROWS); left; left--) {
		struct run run;

		run.length = (size_t)take_number(in, MOST_ROWS - *rows);
		run.from_plus_one = (size_t)take_number(in, rows_before);
		if (!run.length ||
		    (run.from_plus_one && run.from_plus_one - 1 + run.length > rows_before))
			return -EBADMSG;
		if (vector_append(runs, &run) < 0)
			return -ENOMEM;
		*rows += run.length;
	}
	return in->failed ? -EBADMSG : 0;
}

/* Where the rows are the same as before, their cells are changed in place. */
static int read_table(struct bytes *in, const struct recorded_table *table, struct grid *before,
		      struct vector *runs, struct extent *extent)
{
	struct grid grid = { 0 };
	int error = read_runs(in, before->rows, runs, &grid.rows);

	if (error || !extent_add(extent, table, grid.rows))
		return error ? error : -EBADMSG;

	bool in_place = runs->count == 1 && grid.rows == before->rows &&
			((struct run *)runs->items)->from_plus_one == 1;

	grid.cells = in_place ? before->cells : grid_allocate(table, grid.rows);
	if (!grid.cells)
		return -ENOMEM;
	for (size_t field = 0; grid.rows && !in->failed && field < table->field_count; field++)
		read_field(in, runs, before, &grid, field);
	if (!in_place)
		free(before->cells);
	*before = grid;
	return in->failed ? -EBADMSG : 0;
}

static int read_texts(struct bytes *in, struct history *history)
{
	struct bytes texts = take_bytes(in);
	int error = 0;

	while (!error && texts.next < texts.end) {
		const char *text = take_text(&texts);

		error = history_add_text(history, text, strlen(text));
	}
	return texts.failed || error == -E2BIG ? -EBADMSG : error;
}

static int read_names(struct bytes *in, const struct history *history, struct vector *names)
{
	names->count = 0;
	for (uint64_t left = take_number(in, MOST_NAMES); left; left--) {
		uint64_t text = take_number(in, history->text_offsets.count);

		if (vector_append(names, &text) < 0)
			return -ENOMEM;
	}
	return 0;
}

int history_decode(struct history *history, const struct description *description,
		   const struct buffer *content)
{
	struct bytes in = bytes_of(content);
	struct extent extent = { 0 };
	int error = read_texts(&in, history);

	history->head.time_ns = (int64_t)take_number(&in, INT64_MAX);
	history->head.horizon_ticks = take_number(&in, UINT64_MAX);
	history->head.sampler_pid = (int32_t)take_number(&in, INT32_MAX);
	for (size_t i = 0; !error && i < COUNT_OF(history->names); i++)
		error = read_names(&in, history, &history->names[i]);
	for (size_t i = 0; i < description->source_count; i++)
		history->states[i] = (uint8_t)take_number(&in, ISOTOP_STATE_NONE);
	for (size_t i = 0; !error && i < description->table_count; i++)
		error = read_table(&in, &description->tables[i], &history->grids[i], &history->runs,
				   &extent);
	return !error && (in.failed || in.next < in.end) ? -EBADMSG : error;
}
