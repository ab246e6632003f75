/* One process as the frame path keeps it from sample to sample. */
#pragma once

#include <isotop/process.h>

#include "bpf/tasks.h"
#include "frame/kernel_stat.h"
#include "model/options.h"
#include "os/exec_guard.h"
#include "os/proc_stat.h"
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

/* What a sample needs of an idle process comes first, as its cost is in cache misses. */
struct process {
	int32_t pid;
	bool young;   /* See clock_is_young(). Nothing is carried over from such a read. */
	bool resting; /* Its rates are zero and stay so. `rested_ns` dates all its baselines. */
	bool io_skipped;
	bool was_suspect;   /* Of being stuck inside exec, when its files were last read. */
	uint64_t clock_ns;  /* Its CPU clock before the last read, or 0. */
	int64_t checked_ns; /* When the counters were last known to hold; 0 before any read. */
	int64_t rested_ns;
	int64_t read_ns;
	int64_t due_ns;	   /* When it is to be read even if it has not run. */
	int64_t reaped_ns; /* When it was last seen to have waited for a child. */
	uint32_t name_hash;
	uint32_t uid;
	enum isotop_state uid_state;
	enum isotop_state io_state;
	enum isotop_state syscall_io_state;
	struct proc_stat stat; /* With the `rss_pages` of `statm`. */
	struct proc_statm statm;
	uint64_t counters[ALL_COUNTERS];
	double rates[ALL_COUNTERS]; /* For this sample. NaN while pending. */
	double smoothed_percent;

	struct rate baselines[ALL_COUNTERS];
	uint64_t inode;	     /* See scope_inode(). */
	int64_t io_retry_ns; /* An `io` that was refused is not tried again before this. */
};

/* Whether this kernel's `statm` has the exact RSS, or the estimate that `stat` has. */
enum statm_kind { STATM_NOT_KNOWN, STATM_SUMMED, STATM_ESTIMATED };

/* The frame path. Each falls back on the one below it for what it cannot tell. */
struct process_reader {
	const struct procfs *procfs;
	struct tasks tasks;
	bool use_clock;
	struct buffer reason; /* Why no faster path is in use. */
	int64_t max_idle_ns;
	uint64_t began_ticks;
	enum statm_kind statm_kind;
	struct exec_guard guard;
	struct buffer scratch;
};

/* The log callback is told why it fails. Close it either way. */
int process_reader_open(struct process_reader *reader, const struct isotop_options *options,
			const struct procfs *procfs, struct feature_loader *loader, unsigned ahead,
			bool scoped);
void process_reader_close(struct process_reader *reader);

/* Begin a sample. On the BPF path this makes the pass over all tasks. */
int process_reader_begin(struct process_reader *reader, int64_t began_ns);

const char *process_reader_path(const struct process_reader *reader);

static inline bool process_reader_iterates(const struct process_reader *reader)
{
	return reader->tasks.feature != NULL;
}

/* What became of a process. A negative errno says that we ran out of something. */
enum process_outcome {
	PROCESS_ALIVE,
	PROCESS_GONE,
	PROCESS_REPLACED, /* Its pid names another. The entry is left as it was. */
};

/*
 * Bring an entry up to date, and read its files only where that may be needed. `task` is what the
 * BPF pass says of it, or NULL.
 */
int process_update(struct process_reader *reader, struct process *process,
		   const struct task_entry *task);

/* Read its files, whether it has run or not. An entry that has only a pid gets its identity. */
int process_read(struct process_reader *reader, struct process *process);

/* Call this before its counters change. */
void process_wake(struct process *process);

/* Work out its rates. A missing baseline is set even if the others are not to advance. */
void process_measure(struct process *process, bool advances);

/* Fill in a row that holds poison. Strings go to `strings`. */
void process_describe(const struct process *process, const struct procfs *procfs,
		      const struct kernel_stat *kernel, struct arena *strings,
		      struct isotop_process *row);
