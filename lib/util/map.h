/*
 * A hash map with keys and values of fixed size. Keys are compared as bytes, so zero their padding.
 * Values move when it grows. To forget old entries, fill a new map from the old one and swap them.
 */
#pragma once

#include "util/base.h"

struct map {
	char *slots;
	size_t count;
	size_t capacity;
	size_t key_size;
	size_t value_size;
};

#define MAP(key_type, value_type) \
	((struct map){ .key_size = sizeof(key_type), .value_size = sizeof(value_type) })

uint64_t hash_bytes(const void *bytes, size_t size);

/* Take one more word into a hash. A hash can begin at any constant, but not at a word of data. */
static inline uint64_t hash_on(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ (hash >> 32);
}

/* Make room for `count` keys in all. 0 or -ENOMEM. */
int map_reserve(struct map *map, size_t count);

/* The value of a key, or NULL. */
void *map_find(const struct map *map, const void *key);

/* The value of a key, added and zeroed if it was not there. NULL without memory. */
void *map_insert(struct map *map, const void *key);

void map_remove(struct map *map, const void *key);

/* The next value, or NULL. Start `*position` at 0. `key` may be NULL. */
void *map_next(const struct map *map, size_t *position, const void **key);

/* Leaves it empty and usable. */
void map_free(struct map *map);
