#include "scan/rate_table.h"

#include <pthread.h>

#include "util/rate.h"

struct baselines {
	atomic_uint references;
	struct map by_key; /* From the hash of a key to a struct rate for each counter. */
};

struct rate_table {
	pthread_mutex_t lock;
	struct baselines *newest;
};

static void baselines_unref(struct baselines *baselines)
{
	if (!baselines || !reference_drop(&baselines->references))
		return;
	map_free(&baselines->by_key);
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
	struct rate_round round = { scan, table, NULL, { .key_size = sizeof(uint64_t) } };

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

int rate_round_update(struct rate_round *round, const void *key, size_t key_size, int64_t time_ns,
		      const struct rated_counter *counters, size_t count)
{
	const struct map *old = round->before ? &round->before->by_key : &round->seen;
	size_t size = count * sizeof(struct rate);
	uint64_t hash = hash_bytes(key, key_size);

	if (!round->seen.value_size)
		round->seen.value_size = size;
	if (round->seen.value_size != size || (old->count && old->value_size != size))
		return -EINVAL;
	if (!round->seen.count && map_reserve(&round->seen, old->count) < 0)
		return -ENOMEM;

	const struct rate *before = round->before ? map_find(old, &hash) : NULL;
	struct rate *baselines = map_insert(&round->seen, &hash);

	if (!baselines)
		return -ENOMEM;
	if (before)
		memcpy(baselines, before, size);
	for (size_t i = 0; i < count; i++)
		update_counter(&baselines[i], &counters[i], time_ns);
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
		map_free(&round->seen);

	pthread_mutex_lock(&table->lock);
	if (made && !isotop_scan_cancelled(round->scan)) {
		dropped = table->newest;
		table->newest = made;
	}
	pthread_mutex_unlock(&table->lock);
	baselines_unref(dropped);
	baselines_unref(round->before);
}
