/* Clocks. Times and deadlines are nanoseconds of CLOCK_MONOTONIC, as from isotop_now_ns(). */
#pragma once

#include <time.h>

#include <isotop/types.h>

#include "util/base.h"

#define NO_DEADLINE INT64_MAX

/* The length of the tick in which /proc counts time. */
int64_t clock_tick_ns(void);

/* The tick since boot in which `time_ns` fell, as a process's start time would give it. */
uint64_t clock_boot_ticks(int64_t time_ns);

/* Wait until the tick in which `time_ns` fell has ended, and return it. */
uint64_t clock_finish_tick_of(int64_t time_ns);

/*
 * Whether a process started no earlier than the tick in which a read began. Another process could
 * then get the same pid and start time, so the identity cannot be relied on yet.
 */
bool clock_is_young(uint64_t start_ticks, uint64_t began_ticks);

double clock_unix_seconds(void);

/* The CPU time of the calling thread. */
int64_t clock_thread_cpu_ns(void);

/* The CPU time of a process of our own pid namespace. -ESRCH if the kernel will not say. */
int clock_process_cpu(int32_t pid, uint64_t *cpu_ns);

/* A negative timeout gives NO_DEADLINE. */
int64_t clock_deadline(int timeout_ms);

/* The timeout that ends at a deadline: 0 after it, -1 for NO_DEADLINE. */
int clock_timeout_ms(int64_t deadline_ns);

/* 0, or -EINTR if a signal handler ran. */
int clock_sleep_until(int64_t time_ns);

struct timespec clock_timespec(int64_t time_ns);
