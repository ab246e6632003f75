#include "util/vector.h"

#define DIGIT_BITS 11
#define DIGITS (1 << DIGIT_BITS)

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

static uint32_t digit_at(const struct vector *vector, size_t index, unsigned shift)
{
	return *(const uint32_t *)vector_at(vector, index) >> shift & (DIGITS - 1);
}

/* A radix sort: each round orders the items by one digit, from the lowest. */
int vector_sort_by_id(struct vector *vector, struct vector *spare)
{
	if (vector_reserve(spare, vector->count) < 0)
		return -ENOMEM;
	for (unsigned shift = 0; vector->count && shift < 32; shift += DIGIT_BITS) {
		uint32_t starts[DIGITS + 1] = { 0 };
		struct vector from = *vector;

		for (size_t i = 0; i < from.count; i++)
			starts[digit_at(&from, i, shift) + 1]++;
		if (starts[digit_at(&from, 0, shift) + 1] == from.count)
			continue;
		for (size_t i = 1; i < DIGITS; i++)
			starts[i] += starts[i - 1];
		for (size_t i = 0; i < from.count; i++)
			memcpy(vector_at(spare, starts[digit_at(&from, i, shift)]++),
			       vector_at(&from, i), from.item_size);
		*vector = *spare;
		*spare = from;
		vector->count = from.count;
	}
	return 0;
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
