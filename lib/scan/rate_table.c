#include "scan/rate_table.h"

#include <pthread.h>

#include "util/rate.h"

struct entry {
	uint64_t key_hash;
	struct rate baselines[]; /* One for each counter. */
};

struct baselines {
	atomic_uint references;
	struct vector entries;
};

struct rate_table {
	pthread_mutex_t lock;
	struct baselines *newest;
};

static void baselines_unref(struct baselines *baselines)
{
	if (!baselines || !reference_drop(&baselines->references))
		return;
	vector_free(&baselines->entries);
	free(baselines);
}

int rate_table_setup(struct isotop_scan *scan, void **table)
{
	struct rate_table *made = calloc(1, sizeof(*made));

	if (!made)
		return -ENOMEM;
	pthread_mutex_init(&made->lock, NULL);
	*table = made;
	return 0;
}

void rate_table_teardown(void *table)
{
	struct rate_table *ended = table;

	baselines_unref(ended->newest);
	pthread_mutex_destroy(&ended->lock);
	free(ended);
}

struct rate_round rate_round_begin(struct isotop_scan *scan, struct rate_table *table)
{
	struct rate_round round = { scan, table, .places = MAP(uint64_t, uint32_t) };

	pthread_mutex_lock(&table->lock);
	round.before = table->newest;
	if (round.before)
		reference_take(&round.before->references);
	pthread_mutex_unlock(&table->lock);
	return round;
}

static void update_counter(struct rate *baseline, const struct rated_counter *counter,
			   int64_t time_ns)
{
	uint8_t state = counter->value_state ? counter->value_state : ISOTOP_STATE_KNOWN;

	if (state == ISOTOP_STATE_KNOWN) {
		if (counter->wraps_at_32_bits)
			*counter->value = rate_unwrap32(baseline, *counter->value, time_ns);
		state = rate_update(baseline, *counter->value, time_ns, counter->rate);
		if (counter->scale != 0)
			*counter->rate *= counter->scale;
	}
	if (*counter->rate_state == ISOTOP_STATE_OFF || *counter->rate_state == ISOTOP_STATE_KNOWN)
		*counter->rate_state = state;
}

static int index_places(struct rate_round *round, const struct vector *old)
{
	if (map_reserve(&round->places, old->count) < 0)
		return -ENOMEM;
	for (size_t i = 0; i < old->count; i++)
		*(uint32_t *)map_insert(&round->places, vector_at(old, i)) = (uint32_t)i;
	return 0;
}

/*
 * Give an entry the baselines that its key had in the round before. Keys mostly come in the same
 * order as then, so the next place is tried first, and an index is made only if that fails.
 */
static int inherit(struct rate_round *round, struct entry *entry)
{
	const struct vector *old = &round->before->entries;

	if (round->next_place >= old->count ||
	    ((const struct entry *)vector_at(old, round->next_place))->key_hash !=
		    entry->key_hash) {
		if (!round->places.count && index_places(round, old) < 0)
			return -ENOMEM;

		const uint32_t *place = map_find(&round->places, &entry->key_hash);

		if (!place)
			return 0;
		round->next_place = *place;
	}
	memcpy(entry, vector_at(old, round->next_place++), old->item_size);
	return 0;
}

int rate_round_update(struct rate_round *round, const void *key, size_t key_size, int64_t time_ns,
		      const struct rated_counter *counters, size_t count)
{
	const struct vector *old = round->before ? &round->before->entries : &(struct vector){ 0 };
	size_t size = sizeof(struct entry) + count * sizeof(struct rate);

	if (!round->seen.item_size)
		round->seen.item_size = size;
	if (round->seen.item_size != size || (old->count && old->item_size != size))
		return -EINVAL;

	struct entry *entry =
		vector_reserve(&round->seen, old->count) < 0 ? NULL : vector_push(&round->seen);

	if (!entry)
		return -ENOMEM;
	entry->key_hash = hash_bytes(key, key_size);
	if (old->count && inherit(round, entry) < 0)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++)
		update_counter(&entry->baselines[i], &counters[i], time_ns);
	return 0;
}

void rate_round_end(struct rate_round *round)
{
	struct rate_table *table = round->table;
	struct baselines *made = malloc(sizeof(*made));
	struct baselines *dropped = made;

	if (made)
		*made = (struct baselines){ 1, round->seen };
	else
		vector_free(&round->seen);

	pthread_mutex_lock(&table->lock);
	if (made && !isotop_scan_cancelled(round->scan)) {
		dropped = table->newest;
		table->newest = made;
	}
	pthread_mutex_unlock(&table->lock);
	map_free(&round->places);
	baselines_unref(dropped);
	baselines_unref(round->before);
}
