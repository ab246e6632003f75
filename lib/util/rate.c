#include "util/rate.h"

#include <math.h>

/* A wrap is believed up to this many times the step that the last rate predicts, plus the slack. */
#define WRAP_SURGE 16
#define WRAP_SLACK (1 << 20)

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

uint64_t rate_unwrap32(const struct rate *rate, uint64_t reading, int64_t time_ns)
{
	if (rate->time_ns == 0 || reading > UINT32_MAX)
		return reading;

	uint64_t total = counter_extend32(rate->counter, (uint32_t)reading);
	double expected = isnan(rate->per_second) ?
				  0 :
				  rate->per_second * seconds_from_ns(time_ns - rate->time_ns);
	double most = LEAST(expected * WRAP_SURGE + WRAP_SLACK, INT32_MAX);

	return reading >= (uint32_t)rate->counter || (double)(total - rate->counter) <= most ?
		       total :
		       reading;
}
