/* Extras from the inside. One is changed only between extras_copy() and its publication. */
#pragma once

#include <isotop/extras.h>

#include "model/result.h"
#include "model/snapshot_builder.h"

/* What keeps a source from running in every cycle. */
struct hindrance {
	struct result *stall; /* For a stalled source, a result that has only a reason. */
	int64_t slowed_ns;    /* How often the CPU budget lets it run, or 0. */
};

struct isotop_extras {
	atomic_uint references;
	struct isotop_schema *schema;
	int64_t published_ns;
	int64_t period_ns;
	int64_t started_ns; /* When the thread started; 0 until it has. */
	int64_t cycle_ended_ns;
	/* 0 while the background waits for a sample, and no cycle is due. */
	int64_t awaited_since_ns;
	uint64_t cycle;
	uint64_t demand; /* As the last cycle copied it. */
	uint64_t cycle_on;
	uint64_t on; /* That cycle's sources, and those demanded since, which are pending. */
	struct result *results[SOURCE_SLOTS];
	struct hindrance hindrances[SOURCE_SLOTS];
};

/* NULL without memory. */
struct isotop_extras *extras_copy(const struct isotop_extras *extras);

/* Begin a snapshot of processes that were read after Extras were taken, and join each source. */
int extras_merge(const struct isotop_extras *extras, struct snapshot_head head,
		 const struct isotop_identity *identities, size_t count,
		 struct snapshot_builder *builder);
