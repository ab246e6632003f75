/* Filling in a snapshot's `sampler`, `source_status`, `sources` and `missing`. */
#pragma once

#include "background/extras.h"
#include "model/snapshot.h"

/* The arguments are those of snapshot_attach(). */
int health_add_source(struct isotop_snapshot *snapshot, const struct isotop_source *source,
		      const struct result *result, const struct result *stall, bool demanded);

/* Once the background's sources have been added. */
int health_describe_sampler(struct isotop_snapshot *snapshot, const struct isotop_extras *extras);

size_t health_row_count(const struct isotop_snapshot *snapshot, size_t table);
const void *health_row(const struct isotop_snapshot *snapshot, size_t table, size_t index);
