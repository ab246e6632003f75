#include "background/pace.h"

#include "os/clock.h"

/* Beyond twice the time of the last cycle, for a scheduler that is slow. */
#define MARGIN_NS (50 * NS_PER_MS)

const char *pace_check(const char *value)
{
	bool known = strcmp(value, "period") == 0 || strcmp(value, "sample") == 0;

	return known ? NULL : "is neither period nor sample";
}

void pace_note_sample(struct pace *pace, int64_t now_ns)
{
	pace->interval_ns = pace->sampled_ns ? now_ns - pace->sampled_ns : 0;
	pace->sampled_ns = now_ns;
	if (!pace->waiting_ns)
		pace->waiting_ns = now_ns;
}

int64_t pace_next_cycle_ns(const struct pace *pace)
{
	int64_t rested_ns = pace->cycle_ended_ns + pace->period_ns;

	if (!pace->by_sample)
		return rested_ns;
	if (!pace->waiting_ns)
		return NO_DEADLINE;

	/* From the first sample that waits, so that samples which come early cannot put it off. */
	int64_t lead_ns = 2 * (pace->cycle_ended_ns - pace->cycle_began_ns) + MARGIN_NS;

	return GREATEST(rested_ns, pace->waiting_ns + pace->interval_ns - lead_ns);
}
