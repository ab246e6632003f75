#include "bpf/map_share.h"

#include <pthread.h>

struct map_share {
	atomic_uint references;
	pthread_mutex_t lock;
	struct {
		const struct feature *feature;
		size_t map;
	} sides[2];
};

struct map_share *map_share_get(struct feature_loader *loader)
{
	struct map_share *share = atomic_load(&loader->share);

	if (!share) {
		struct map_share *fresh = malloc(sizeof(*fresh));

		if (!fresh)
			return NULL;
		*fresh = (struct map_share){ .references = 1, .lock = PTHREAD_MUTEX_INITIALIZER };
		if (atomic_compare_exchange_strong(&loader->share, &share, fresh))
			share = fresh;
		else
			free(fresh);
	}
	reference_take(&share->references);
	return share;
}

void map_share_unref(struct map_share *share)
{
	if (!share || !reference_drop(&share->references))
		return;
	pthread_mutex_destroy(&share->lock);
	free(share);
}

int map_share_join(struct map_share *share, enum share_side side, const struct feature *feature,
		   size_t map)
{
	int error = 0;

	pthread_mutex_lock(&share->lock);
	share->sides[side].feature = feature;
	share->sides[side].map = map;

	const struct feature *owner = share->sides[SHARE_MAP].feature;
	const struct feature *reader = share->sides[SHARE_SLOT].feature;

	if (owner && reader)
		error = feature_map_write(reader, share->sides[SHARE_SLOT].map, &(uint32_t){ 0 },
					  &owner->maps[share->sides[SHARE_MAP].map]);
	pthread_mutex_unlock(&share->lock);
	return error;
}

void map_share_leave(struct map_share *share, enum share_side side, const struct feature *feature)
{
	pthread_mutex_lock(&share->lock);
	if (share->sides[side].feature == feature) {
		const struct feature *reader = share->sides[SHARE_SLOT].feature;

		if (side == SHARE_MAP && reader)
			feature_map_remove(reader, share->sides[SHARE_SLOT].map, &(uint32_t){ 0 });
		share->sides[side].feature = NULL;
	}
	pthread_mutex_unlock(&share->lock);
}
