/*
 * Lets the programs of one feature read a map of another, although each comes and goes with its own
 * demand, on its own thread. The reader has a slot: a map with room for one map. While the two are
 * both there, the slot holds the shared map.
 */
#pragma once

#include "bpf/feature.h"

enum share_side { SHARE_MAP, SHARE_SLOT };

/* A reference to the loader's one share, which can outlive the loader. NULL without memory. */
struct map_share *map_share_get(struct feature_loader *loader);

/* Takes NULL. */
void map_share_unref(struct map_share *share);

/* Bring one of the feature's maps as a side. This and the next wait some milliseconds for RCU. */
int map_share_join(struct map_share *share, enum share_side side, const struct feature *feature,
		   size_t map);

/* Before the feature is freed. Does nothing if it has not joined, or if another has since. */
void map_share_leave(struct map_share *share, enum share_side side, const struct feature *feature);
