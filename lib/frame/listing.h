/* Which processes there are, before any is read. */
#pragma once

#include "bpf/tasks.h"

struct listed {
	int32_t pid; /* First, for compare_ids(). */
	/*
	 * A new owner of the pid has another mark, and the same owner seldom has. It is the inode
	 * of the process's folder, or on the BPF path a part of its start time. 0 if not known.
	 */
	uint64_t mark;
};

/*
 * Replace `listing` with all processes, in the order of their pids: those of a BPF pass, or with
 * `tasks` NULL those of the proc root.
 */
int listing_read(const struct procfs *procfs, const struct tasks *tasks, struct vector *listing);

/* The mark of one process in the proc root. */
uint64_t listing_mark(const struct procfs *procfs, int32_t pid);

/* Sort pids, or structs that begin with a pid, and keep one of each. */
void listing_sort(struct vector *items);
