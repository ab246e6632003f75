/*
 * Fetching tasks and files into the cache before a walk comes to them.
 *
 * Following a list waits for one cache miss after another. But tasks come in much the same order
 * in each pass, so their addresses are noted in groups, and the next pass reads a whole group at
 * once. What it reads there is thrown away: an address that is out of date costs only time.
 * The loops are not unrolled, which would make the load slower and the pass no faster.
 */
#pragma once

#include <stdbool.h>

#include "field.h"
#include "fingerprint_records.h"

#define GROUP_TASKS 16
#define GROUPS_PER_PASS 2048
/* A table of descriptors has a multiple of 64 places. */
#define FILES_PER_GROUP 16

struct task_group {
	struct task_struct *tasks[GROUP_TASKS];
};

/* This pass writes one half, and reads the other. */
struct {
	__uint(type, MAP_TYPE_ARRAY);
	__uint(max_entries, READS_DIRECTLY ? 2 * GROUPS_PER_PASS : 1);
	__type(key, uint32_t);
	__type(value, struct task_group);
} task_order SEC(".maps");

struct prefetch {
	uint32_t half;
	uint32_t fetched_group;
	bool fetched_threads;
};

static __always_inline struct task_group *group_at(uint32_t half, uint32_t position)
{
	uint32_t index = half * GROUPS_PER_PASS + position / GROUP_TASKS;

	if (!READS_DIRECTLY || position >= GROUPS_PER_PASS * GROUP_TASKS)
		return NULL;
	return bpf_map_lookup_elem(&task_order, &index);
}

static __always_inline void prefetch_begin_pass(struct prefetch *prefetch)
{
	*prefetch = (struct prefetch){ !prefetch->half, GROUPS_PER_PASS };
}

static __always_inline void prefetch_note(const struct prefetch *prefetch, uint32_t position,
					  struct task_struct *task)
{
	struct task_group *group = group_at(prefetch->half, position);

	if (group)
		group->tasks[position % GROUP_TASKS] = task;
}

/* Fetch the group at a position of the last pass: the fields of an idle process, or of a thread. */
static __always_inline void prefetch_group(struct prefetch *prefetch, uint32_t position,
					   bool threads)
{
	if (prefetch->fetched_group == position / GROUP_TASKS &&
	    prefetch->fetched_threads >= threads)
		return;

	struct task_group *group = group_at(!prefetch->half, position);

	if (!group)
		return;
	prefetch->fetched_group = position / GROUP_TASKS;
	prefetch->fetched_threads = threads;
#pragma nounroll
	for (int i = 0; i < GROUP_TASKS; i++) {
		struct task_struct *address = group->tasks[i];
		const volatile struct task_struct *task = TYPED(address);

		(void)task->se.sum_exec_runtime;
		(void)task->start_boottime;
		if (threads) {
			(void)task->thread_node.next;
			(void)task->utime;
			(void)task->stime;
			(void)task->maj_flt;
			(void)task->ioac.rchar;
			(void)task->ioac.cancelled_write_bytes;
		} else {
			(void)task->__state;
			(void)task->tasks.next;
			(void)task->tgid;
		}
	}
}

/* The same for what a full record takes from one process. */
static __always_inline void prefetch_details(const volatile struct task_struct *task,
					     const volatile struct signal_struct *signal,
					     const volatile struct mm_struct *mm,
					     const volatile struct cred *user)
{
	if (!READS_DIRECTLY)
		return;
	(void)task->thread_node.next;
	(void)task->utime;
	(void)task->ioac.rchar;
	(void)task->comm[0];
	(void)task->prio;
	(void)task->policy;
	(void)signal->nr_threads;
	(void)signal->pids[1];
	(void)signal->utime;
	(void)signal->min_flt;
	(void)signal->ioac.rchar;
	(void)signal->sum_sched_runtime;
	(void)mm->total_vm;
	(void)mm->start_code;
	(void)mm->rss_stat[0].count;
	(void)mm->rss_stat[3].count;
	(void)user->euid.val;
}

/* Fetch the files of a group of descriptors, and then what a fingerprint or a record takes. */
static __always_inline void prefetch_files(const uintptr_t *addresses, bool for_records)
{
	uintptr_t last_word = bpf_core_type_size(struct file) - sizeof(uint32_t);

#pragma nounroll
	for (uint32_t i = 0; i < FILES_PER_GROUP; i++) {
		const volatile struct file *file = TYPED((struct file *)addresses[i]);

		(void)file->f_inode;
		(void)file->f_path.dentry;
		/* The iterator takes a reference, and newer kernels count those at the end. */
		if (for_records)
			(void)((volatile struct seqcount *)TYPED(
				       (struct seqcount *)(addresses[i] + last_word)))
				->sequence;
	}
#pragma nounroll
	for (uint32_t i = 0; i < FILES_PER_GROUP; i++) {
		struct file *file = TYPED((struct file *)addresses[i]);
		const volatile struct inode *inode = file->f_inode;
		const volatile struct dentry *name = file->f_path.dentry;

		(void)inode->i_mode;
		(void)inode->i_ino;
		if (for_records || file->f_path.mnt->mnt_sb->s_magic != MAGIC_SOCKFS) {
			(void)inode->i_size;
			(void)inode->i_blocks;
			(void)inode->i_flctx;
			(void)inode->i_data.i_pages.xa_flags;
			(void)name->d_parent;
		}
	}
}
