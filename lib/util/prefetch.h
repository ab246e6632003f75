/* Asking for memory ahead of its use, so that several cache misses are waited for at once. */
#pragma once

#include "util/base.h"

#define CACHE_LINE_BYTES 64

static inline void prefetch(const void *start, size_t bytes)
{
	for (size_t offset = 0; offset < bytes; offset += CACHE_LINE_BYTES)
		__builtin_prefetch((const char *)start + offset);
	__builtin_prefetch((const char *)start + bytes - 1);
	/* GCC takes a function that only prefetches to have no effect, and drops the calls. */
	__asm__ volatile("");
}
