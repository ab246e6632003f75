/* How long a DRM client has kept each engine of its GPU busy, as its fdinfo says. */
#pragma once

#include "util/base.h"

struct engine_time {
	uint64_t name; /* A hash. */
	uint64_t busy; /* Nanoseconds; or with `in_cycles`, cycles out of `elapsed`. */
	uint64_t elapsed;
	bool in_cycles;
};

/*
 * Take the next engine from an fdinfo. `*line` starts as `text`. False after the last engine;
 * malformed lines are passed over.
 */
bool engine_time_next(const char *text, const char **line, struct engine_time *engine);
