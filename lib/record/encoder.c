#include "record/encoder.h"

#include "model/row.h"

int encoder_begin(struct encoder *encoder, const struct description *description)
{
	encoder_free(encoder);
	encoder->text_numbers = MAP(uint64_t, uint64_t);
	encoder->keys = calloc(description->table_count + 1, sizeof(*encoder->keys));
	return encoder->keys ? history_begin(&encoder->history, description) : -ENOMEM;
}

void encoder_free(struct encoder *encoder)
{
	for (size_t i = 0; i < encoder->history.grid_count; i++)
		vector_free(&encoder->keys[i]);
	free(encoder->keys);
	history_free(&encoder->history);
	map_free(&encoder->text_numbers);
	buffer_free(&encoder->body);
	buffer_free(&encoder->places);
	buffer_free(&encoder->differences);
	*encoder = (struct encoder){ 0 };
}

static bool count_text(struct encoder *encoder, size_t length)
{
	encoder->text_bytes += length;
	if (encoder->text_bytes > MOST_TEXT_BYTES)
		encoder->error = -E2BIG;
	return !encoder->error;
}

/* Of two texts with one hash, the later takes the place of the earlier in the map. */
static uint64_t number_text(struct encoder *encoder, const char *text)
{
	size_t length = strlen(text);

	if (!length || !count_text(encoder, length))
		return 0;

	uint64_t hash = hash_bytes(text, length);
	uint64_t *number = map_insert(&encoder->text_numbers, &hash);

	if (!number) {
		encoder->error = -ENOMEM;
		return 0;
	}
	if (strcmp(history_text(&encoder->history, *number), text) != 0) {
		encoder->error = history_add_text(&encoder->history, text, length);
		*number = encoder->history.text_offsets.count;
	}
	return *number;
}

/* Most texts are the same as in the row above, and then need no lookup. */
static uint64_t cell_of(struct encoder *encoder, const void *row,
			const struct isotop_column *column, uint64_t above)
{
	union isotop_value value = row_value(row, column);

	if (column->type != ISOTOP_TYPE_STRING)
		return value.natural;
	if (strcmp(history_text(&encoder->history, above), value.text) != 0)
		return number_text(encoder, value.text);
	return count_text(encoder, strlen(value.text)) ? above : 0;
}

static void fill_grid(struct encoder *encoder, const struct isotop_snapshot *snapshot,
		      const struct recorded_table *table, const struct grid *grid)
{
	size_t process_count = isotop_snapshot_process_count(snapshot);
	size_t owner_above = 0;

	for (size_t i = 0; i < grid->rows; i++) {
		const struct isotop_reading *row = isotop_snapshot_row(snapshot, table->bound, i);
		size_t owner = table->bound->extends ?
				       0 :
				       isotop_snapshot_row_process(snapshot, table->bound, i);

		owner = LEAST(owner, process_count);
		grid_field(grid, FIELD_READING)[i] =
			row->state | (uint64_t)row->partial << 8 | (uint64_t)row->resuming << 16;
		grid_field(grid, FIELD_TIME)[i] =
			row->time_ns ? (uint64_t)row->time_ns / READING_TICK_NS + 1 : 0;
		grid_field(grid, FIELD_OWNER)[i] = owner - owner_above;
		owner_above = owner;
		for (size_t j = 0; j < table->column_count; j++) {
			const struct recorded_column *column = &table->columns[j];
			uint64_t *cells = grid_field(grid, table->first_column_field + j);

			if (column->state_field != FIELD_READING)
				grid_field(grid, column->state_field)[i] =
					*row_state(row, column->bound);
			cells[i] = cell_of(encoder, row, column->bound, i ? cells[i - 1] : 0);
		}
	}
}

/* In a table with no keys, the process and the object tell most rows apart. */
static bool tells_rows_apart(const struct isotop_column *column)
{
	return column->holder->keys ? column_is_key(column) :
				      column->flags & (ISOTOP_OWNER | ISOTOP_PEER | ISOTOP_OBJECT);
}

/* A part takes the hashes of the table that it extends, which comes before it. */
static int hash_keys(const struct encoder *encoder, const struct description *description,
		     const struct recorded_table *table, const struct grid *grid,
		     struct vector *keys)
{
	const struct recorded_table *base =
		description_find(description, table->bound->layout->base);
	const struct vector *inherited = base ? &encoder->keys[base - description->tables] : NULL;

	if (vector_reserve(keys, grid->rows + 1) < 0)
		return -ENOMEM;

	uint64_t *hashes = keys->items;

	keys->count = grid->rows;
	for (size_t i = 0; i < grid->rows; i++)
		hashes[i] = inherited && i < inherited->count ?
				    *(uint64_t *)vector_at(inherited, i) :
				    0;
	for (size_t j = 0; !base && j < table->column_count; j++) {
		const uint64_t *cells = grid_field(grid, table->first_column_field + j);

		if (!tells_rows_apart(table->columns[j].bound))
			continue;
		for (size_t i = 0; i < grid->rows; i++)
			hashes[i] = hash_bytes((uint64_t[]){ hashes[i], cells[i] },
					       2 * sizeof(uint64_t));
	}
	return 0;
}

/* Map each hash to the first row that has it, plus one. */
static int index_keys(const struct vector *keys, struct map *index)
{
	for (size_t i = keys->count; i > 0; i--) {
		size_t *row = map_insert(index, vector_at(keys, i - 1));

		if (!row)
			return -ENOMEM;
		*row = i;
	}
	return 0;
}

static int extend_runs(struct vector *runs, size_t from_plus_one)
{
	struct run *last = runs->count ? vector_at(runs, runs->count - 1) : NULL;

	if (!last ||
	    from_plus_one != (last->from_plus_one ? last->from_plus_one + last->length : 0))
		return vector_append(runs, &(struct run){ 1, from_plus_one });
	last->length++;
	return 0;
}

/* Most rows follow the same row as before, so the index is made only when one does not. */
static int pair_rows(const struct vector *before, const struct vector *keys, struct vector *runs)
{
	CLEANUP(map_free) struct map index = MAP(uint64_t, size_t);
	size_t expected = 0;

	runs->count = 0;
	for (size_t i = 0; i < keys->count; i++) {
		const uint64_t *key = vector_at(keys, i);
		size_t from_plus_one = expected + 1;

		if (expected >= before->count || *(uint64_t *)vector_at(before, expected) != *key) {
			if (!index.count && index_keys(before, &index) < 0)
				return -ENOMEM;

			const size_t *found = map_find(&index, key);

			from_plus_one = found ? *found : 0;
		}
		if (from_plus_one)
			expected = from_plus_one;
		if (extend_runs(runs, from_plus_one) < 0)
			return -ENOMEM;
	}
	return 0;
}

/* The places are pairs of counts: cells that are as expected, and then cells that differ. */
static void write_field(struct encoder *encoder, const struct grid *before, const struct grid *grid,
			size_t field)
{
	const struct vector *runs = &encoder->history.runs;
	const uint64_t *cells = grid_field(grid, field);
	size_t same = 0;
	size_t different = 0;

	buffer_clear(&encoder->places);
	buffer_clear(&encoder->differences);
	for (size_t i = 0, row = 0; i < runs->count; i++) {
		const struct run *run = vector_at(runs, i);
		const uint64_t *paired =
			run->from_plus_one ? grid_field(before, field) + run->from_plus_one - 1 :
					     NULL;

		for (size_t j = 0; j < run->length; j++, row++) {
			uint64_t above = row ? cells[row - 1] : 0;
			uint64_t difference = cells[row] - (paired ? paired[j] : above);

			if (difference) {
				if (different++ == 0)
					put_number(&encoder->places, same);
				put_number(&encoder->differences, zigzag(difference));
				same = 0;
			} else if (same++ == 0 && different) {
				put_number(&encoder->places, different);
				different = 0;
			}
		}
	}
	if (different)
		put_number(&encoder->places, different);
	put_number(&encoder->body, encoder->places.length);
	buffer_append(&encoder->body, buffer_text(&encoder->places), encoder->places.length);
	buffer_append(&encoder->body, buffer_text(&encoder->differences),
		      encoder->differences.length);
	if (encoder->places.failed || encoder->differences.failed)
		encoder->error = -ENOMEM;
}

/* A part of `system` has its row even in a snapshot that has no `system`. */
static size_t count_rows(const struct isotop_snapshot *snapshot, const struct isotop_table *table)
{
	if (table->extends && table->layout->base->layout->source->bit == SOURCE_SYSTEM)
		return 1;
	return isotop_snapshot_row_count(snapshot, table);
}

static int write_table(struct encoder *encoder, const struct description *description,
		       size_t number, const struct isotop_snapshot *snapshot, struct extent *extent)
{
	const struct recorded_table *table = &description->tables[number];
	struct grid *before = &encoder->history.grids[number];
	struct vector *runs = &encoder->history.runs;
	struct grid grid = { .rows = count_rows(snapshot, table->bound) };
	struct vector keys = VECTOR(uint64_t);

	if (!extent_add(extent, table, grid.rows))
		return -E2BIG;
	grid.cells = grid_allocate(table, grid.rows);
	if (!grid.cells)
		return -ENOMEM;
	fill_grid(encoder, snapshot, table, &grid);

	int error = hash_keys(encoder, description, table, &grid, &keys);

	if (!error)
		error = pair_rows(&encoder->keys[number], &keys, runs);
	put_number(&encoder->body, runs->count);
	for (size_t i = 0; !error && i < runs->count; i++) {
		put_number(&encoder->body, ((struct run *)vector_at(runs, i))->length);
		put_number(&encoder->body, ((struct run *)vector_at(runs, i))->from_plus_one);
	}
	for (size_t field = 0; !error && grid.rows && field < table->field_count; field++)
		write_field(encoder, before, &grid, field);
	free(before->cells);
	*before = grid;
	vector_free(&encoder->keys[number]);
	encoder->keys[number] = keys;
	return error ? error : encoder->error;
}

static void write_names(struct encoder *encoder, const char *const *names)
{
	size_t count = 0;

	while (names[count])
		count++;
	if (count > MOST_NAMES)
		encoder->error = -E2BIG;
	put_number(&encoder->body, count);
	for (size_t i = 0; i < count; i++)
		put_number(&encoder->body, number_text(encoder, names[i]));
}

int encoder_add(struct encoder *encoder, const struct description *description,
		const struct isotop_snapshot *snapshot, struct buffer *out)
{
	const struct snapshot_head *head = snapshot_head(snapshot);
	const struct buffer *texts = &encoder->history.texts;
	size_t old_text_bytes = texts->length;
	struct buffer *body = &encoder->body;
	struct extent extent = { 0 };
	int error = 0;

	encoder->text_bytes = 0;
	buffer_clear(body);
	put_number(body, (uint64_t)head->time_ns);
	put_number(body, head->horizon_ticks);
	put_number(body, (uint32_t)head->sampler_pid);
	write_names(encoder, isotop_snapshot_sources(snapshot));
	write_names(encoder, isotop_snapshot_missing(snapshot));
	for (size_t i = 0; i < description->source_count; i++)
		put_number(body,
			   snapshot_source_state(snapshot, description->sources[i].bound->bit));
	for (size_t i = 0; !error && i < description->table_count; i++)
		error = write_table(encoder, description, i, snapshot, &extent);
	if (error || encoder->error)
		return error ? error : encoder->error;
	buffer_clear(out);
	put_number(out, texts->length - old_text_bytes);
	buffer_append(out, buffer_text(texts) + old_text_bytes, texts->length - old_text_bytes);
	buffer_append(out, buffer_text(body), body->length);
	if (body->failed || out->failed)
		return -ENOMEM;
	return out->length > MOST_FRAME_BYTES ? -E2BIG : 0;
}
