#include "os/clock.h"

#include <limits.h>

#define OFFSET_ERROR_NS INT64_C(50000)
#define YOUNG_TICKS UINT64_C(6000)

static int64_t timespec_ns(struct timespec time)
{
	return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

static int64_t read_clock(clockid_t clock)
{
	struct timespec now = { 0 };

	clock_gettime(clock, &now);
	return timespec_ns(now);
}

int64_t isotop_now_ns(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

int64_t clock_tick_ns(void)
{
	return NS_PER_SECOND / sysconf(_SC_CLK_TCK);
}

/* Never too large, and too small by OFFSET_ERROR_NS at most unless every try was interrupted. */
static int64_t boot_offset_ns(void)
{
	int64_t offset_ns = 0;

	for (int tries = 0; tries < 8; tries++) {
		int64_t before_ns = isotop_now_ns();
		int64_t boot_ns = read_clock(CLOCK_BOOTTIME);
		int64_t after_ns = isotop_now_ns();

		offset_ns = boot_ns - after_ns;
		if (after_ns - before_ns <= OFFSET_ERROR_NS)
			break;
	}
	return offset_ns;
}

uint64_t clock_boot_ticks(int64_t time_ns)
{
	int64_t boot_ns = time_ns + boot_offset_ns();

	return (uint64_t)(GREATEST(boot_ns, 0) / clock_tick_ns());
}

uint64_t clock_finish_tick_of(int64_t time_ns)
{
	int64_t offset_ns = boot_offset_ns();
	int64_t tick = (time_ns + offset_ns + OFFSET_ERROR_NS) / clock_tick_ns();

	while (clock_sleep_until((tick + 1) * clock_tick_ns() - offset_ns + OFFSET_ERROR_NS) ==
	       -EINTR)
		continue;
	return (uint64_t)tick;
}

bool clock_is_young(uint64_t start_ticks, uint64_t began_ticks)
{
	/* A start that lies far ahead is made up, or has wrapped in a time namespace. */
	return start_ticks >= began_ticks && start_ticks - began_ticks < YOUNG_TICKS;
}

double clock_unix_seconds(void)
{
	return seconds_from_ns(read_clock(CLOCK_REALTIME));
}

int64_t clock_thread_cpu_ns(void)
{
	return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

int clock_process_cpu(int32_t pid, uint64_t *cpu_ns)
{
	/* What clock_getcpuclockid() returns, without the system call that it spends on a check. */
	clockid_t clock = (clockid_t)(~(uint32_t)pid << 3 | 2);
	struct timespec used;

	if (clock_gettime(clock, &used) < 0)
		return -ESRCH;
	*cpu_ns = (uint64_t)timespec_ns(used);
	return 0;
}

int64_t clock_deadline(int timeout_ms)
{
	return timeout_ms < 0 ? NO_DEADLINE : isotop_now_ns() + timeout_ms * NS_PER_MS;
}

int clock_timeout_ms(int64_t deadline_ns)
{
	if (deadline_ns == NO_DEADLINE)
		return -1;

	int64_t left_ms = (deadline_ns - isotop_now_ns() + NS_PER_MS - 1) / NS_PER_MS;

	return left_ms < 0 ? 0 : (int)LEAST(left_ms, INT_MAX);
}

int clock_sleep_until(int64_t time_ns)
{
	struct timespec until = clock_timespec(time_ns);

	return -clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

struct timespec clock_timespec(int64_t time_ns)
{
	return (struct timespec){ time_ns / NS_PER_SECOND, time_ns % NS_PER_SECOND };
}
