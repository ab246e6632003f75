#include "frame/row_cache.h"

static bool is_free(const struct cached_block *cached)
{
	return cached->block && !process_rows_are_shared(cached->block);
}

static bool allocate(struct cached_block *cached, size_t count)
{
	size_t capacity = count + count / 32 + 4;

	process_rows_unref(cached->block);
	*cached = (struct cached_block){
		process_rows_new(capacity, sizeof(*cached->stamps) + sizeof(*cached->texts)),
	};
	if (!cached->block)
		return false;
	cached->capacity = capacity;
	cached->stamps = (struct row_stamp *)&cached->block->rows[capacity];
	cached->texts = (struct process_text *)&cached->stamps[capacity];
	memset(cached->stamps, 0, capacity * sizeof(*cached->stamps));
	return true;
}

struct cached_block *row_cache_take(struct row_cache *cache, size_t count)
{
	struct cached_block *first = &cache->blocks[0];
	struct cached_block *second = &cache->blocks[1];

	if (!is_free(first)) {
		struct cached_block held = *first;

		*first = *second;
		*second = held;
	} else if (second->block) {
		process_rows_unref(second->block);
		*second = (struct cached_block){ 0 };
	}

	bool fits = count <= first->capacity && first->capacity <= 2 * count + 8;

	return (is_free(first) && fits) || allocate(first, count) ? first : NULL;
}

void row_cache_free(struct row_cache *cache)
{
	for (size_t i = 0; i < COUNT_OF(cache->blocks); i++)
		process_rows_unref(cache->blocks[i].block);
	*cache = (struct row_cache){ 0 };
}
