/* The change of a counter over measured time. */
#pragma once

#include <isotop/types.h>

#include "util/base.h"

/* Counters move in steps of up to 10 ms, so over less than this a rate would be mostly noise. */
#define RATE_SHORTEST_NS (50 * NS_PER_MS)

/* All zero has no baseline. */
struct rate {
	uint64_t counter;
	int64_t time_ns;
	double per_second; /* NaN while pending. */
};

/*
 * Take a new reading and give the rate. It is pending on first sight and after the counter went
 * back. A reading that comes too soon leaves the baseline, and repeats the rate before.
 */
enum isotop_state rate_update(struct rate *rate, uint64_t counter, int64_t time_ns,
			      double *per_second);

/*
 * Continue a baseline's counter with a reading of 32 bits, for rate_update(). A step back is a wrap
 * if the rate so far could have carried the counter there. Any other is a reset, and is left as it
 * is.
 */
uint64_t rate_unwrap32(const struct rate *rate, uint64_t reading, int64_t time_ns);

/* Continue `total` with a new reading of a counter that the kernel keeps in 32 bits. */
static inline uint64_t counter_extend32(uint64_t total, uint32_t reading)
{
	return total + (uint32_t)(reading - (uint32_t)total);
}
