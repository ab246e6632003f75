#include "record/history.h"

int history_begin(struct history *history, const struct description *description)
{
	history_free(history);
	history->text_offsets = VECTOR(uint32_t);
	history->runs = VECTOR(struct run);
	history->names[0] = history->names[1] = VECTOR(uint64_t);
	history->grids = calloc(description->table_count + 1, sizeof(*history->grids));
	history->grid_count = history->grids ? description->table_count : 0;
	return history->grids ? 0 : -ENOMEM;
}

void history_free(struct history *history)
{
	for (size_t i = 0; i < history->grid_count; i++)
		free(history->grids[i].cells);
	free(history->grids);
	buffer_free(&history->texts);
	vector_free(&history->text_offsets);
	vector_free(&history->runs);
	vector_free(&history->names[0]);
	vector_free(&history->names[1]);
	*history = (struct history){ 0 };
}

int history_add_text(struct history *history, const char *text, size_t length)
{
	uint32_t offset = (uint32_t)history->texts.length;

	if (length >= MOST_TEXT_BYTES - offset || history->text_offsets.count == MOST_TEXTS)
		return -E2BIG;
	buffer_append(&history->texts, text, length + 1);
	return history->texts.failed ? -ENOMEM : vector_append(&history->text_offsets, &offset);
}

const char *history_text(const struct history *history, uint64_t number)
{
	if (number > history->text_offsets.count)
		return NULL;
	if (number == 0)
		return "";
	return history->texts.text +
	       *(uint32_t *)vector_at(&history->text_offsets, (size_t)number - 1);
}

bool extent_add(struct extent *extent, const struct recorded_table *table, uint64_t rows)
{
	extent->rows += rows;
	extent->cells += rows * table->field_count;
	return extent->rows <= MOST_ROWS && extent->cells <= MOST_CELLS;
}

uint64_t *grid_allocate(const struct recorded_table *table, size_t rows)
{
	return reallocarray(NULL, rows * table->field_count + 1, sizeof(uint64_t));
}
