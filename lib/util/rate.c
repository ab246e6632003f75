#include "util/rate.h"

#include <math.h>

enum isotop_state rate_update(struct rate *rate, uint64_t counter, int64_t time_ns,
			      double *per_second)
{
	int64_t elapsed_ns = time_ns - rate->time_ns;

	if (rate->time_ns == 0 || counter < rate->counter) {
		*rate = (struct rate){ counter, time_ns, NAN };
	} else if (elapsed_ns >= RATE_SHORTEST_NS) {
		uint64_t change = counter - rate->counter;

		*rate = (struct rate){ counter, time_ns,
				       change ? (double)change / seconds_from_ns(elapsed_ns) : 0 };
	}
	*per_second = rate->per_second;
	return isnan(rate->per_second) ? ISOTOP_STATE_PENDING : ISOTOP_STATE_KNOWN;
}
