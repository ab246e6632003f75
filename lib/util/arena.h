/* A store for strings and rows that never move and are freed together. All zero is empty. */
#pragma once

#include "util/base.h"

struct arena {
	struct arena_block *blocks;
	char *next;
	size_t room;
	bool failed; /* Set for good by a failed allocation, so that one check can cover many. */
};

/* Zeroed and aligned to 8 bytes. NULL without memory. */
void *arena_alloc(struct arena *arena, size_t size);

/* A copy with a NUL after it. Without memory: "". */
const char *arena_string(struct arena *arena, const char *text, size_t length);

/* The same for a whole string. NULL stays NULL. */
const char *arena_copy(struct arena *arena, const char *text);

/* Without memory: "". */
const char *arena_format(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);

/* Forget what it holds, but keep the newest block for what comes next. */
void arena_clear(struct arena *arena);

void arena_free(struct arena *arena);
