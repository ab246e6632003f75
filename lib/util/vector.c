#include "util/vector.h"

int vector_reserve(struct vector *vector, size_t count)
{
	if (count <= vector->capacity)
		return 0;

	size_t capacity = GREATEST(count, vector->capacity + vector->capacity / 2 + 8);
	void *items = reallocarray(vector->items, capacity, vector->item_size);

	if (!items)
		return -ENOMEM;
	vector->items = items;
	vector->capacity = capacity;
	return 0;
}

void *vector_push(struct vector *vector)
{
	if (vector_reserve(vector, vector->count + 1) < 0)
		return NULL;
	return memset(vector_at(vector, vector->count++), 0, vector->item_size);
}

int vector_append(struct vector *vector, const void *item)
{
	if (vector_reserve(vector, vector->count + 1) < 0)
		return -ENOMEM;
	memcpy(vector_at(vector, vector->count++), item, vector->item_size);
	return 0;
}

void vector_sort(struct vector *vector, int (*compare)(const void *, const void *))
{
	size_t sorted = 1;

	/* What the kernel lists is mostly in order already. */
	while (sorted < vector->count &&
	       compare(vector_at(vector, sorted - 1), vector_at(vector, sorted)) <= 0)
		sorted++;
	if (sorted < vector->count)
		qsort(vector->items, vector->count, vector->item_size, compare);
}

void *vector_search(const struct vector *vector, const void *key,
		    int (*compare)(const void *, const void *))
{
	if (vector->count == 0)
		return NULL;
	return bsearch(key, vector->items, vector->count, vector->item_size, compare);
}

bool vector_has_string(const struct vector *strings, const char *string)
{
	for (size_t i = 0; i < strings->count; i++) {
		if (strcmp(*(const char **)vector_at(strings, i), string) == 0)
			return true;
	}
	return false;
}

void vector_free(struct vector *vector)
{
	free(vector->items);
	*vector = (struct vector){ .item_size = vector->item_size };
}
