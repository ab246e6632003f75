/*
 * Reading `stat` and `io` of a process that may be stuck inside exec.
 *
 * exec holds a lock from just before it swaps the process's memory until it has closed its files,
 * and on some kernels a read of either file waits for that lock. `statm` and `status` never do, and
 * show the signs: before the swap a stuck process is in state D, and after it the process has no
 * memory but a stack. A process with either sign is a suspect, whose files get timed reads.
 */
#pragma once

#include "os/proc_stat.h"
#include "os/procfs.h"
#include "os/timed_read.h"

/* Set the first two members, and zero the rest. */
struct exec_guard {
	const struct procfs *procfs;
	bool skips_sizes; /* Of `statm`, only the RSS is wanted. */
	struct timed_reads reads;
	struct buffer text; /* Of the last read. */
};

/* One process, as exec_guard_examine() found it. */
struct examined {
	int32_t pid;
	bool suspect;
	bool has_uid; /* If `status` was read. */
	uint32_t uid;
	struct proc_statm statm;
};

/*
 * Read `statm`, and `status` too if `check_state`, which about doubles the cost of a process.
 * `status` then stands in for `statm` if the guard `skips_sizes`. Fails only when memory or
 * descriptors run out.
 */
int exec_guard_examine(struct exec_guard *guard, int32_t pid, bool check_state,
		       struct examined *out);

/* Read the file into the guard's text. -ETIMEDOUT if the process is stuck. */
int exec_guard_read_stat(struct exec_guard *guard, const struct examined *process);
int exec_guard_read_io(struct exec_guard *guard, const struct examined *process);

void exec_guard_free(struct exec_guard *guard);
