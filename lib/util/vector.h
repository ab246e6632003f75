/* A growing array. Items move when it grows. */
#pragma once

#include "util/base.h"

struct vector {
	void *items;
	size_t count;
	size_t capacity;
	size_t item_size;
};

#define VECTOR(type) ((struct vector){ .item_size = sizeof(type) })

/* Make room for `count` items in all. 0 or -ENOMEM. */
int vector_reserve(struct vector *vector, size_t count);

/* Append a zeroed item. NULL without memory. */
void *vector_push(struct vector *vector);

/* Append a copy of `item`. 0 or -ENOMEM. */
int vector_append(struct vector *vector, const void *item);

void vector_sort(struct vector *vector, int (*compare)(const void *, const void *));

/*
 * Faster for many items that begin with a 32-bit number: sort them by that, as unsigned. Those with
 * equal numbers keep their order. `spare` is room for the same type, and holds nothing of use
 * afterwards. 0 or -ENOMEM.
 */
int vector_sort_by_id(struct vector *vector, struct vector *spare);

/* Search a sorted vector. `compare` gets the key first. */
void *vector_search(const struct vector *vector, const void *key,
		    int (*compare)(const void *, const void *));

/* For sorting and searching int32_t ids, or structs that begin with one. */
static inline int compare_ids(const void *left, const void *right)
{
	return COMPARE(*(const int32_t *)left, *(const int32_t *)right);
}

/* Whether a vector of `const char *` has this string. */
bool vector_has_string(const struct vector *strings, const char *string);

/* Leaves it empty and usable. */
void vector_free(struct vector *vector);

static inline void *vector_at(const struct vector *vector, size_t index)
{
	return (char *)vector->items + index * vector->item_size;
}
