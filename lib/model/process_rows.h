/* The rows of `processes` in one counted block, which a snapshot can share with its maker. */
#pragma once

#include <isotop/process.h>

#include "util/base.h"

struct process_rows {
	atomic_uint references;
	struct isotop_process rows[];
};

/* With `extra_bytes` for each row after the last row. NULL without memory. */
static inline struct process_rows *process_rows_new(size_t count, size_t extra_bytes)
{
	struct process_rows *block =
		reallocarray(NULL, count + 1, sizeof(struct isotop_process) + extra_bytes);

	if (block)
		atomic_init(&block->references, 1);
	return block;
}

static inline struct process_rows *process_rows_ref(struct process_rows *block)
{
	reference_take(&block->references);
	return block;
}

/* Takes NULL. */
static inline void process_rows_unref(struct process_rows *block)
{
	if (block && reference_drop(&block->references))
		free(block);
}

/* If not, the one holder may change the rows. */
static inline bool process_rows_are_shared(struct process_rows *block)
{
	return atomic_load_explicit(&block->references, memory_order_acquire) > 1;
}
