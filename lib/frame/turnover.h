/* The processes that left between two samples, and those that took over their usage. */
#pragma once

#include "util/vector.h"

enum counter {
	COUNTER_READ_BYTES,
	COUNTER_WRITE_BYTES,
	COUNTER_CANCELLED_WRITE_BYTES,
	COUNTER_SYSCALL_READ_BYTES,
	COUNTER_SYSCALL_WRITE_BYTES,
	COUNTER_READ_CALLS,
	COUNTER_WRITE_CALLS,
	/* The kernel adds a reaped child's I/O to the parent's own, but keeps the rest apart. */
	IO_COUNTERS,
	COUNTER_MINOR_FAULTS = IO_COUNTERS,
	COUNTER_MAJOR_FAULTS,
	COUNTER_CPU_NS,
	OWN_COUNTERS,
	COUNTER_CHILDREN_MINOR_FAULTS = OWN_COUNTERS,
	COUNTER_CHILDREN_MAJOR_FAULTS,
	COUNTER_CHILDREN_CPU_NS,
	ALL_COUNTERS
};

/* A process that has been reaped, or has left the scope. Amounts include its reaped children's. */
struct departure {
	uint64_t start_ticks;
	int32_t pid;
	int32_t ppid;
	int32_t heir_pid;	     /* The living process that took its usage, if any did; or 0. */
	uint64_t last[OWN_COUNTERS]; /* At its last read. I/O that was not read is 0. */
	uint64_t counted[OWN_COUNTERS]; /* At the end of the last interval of its rates. */
};

/* A process that reaped children in an interval of its rates that ends with this sample. */
struct reaper {
	uint64_t start_ticks;
	int32_t pid;
	/* What its children brought, beyond what they had `counted`. I/O includes its own. */
	uint64_t unexplained[OWN_COUNTERS];
};

/* Each departure, and each interval of a reaper, is in exactly one sample. */
struct turnover {
	struct vector departures;
	struct vector reapers;	  /* In the order of their pids. */
	double total_cpu_percent; /* The sum of that column over the rows in which it is known. */
};
