/* One process as the frame path keeps it from sample to sample. */
#pragma once

#include <isotop/process.h>

#include "bpf/tasks.h"
#include "frame/kernel_stat.h"
#include "frame/turnover.h"
#include "model/options.h"
#include "model/skip.h"
#include "os/exec_guard.h"
#include "os/proc_stat.h"
#include "util/rate.h"

/* The state of each group of counters from `io`. */
struct io_states {
	uint8_t storage;
	uint8_t cancelled;
	uint8_t calls;
};

/* What a sample needs of an idle process comes first, as its cost is in cache misses. */
struct process {
	int32_t pid;
	bool young;   /* See clock_is_young(). It is read again in the next sample. */
	bool resting; /* Its rates are zero and stay so. `rested_ns` dates all its baselines. */
	bool io_skipped;
	bool has_reaped;     /* Since the baselines of its rates. */
	bool was_suspect;    /* Of being stuck inside exec, when its files were last read. */
	bool is_from_record; /* No file has been read since its last BPF record. */
	char state;	     /* As in `stat`. */
	uint64_t clock_ns;   /* Its CPU clock before the last read, or 0. */
	int64_t checked_ns;  /* When the counters were last known to hold; 0 before any read. */
	int64_t rested_ns;
	int64_t read_ns;
	int64_t due_ns;	      /* When it is to be read even if it has not run. */
	uint64_t row_version; /* New for each state of a row but for its date. 0 after a read. */
	uint64_t mark;	      /* See struct listed. */
	struct isotop_identity identity;

	int64_t sizes_due_ns; /* As `due_ns` for `statm`, while `stat` shows no change of size. */
	uint32_t uid;
	enum isotop_state uid_state;
	struct io_states io_states;
	struct proc_stat stat; /* With the `rss_pages` of `statm`. */
	struct proc_statm statm;
	uint64_t counters[ALL_COUNTERS];
	double smoothed_percent;

	struct rate baselines[ALL_COUNTERS];
	uint64_t estimated_rss_pages; /* As `stat` has them. */
	uint64_t activity;	      /* See read_activity(). */
	int64_t io_retry_ns;	      /* An `io` that was refused is not tried again before this. */
};

/* In a vector of pointers that is in the order of pids. NULL if there is none. */
struct process *process_find(const struct vector *processes, int32_t pid);

/* What is unlikely to have changed is read again only in so many times `max_idle_age_ms`. */
#define SLOW_AGE_FACTOR 15

/* Whether this kernel's `statm` has the exact RSS, or the estimate that `stat` has. */
enum statm_kind { STATM_NOT_KNOWN, STATM_SUMMED, STATM_ESTIMATED };

/* The frame path. Each falls back on the one below it for what it cannot tell. */
struct process_reader {
	const struct procfs *procfs;
	struct tasks tasks;
	bool use_clock;
	bool is_restricted;   /* See procfs_is_restricted(). */
	int skipped;	      /* SKIP_* bits. */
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
			bool small_scope);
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

/* The BPF pass has found it as in its last record. False if the entry is not from that. */
bool process_confirm(struct process_reader *reader, struct process *process);

/* Date an entry anew if the BPF pass says that its process has not run. `task` may be NULL. */
static inline bool process_keep_if_idle(struct process_reader *reader, struct process *process,
					const struct task_entry *task)
{
	if (!task || !process->clock_ns || !task_idles_at(task, process->clock_ns))
		return false;
	if (task->head->kind == RECORD_SAME && !process_confirm(reader, process))
		return false;
	process->checked_ns = reader->tasks.began_ns;
	return true;
}

/*
 * Bring an entry up to date, and read its files only where that may be needed. `task` is what the
 * BPF pass says of it, or NULL.
 */
int process_update(struct process_reader *reader, struct process *process,
		   const struct task_entry *task);

/* Read its files, whether it has run or not. An entry that has only a pid gets its identity. */
int process_read(struct process_reader *reader, struct process *process);

/* Have its next update read it in full. */
static inline void process_invalidate(struct process *process)
{
	process->clock_ns = 0;
	process->activity = 0;
	process->io_retry_ns = 0;
}

/* Call this before its counters change. */
void process_wake(struct process *process);

/* Give a process that started after `since_ns` the baselines that it would have had then. */
void process_measure_from(struct process *process, int64_t since_ns);

/* Work out its rates. A missing baseline is set even if the others are not to advance. */
void process_measure(struct process *process, bool advances);

/* Its own CPU and that of its reaped children, or 0 while either is pending. */
double process_total_percent(const struct process *process);

/* Where the strings of a row live. */
struct process_text {
	char name[PROC_NAME_SIZE];
	char terminal[16];
	char policy[POLICY_NAME_SIZE];
	char state[4];
};

/* Fill in a row that holds poison. */
void process_describe(const struct process *process, const struct process_reader *reader,
		      const struct kernel_stat *kernel, struct process_text *text,
		      struct isotop_process *row);
