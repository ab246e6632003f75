#include "util/map.h"

/*
 * Open addressing with linear probing. A slot is a hash, a key and a value, each padded. A hash of
 * 0 marks a free one.
 */
struct slot {
	uint32_t hash;
};

static size_t padded(const struct map *map, size_t size)
{
	size_t spare = (map->key_size | map->value_size) < 8 ? 3 : 7;

	return (size + spare) & ~spare;
}

static size_t slot_size(const struct map *map)
{
	return padded(map, sizeof(struct slot)) + padded(map, map->key_size) +
	       padded(map, map->value_size);
}

static struct slot *slot_at(const struct map *map, size_t index)
{
	return (struct slot *)(map->slots + (index & (map->capacity - 1)) * slot_size(map));
}

static void *slot_key(const struct map *map, struct slot *slot)
{
	return (char *)slot + padded(map, sizeof(*slot));
}

static void *slot_value(const struct map *map, struct slot *slot)
{
	return (char *)slot_key(map, slot) + padded(map, map->key_size);
}

uint64_t hash_bytes(const void *bytes, size_t size)
{
	const unsigned char *next = bytes;
	uint64_t hash = size;
	uint64_t word = 0;

	for (; size >= sizeof(word); size -= sizeof(word), next += sizeof(word)) {
		memcpy(&word, next, sizeof(word));
		hash = hash_on(hash, word);
	}
	for (word = 0; size > 0; size--)
		word = word << 8 | *next++;
	return hash_on(hash, word);
}

/* Most keys are one number, which is hashed and compared with no loop and no call. */
static inline bool read_number(const struct map *map, const void *key, uint64_t *number)
{
	uint32_t half = 0;

	if (map->key_size == sizeof(uint64_t)) {
		memcpy(number, key, sizeof(*number));
		return true;
	}
	if (map->key_size == sizeof(half))
		memcpy(&half, key, sizeof(half));
	*number = half;
	return map->key_size == sizeof(half);
}

static inline uint32_t key_hash(const struct map *map, const void *key)
{
	uint64_t number;
	uint64_t hash = read_number(map, key, &number) ? hash_on(0, number) :
							 hash_bytes(key, map->key_size);

	return (uint32_t)hash | UINT32_C(1) << 31;
}

static inline bool keys_are_equal(const struct map *map, const void *one, const void *other)
{
	uint64_t numbers[2];

	if (read_number(map, one, &numbers[0]) && read_number(map, other, &numbers[1]))
		return numbers[0] == numbers[1];
	return memcmp(one, other, map->key_size) == 0;
}

/* The index of the key, or of the free slot where it would go. */
static inline size_t probe(const struct map *map, const void *key, uint32_t hash)
{
	for (size_t index = hash;; index++) {
		struct slot *slot = slot_at(map, index);

		if (!slot->hash ||
		    (slot->hash == hash && keys_are_equal(map, slot_key(map, slot), key)))
			return index;
	}
}

static int grow(struct map *map, size_t capacity)
{
	struct map grown = *map;

	grown.capacity = capacity;
	grown.slots = calloc(grown.capacity, slot_size(map));
	if (!grown.slots)
		return -ENOMEM;
	for (size_t i = 0; i < map->capacity; i++) {
		struct slot *slot = slot_at(map, i);

		if (slot->hash)
			memcpy(slot_at(&grown, probe(&grown, slot_key(map, slot), slot->hash)),
			       slot, slot_size(map));
	}
	free(map->slots);
	*map = grown;
	return 0;
}

int map_reserve(struct map *map, size_t count)
{
	size_t capacity = GREATEST(map->capacity, 16);

	while (count * 4 > capacity * 3)
		capacity *= 2;
	return capacity > map->capacity ? grow(map, capacity) : 0;
}

void *map_find(const struct map *map, const void *key)
{
	if (map->count == 0)
		return NULL;

	struct slot *slot = slot_at(map, probe(map, key, key_hash(map, key)));

	return slot->hash ? slot_value(map, slot) : NULL;
}

void *map_insert(struct map *map, const void *key)
{
	if (map->count * 4 >= map->capacity * 3 && map_reserve(map, map->count + 1) < 0)
		return NULL;

	uint32_t hash = key_hash(map, key);
	struct slot *slot = slot_at(map, probe(map, key, hash));

	if (!slot->hash) {
		slot->hash = hash;
		memcpy(slot_key(map, slot), key, map->key_size);
		map->count++;
	}
	return slot_value(map, slot);
}

void map_remove(struct map *map, const void *key)
{
	if (!map_find(map, key))
		return;

	size_t mask = map->capacity - 1;
	size_t hole = probe(map, key, key_hash(map, key));

	/* Move back each later entry of the run whose probe would now stop at the hole. */
	for (size_t i = hole + 1; slot_at(map, i)->hash; i++) {
		if (((i - slot_at(map, i)->hash) & mask) >= ((i - hole) & mask)) {
			memcpy(slot_at(map, hole), slot_at(map, i), slot_size(map));
			hole = i;
		}
	}
	memset(slot_at(map, hole), 0, slot_size(map));
	map->count--;
}

void *map_next(const struct map *map, size_t *position, const void **key)
{
	while (*position < map->capacity) {
		struct slot *slot = slot_at(map, (*position)++);

		if (!slot->hash)
			continue;
		if (key)
			*key = slot_key(map, slot);
		return slot_value(map, slot);
	}
	return NULL;
}

void map_free(struct map *map)
{
	free(map->slots);
	*map = (struct map){ .key_size = map->key_size, .value_size = map->value_size };
}
