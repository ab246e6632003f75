/* Writes a fingerprint for each process in the reader's pid namespace, in the order of their pids.
 */
#include "fingerprint.h"
#include "pids.h"
#include "records.h"

/* A table of descriptors has a multiple of 64 places. */
#define BATCH 16
#define LARGEST_TABLE 16384
#define MOST_HIERARCHIES 32

/*
 * Since Linux 6.2. It lets a program follow any pointer with plain loads, whose cache misses
 * overlap: five times as fast here as bpf_probe_read_kernel().
 */
extern void *bpf_rdonly_cast(const void *pointer, uint32_t type) __ksym;

#define AS(type, pointer) ((type *)bpf_rdonly_cast(pointer, bpf_core_type_id_kernel(type)))

struct table {
	struct file **files;
	uint64_t limit;
	uint64_t fingerprint;
};

/* Not static, so that the verifier goes through it once, and not for each place in a batch. */
__noinline uint64_t fingerprint_place(uint64_t limit, uint32_t fd, uintptr_t file)
{
	return descriptor_fingerprint(limit, fd, AS(struct file, (void *)file));
}

static long fingerprint_batch(uint32_t batch, struct table *table)
{
	uintptr_t files[BATCH];
	uint32_t first = batch * BATCH;

	bpf_probe_read_kernel(files, sizeof(files), table->files + first);
	for (uint32_t i = 0; i < BATCH; i++) {
		if (files[i])
			table->fingerprint += fingerprint_place(table->limit, first + i, files[i]);
	}
	return 0;
}

static __always_inline uint64_t fingerprint_descriptors(struct task_struct *task)
{
	struct fdtable *open = task->files->fdt;
	uint32_t size = open->max_fds;
	struct table table = { open->fd, descriptor_limit(task), 0 };

	if (size <= LARGEST_TABLE)
		bpf_loop(size / BATCH, fingerprint_batch, &table, 0);
	return table.fingerprint;
}

static __always_inline uint64_t fingerprint_surroundings(struct task_struct *task)
{
	struct list_head *first = task->cgroups->cgrp_links.next;
	struct list_head *node = first;
	uint64_t hash = file_fingerprint(1, task->mm->exe_file);

	/* The list is a ring, in which the head is the node before the first. */
	for (int i = 0; i < MOST_HIERARCHIES && node->next != first; i++, node = node->next) {
		const char *link =
			(char *)node - bpf_core_field_offset(struct cgrp_cset_link, cgrp_link);

		hash = mix(hash, AS(struct cgrp_cset_link, link)->cgrp->kn->id);
	}
	return hash;
}

static __always_inline void write_fingerprint(struct seq_file *out, struct task_struct *task,
					      uint64_t fingerprint)
{
	struct view view = view_of_reader();
	struct fingerprint_record record = {
		.pid = number_in(&view, BPF_CORE_READ(task, thread_pid)), .fingerprint = fingerprint
	};

	task = AS(struct task_struct, task);
	if (task->__state != TASK_RUNNING && task->signal->nr_threads == 1)
		record.cpu_ns = task->se.sum_exec_runtime + task->signal->sum_sched_runtime;
	bpf_seq_write(out, &record, sizeof(record));
}

/* Covers its descriptors, their limit, and what file_fingerprint() covers of each. */
SEC("iter/task")
int isotop_file_fingerprints(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;

	if (task && task->pid == task->tgid)
		write_fingerprint(context->meta->seq, task,
				  fingerprint_descriptors(AS(struct task_struct, task)));
	return 0;
}

/* Covers its cgroups, and what file_fingerprint() covers of its program's file. */
SEC("iter/task")
int isotop_surrounding_fingerprints(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;

	if (task && task->pid == task->tgid)
		write_fingerprint(context->meta->seq, task,
				  fingerprint_surroundings(AS(struct task_struct, task)));
	return 0;
}
