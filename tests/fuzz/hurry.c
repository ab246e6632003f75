/* A refresh sleeps to the end of a clock tick, which would take most of the time of a run. */
#include <stdatomic.h>

#include "fuzz.h"
#include "os/clock.h"

WRAPPED(clock_gettime);
WRAPPED(clock_nanosleep);

static atomic_bool hurrying;
static _Atomic int64_t skipped_ns;

void hurry_begin(void)
{
	hurrying = true;
}

void hurry_end(void)
{
	hurrying = false;
	skipped_ns = 0;
}

static int64_t nanoseconds(const struct timespec *time)
{
	return time->tv_sec * NS_PER_SECOND + time->tv_nsec;
}

int __wrap_clock_gettime(clockid_t clock, struct timespec *time)
{
	int result = __real_clock_gettime(clock, time);

	if (result == 0 && clock == CLOCK_MONOTONIC)
		*time = clock_timespec(nanoseconds(time) + skipped_ns);
	return result;
}

int __wrap_clock_nanosleep(clockid_t clock, int flags, const struct timespec *until,
			   struct timespec *left)
{
	if (!hurrying || clock != CLOCK_MONOTONIC || flags != TIMER_ABSTIME)
		return __real_clock_nanosleep(clock, flags, until, left);

	int64_t wait_ns = nanoseconds(until) - isotop_now_ns();

	skipped_ns += GREATEST(wait_ns, 0);
	return 0;
}
