/* The sources that run inside a sample: the CPUs, the system, the streams and the totals. */
#pragma once

#include "model/snapshot_builder.h"
#include "scan/scan_internal.h"

struct inline_sources {
	struct instance instances[SOURCE_SLOTS];
};

/* Attach each that is on to the snapshot, and tear down each that no longer is. */
int inline_sources_run(struct inline_sources *sources, const struct context *context,
		       uint64_t demand, const struct sample *sample,
		       struct snapshot_builder *builder);

void inline_sources_teardown(struct inline_sources *sources, const struct context *context);
