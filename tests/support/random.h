/* Repeatable random numbers for property tests. A seed must not be 0. */
#pragma once

#include <stdint.h>

static inline uint64_t random_below(uint64_t *seed, uint64_t limit)
{
	*seed ^= *seed << 13;
	*seed ^= *seed >> 7;
	*seed ^= *seed << 17;
	return (*seed >> 8) % limit;
}
