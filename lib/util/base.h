/* Small things that every file may need. */
#pragma once

#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* musl lacks it. */
#ifndef TEMP_FAILURE_RETRY
#define TEMP_FAILURE_RETRY(call)                         \
	__extension__({                                  \
		long result_;                            \
		do                                       \
			result_ = (long)(call);          \
		while (result_ == -1 && errno == EINTR); \
		result_;                                 \
	})
#endif

#if defined(__GLIBC__) && __GLIBC__ == 2 && __GLIBC_MINOR__ < 30
#define gettid() ((pid_t)syscall(SYS_gettid))
#endif

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define LEAST(a, b) ((a) < (b) ? (a) : (b))
#define GREATEST(a, b) ((a) > (b) ? (a) : (b))
/* -1, 0 or 1, for qsort. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define PRINTF_LIKE(format_at, arguments_at) \
	__attribute__((format(printf, format_at, arguments_at)))
#define CLEANUP(function) __attribute__((cleanup(function)))

#define NS_PER_MS INT64_C(1000000)
#define NS_PER_SECOND INT64_C(1000000000)

static inline double seconds_from_ns(int64_t ns)
{
	return (double)ns / (double)NS_PER_SECOND;
}

/* The difference, or 0 where it would be negative. */
static inline uint64_t excess(uint64_t amount, uint64_t over)
{
	return amount - LEAST(amount, over);
}

/* For CLEANUP on a descriptor, or on a negative errno in its place. */
static inline void close_fd(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

/* For CLEANUP on any pointer from malloc. */
static inline void free_pointer(void *pointer)
{
	free(*(void **)pointer);
}

/* The negative errno of a call that has just failed. */
static inline int last_error(void)
{
	int error = -errno;

	return error < 0 ? error : -EIO;
}

static inline void reference_take(atomic_uint *references)
{
	atomic_fetch_add_explicit(references, 1, memory_order_relaxed);
}

/* True if that was the last one. */
static inline bool reference_drop(atomic_uint *references)
{
	return atomic_fetch_sub_explicit(references, 1, memory_order_acq_rel) == 1;
}
