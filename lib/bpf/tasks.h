/* The process table as one pass of the BPF task program gives it. */
#pragma once

#include "bpf/feature.h"
#include "bpf/programs/records.h"
#include "os/proc_stat.h"
#include "os/procfs.h"
#include "util/vector.h"

/* One process. It is valid until its pass is ended. */
struct task_entry {
	int32_t pid; /* First, for compare_ids(). */
	const struct idle_record *head;
};

struct tasks {
	struct feature *feature; /* NULL unless it is open. */
	int64_t max_idle_ns;
	bool missed_records; /* The program remembers records that were thrown away. */
	int64_t began_ns;    /* Of the last pass. */
	struct buffer batch; /* Room for a struct task_batch. */
	struct buffer records;
	struct vector list;  /* Of struct task_entry, in the order of their pids. */
	struct vector spare; /* For sorting the list. */
};

/* `ahead` and `reason` are as for feature_open(). */
int tasks_open(struct tasks *tasks, int64_t max_idle_ns, struct feature_loader *loader,
	       unsigned ahead, struct buffer *reason);
void tasks_close(struct tasks *tasks);

/* Make a pass. */
int tasks_read(struct tasks *tasks);

/* The first half of a pass, which leaves the list empty. */
int tasks_read_records(struct tasks *tasks);

/* Give up the entries of the pass. */
void tasks_end_pass(struct tasks *tasks);

/* It takes constant time if `guess` is the right index. NULL if the pass did not see that pid. */
const struct task_entry *tasks_find(const struct tasks *tasks, int32_t pid, size_t guess);

/* Whether it has not run since its CPU clock showed this, and is not due to be read anyway. */
static inline bool task_idles_at(const struct task_entry *task, uint64_t clock_ns)
{
	return task->head->kind != RECORD_PROCESS && task->head->run_ns == clock_ns;
}

/* NULL for an idle process. */
static inline const struct process_record *task_record(const struct task_entry *task)
{
	return task->head->kind == RECORD_PROCESS ? (const void *)task->head : NULL;
}

/* NULL for an idle process, and for the odd ones that only their files describe well. */
const struct process_record *task_details(const struct task_entry *task);

/* What `stat` would say. `before` is its last reading of the same process, or all zero. */
void task_to_stat(const struct process_record *record, const struct proc_stat *before,
		  const struct procfs *procfs, struct proc_stat *stat);

/* What `statm` would say. `summed` is whether this kernel sums the per-CPU counters for it. */
struct proc_statm task_to_statm(const struct process_record *record, const struct procfs *procfs,
				bool summed);
