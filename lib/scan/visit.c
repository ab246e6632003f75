#include "scan/visit.h"

#include "scan/driver.h"
#include "scan/scan_internal.h"

/* So often, a long visit shows that it is not stuck. */
#define ITEMS_BETWEEN_SIGNS 64
#define ITEMS_PER_DRAW 64

static const struct isotop_table *keyed_table(const struct visit *visit)
{
	return &visit->scan->source->tables[visit->driver->keyed_table];
}

void *visit_part(struct visit *visit)
{
	return isotop_scan_add(visit->scan, source_part_number(visit->scan->source),
			       visit->process);
}

static void *list_row(struct visit *visit, void *row)
{
	if (row && vector_append(&visit->rows, &row) == 0)
		return row;
	visit->scan->error = -ENOMEM;
	return NULL;
}

void *visit_add(struct visit *visit, int32_t key)
{
	char *row = isotop_scan_add(visit->scan, visit->driver->keyed_table, visit->process);

	if (row)
		memcpy(row + visit->driver->key_offset, &key, sizeof(key));
	return list_row(visit, row);
}

bool visit_draw(struct visit *visit)
{
	int64_t left = visit->shared_budget ? atomic_load(visit->shared_budget) : 0;

	while (left > 0 && !atomic_compare_exchange_weak(visit->shared_budget, &left,
							 left - LEAST(left, ITEMS_PER_DRAW)))
		continue;
	visit->most_items += LEAST(left, ITEMS_PER_DRAW);
	return left > 0;
}

bool visit_spend(struct visit *visit, int32_t key)
{
	if (key < visit->start_key || visit->cut_key)
		return false;
	if (visit->spent >= visit->most_items && !visit_draw(visit)) {
		visit->cut_key = key;
		return false;
	}
	if (++visit->spent % ITEMS_BETWEEN_SIGNS == 0)
		scan_show_progress(visit->scan);
	return true;
}

const void *visit_last_part(const struct visit *visit)
{
	const struct isotop_source *source = visit->scan->source;
	size_t count;

	return record_rows(visit->last->record, &source->tables[source_part_number(source)],
			   &count);
}

const void *visit_last_rows(const struct visit *visit, size_t *count)
{
	return record_rows(visit->last->record, keyed_table(visit), count);
}

const void *visit_last_items(const struct visit *visit, size_t *count)
{
	const struct process_state *state = visit->last->state;

	*count = state ? state->item_count : 0;
	return *count ? state->bytes + state->items_offset : NULL;
}

static int32_t key_at(const char *array, size_t index, size_t size, size_t key_offset)
{
	int32_t key;

	memcpy(&key, array + index * size + key_offset, sizeof(key));
	return key;
}

/* The index of the first element whose key is not below `key`. */
static size_t first_from(const char *array, size_t count, size_t size, size_t key_offset,
			 int32_t key)
{
	size_t first = 0;

	while (first < count) {
		size_t middle = first + (count - first) / 2;

		if (key_at(array, middle, size, key_offset) < key)
			first = middle + 1;
		else
			count = middle;
	}
	return first;
}

const void *visit_last_item(const struct visit *visit, int32_t key)
{
	size_t size = visit->driver->item_size;
	size_t count;
	const char *items = visit_last_items(visit, &count);
	size_t index = first_from(items, count, size, 0, key);

	return index < count && key_at(items, index, size, 0) == key ? items + index * size : NULL;
}

void visit_restart(struct visit *visit)
{
	scan_discard_process(visit->scan, visit->process);
	scan_open_process(visit->scan);
	visit->items.count = visit->rows.count = 0;
	visit->spent = 0;
}

void visit_keep(struct visit *visit, int32_t first_key, int32_t last_key)
{
	const struct driver *driver = visit->driver;
	size_t size = keyed_table(visit)->row_size;
	size_t count;
	const char *rows = visit_last_rows(visit, &count);

	for (size_t i = first_from(rows, count, size, driver->key_offset, first_key);
	     i < count && key_at(rows, i, size, driver->key_offset) <= last_key; i++)
		list_row(visit, scan_add_copy(visit->scan, driver->keyed_table, visit->process,
					      rows + i * size));

	const char *items = visit_last_items(visit, &count);

	size = driver->item_size;
	for (size_t i = first_from(items, count, size, 0, first_key);
	     i < count && key_at(items, i, size, 0) <= last_key; i++) {
		if (vector_append(&visit->items, items + i * size) < 0)
			visit->scan->error = -ENOMEM;
	}
}

bool visit_takes(struct visit *visit, int32_t key)
{
	if (visit_spend(visit, key))
		return true;
	visit_keep(visit, key, key);
	return false;
}

struct arena *visit_note_arena(struct visit *visit)
{
	return &visit->scan->progress->notes[visit->by_helper];
}
