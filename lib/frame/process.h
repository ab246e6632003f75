/* One process as the frame path keeps it from sample to sample. */
#pragma once

#include <isotop/process.h>

#include "frame/kernel_stat.h"
#include "sys/proc_stat.h"
#include "util/arena.h"
#include "util/rate.h"

enum counter {
	COUNTER_READ_BYTES,
	COUNTER_WRITE_BYTES,
	COUNTER_SYSCALL_READ_BYTES,
	COUNTER_SYSCALL_WRITE_BYTES,
	COUNTER_READ_CALLS,
	COUNTER_WRITE_CALLS,
	IO_COUNTERS,
	COUNTER_MINOR_FAULTS = IO_COUNTERS,
	COUNTER_MAJOR_FAULTS,
	COUNTER_CPU_NS,
	ALL_COUNTERS
};

struct process {
	int32_t pid;
	bool young;	    /* See clock_is_young(). Nothing is carried over from such a read. */
	uint64_t clock_ns;  /* Its CPU clock before the last read, or 0. */
	int64_t checked_ns; /* When the counters were last known to hold; 0 before the first read.
			     */
	int64_t read_ns;
	int64_t io_retry_ns; /* An `io` that was refused is not tried again before this. */
	bool io_skipped;
	int64_t reaped_ns; /* When it was last seen to have waited for a child. */
	struct proc_stat stat;
	uint32_t name_hash;
	uint32_t uid;
	enum isotop_state uid_state;
	enum isotop_state io_state;
	enum isotop_state syscall_io_state;

	uint64_t counters[ALL_COUNTERS];
	struct rate baselines[ALL_COUNTERS];
	double rates[ALL_COUNTERS]; /* For this sample. NaN while pending. */
	double smoothed_percent;
};

struct process_reader {
	const struct procfs *procfs;
	bool use_clock;
	int64_t max_idle_ns;
	uint64_t began_ticks;
	struct buffer scratch;
};

/* What became of a process. A negative errno says that we ran out of something. */
enum process_fate {
	PROCESS_ALIVE,
	PROCESS_GONE,
	PROCESS_REPLACED, /* Its pid names another. The entry is left as it was. */
};

/* Bring an entry up to date, and read its files only where that may be needed. */
int process_update(struct process_reader *reader, struct process *process);

/* Read its files, whether it has run or not. An entry that has only a pid gets its identity. */
int process_read(struct process_reader *reader, struct process *process);

/* Work out its rates. A missing baseline is set even if the others are not to advance. */
void process_measure(struct process *process, bool advances);

/* Fill in a row that holds poison. Strings go to `strings`. */
void process_describe(const struct process *process, const struct procfs *procfs,
		      const struct kernel_stat *kernel, struct arena *strings,
		      struct isotop_process *row);
