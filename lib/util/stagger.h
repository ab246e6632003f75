/* Spreading periodic work over its period. The BPF task program includes this too. */
#pragma once

#include <stdint.h>

/*
 * The next turn of a process after `last_ns`, at most a period later. Each pid has its own moment
 * in the period, so that no sample has to read them all.
 */
static inline int64_t stagger_next_ns(int32_t pid, int64_t last_ns, int64_t period_ns)
{
	uint64_t period = (uint64_t)period_ns;
	uint64_t phase = ((uint32_t)pid * UINT32_C(2654435761) >> 22) * (period / 1024);

	return period ? last_ns + (int64_t)(period - ((uint64_t)last_ns + phase) % period) :
			last_ns;
}
