/* Filling in a snapshot's `sampler`, `source_status`, `sources` and `missing`. */
#pragma once

#include "background/extras.h"

/* The tables of SOURCE_HEALTH. */
enum { HEALTH_SAMPLER, HEALTH_SOURCE_STATUS };

/* Join a source's result, or NULL, and add its status. `hindrance` may be NULL. */
int health_add_source(struct snapshot_builder *builder, const struct isotop_source *source,
		      struct result *result, const struct hindrance *hindrance, bool demanded);

/*
 * Add the row of `sampler`, after the background's sources. The caller gives what Extras cannot
 * tell: the frame path, and `running` if the thread has started since they were taken.
 */
int health_add_sampler(struct snapshot_builder *builder, const struct isotop_extras *extras,
		       struct isotop_sampler sampler);
