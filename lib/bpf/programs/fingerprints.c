/*
 * Two programs that write a fingerprint for each process in the reader's pid namespace.
 *
 * Both follow the kernel's list of processes, as tasks.c does, and the reader runs them once for
 * each batch. They are run by different threads, so each has its own batch and place in the list.
 */
#include "fingerprint.h"
#include "pids.h"
#include "prefetch.h"
#include "process_list.h"
#include "records.h"

#define LARGEST_TABLE 65536
#define MOST_HIERARCHIES 32
/* A run cannot be preempted. A step is one process, or one group of its descriptors. */
#define FINGERPRINT_STEPS 512

#define AS(type, pointer) TYPED((type *)(pointer))

struct {
	__uint(type, MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct fingerprint_batch);
} tables_batch SEC(".maps"), surroundings SEC(".maps");

struct list_walk {
	struct view view;
	struct list_place place;
} tables_walk, surroundings_walk;

/* The process whose descriptors are being hashed, which can take several runs. */
struct {
	uint64_t seed;
	uint64_t next_fd;
	struct fingerprint_record record; /* Its pid is 0 if there is no such process. */
	struct file_size sizes[SIZES_REPORTED];
} table_report;

/* The empty batch of a run, or NULL if the pass cannot go on. */
static __always_inline struct fingerprint_batch *begin_run(void *map, struct list_walk *walk,
							   bool begins)
{
	struct fingerprint_batch *batch = bpf_map_lookup_elem(map, &(uint32_t){ 0 });

	if (!batch)
		return NULL;
	batch->length = batch->more_follow = 0;
	if (begins)
		*walk = (struct list_walk){ view_of_reader(), list_beginning() };
	else if (!is_still_listed(&walk->place))
		return NULL;
	batch->more_follow = 1;
	return batch;
}

/*
 * Move on to the next process, and fill in its record but for the fingerprint. The pid is 0 if the
 * process is out of view. NULL at the end of the list.
 */
static __always_inline struct task_struct *next_process(struct list_walk *walk,
							struct fingerprint_batch *batch,
							struct fingerprint_record *record)
{
	uintptr_t node = (uintptr_t)AS(struct task_struct, walk->place.task)->tasks.next;

	walk->place.task = (void *)(node - bpf_core_field_offset(struct task_struct, tasks));
	if (!node || walk->place.task == walk->place.head) {
		batch->more_follow = 0;
		return NULL;
	}

	struct task_struct *task = AS(struct task_struct, walk->place.task);
	struct signal_struct *signal = task->signal;

	walk->place.start_ns = task->start_boottime;
	*record = (struct fingerprint_record){ number_in(&walk->view, task->thread_pid) };
	if (record->pid && task->__state != TASK_RUNNING && signal->nr_threads == 1)
		record->cpu_ns = task->se.sum_exec_runtime + signal->sum_sched_runtime;
	return task;
}

/* Not static, so that the verifier goes through it once, and not for each place in a group. */
__noinline int report_descriptor(uint32_t fd, uintptr_t address)
{
	struct file *file = AS(struct file, (void *)address);
	struct inode *inode = file->f_inode;
	uint64_t count = table_report.record.size_count;

	table_report.record.fingerprint +=
		descriptor_fingerprint(table_report.seed, fd, file, inode);
	if (fd >= SIZES_REPORTED || count >= SIZES_REPORTED || (inode->i_mode & S_IFMT) != S_IFREG)
		return 0;
	table_report.sizes[count] = file_size_from(fd, inode->i_sb->s_magic, inode->i_size,
						   inode->i_blocks, has_unwritten_pages(inode));
	table_report.record.size_count++;
	return 0;
}

static __always_inline void report_next_descriptors(struct fdtable *open)
{
	uintptr_t files[FILES_PER_GROUP];
	uint32_t first = table_report.next_fd;

	table_report.next_fd += FILES_PER_GROUP;
	bpf_probe_read_kernel(files, sizeof(files), BPF_CORE_READ(open, fd) + first);
	/* Descriptors are given out from the lowest, so most other groups are empty. */
	if (files[0] || files[1])
		prefetch_files(files, false);
	for (uint32_t i = 0; i < FILES_PER_GROUP; i++) {
		if (files[i])
			report_descriptor(first + i, files[i]);
	}
}

/* Whether there was room for the report. */
static __always_inline bool add_table_report(struct fingerprint_batch *batch)
{
	uint64_t count = table_report.record.size_count;
	uint64_t length = batch->length;

	if (count > SIZES_REPORTED || length > FULL_BATCH_BYTES)
		return false;

	uint64_t size = sizeof(table_report.record) + count * sizeof(struct file_size);

	bpf_probe_read_kernel(batch->records + length, size, &table_report.record);
	batch->length += size;
	return true;
}

static long step_along_tables(uint32_t index, struct fingerprint_batch **batch)
{
	struct fdtable *open = AS(struct task_struct, tables_walk.place.task)->files->fdt;
	uint32_t places = open->max_fds;

	if (table_report.record.pid && table_report.next_fd < places) {
		if (places <= LARGEST_TABLE) {
			report_next_descriptors(open);
			return 0;
		}
		table_report.record.fingerprint = table_report.record.size_count = 0;
	}
	if (table_report.record.pid && !add_table_report(*batch))
		return 1;

	struct task_struct *task = next_process(&tables_walk, *batch, &table_report.record);

	if (!task)
		return 1;
	table_report.seed = table_seed(task);
	table_report.next_fd = 0;
	return 0;
}

SEC("raw_tp")
int isotop_file_fingerprints(const uint64_t *begins)
{
	if (*begins)
		table_report.record.pid = 0;

	struct fingerprint_batch *batch = begin_run(&tables_batch, &tables_walk, *begins);

	if (batch)
		bpf_loop(FINGERPRINT_STEPS, step_along_tables, &batch, 0);
	return 0;
}

/* Covers its cgroups, and what name_fingerprint() covers of its program's file. */
static __always_inline uint64_t fingerprint_surroundings(struct task_struct *task)
{
	struct list_head *first = task->cgroups->cgrp_links.next;
	struct list_head *node = first;
	struct file *program = task->mm->exe_file;
	uint64_t hash = name_fingerprint(1, program, program->f_inode);

	/* The list is a ring, in which the head is the node before the first. */
	for (int i = 0; i < MOST_HIERARCHIES && node->next != first; i++, node = node->next) {
		const char *link =
			(char *)node - bpf_core_field_offset(struct cgrp_cset_link, cgrp_link);

		hash = mix(hash, AS(struct cgrp_cset_link, link)->cgrp->kn->id);
	}
	return hash;
}

static long step_along_surroundings(uint32_t index, struct fingerprint_batch **context)
{
	struct fingerprint_batch *batch = *context;
	uint64_t length = batch->length;

	if (length > FULL_BATCH_BYTES)
		return 1;

	struct fingerprint_record *record = (void *)(batch->records + length);
	struct task_struct *task = next_process(&surroundings_walk, batch, record);

	if (!task)
		return 1;
	if (record->pid) {
		record->fingerprint = fingerprint_surroundings(task);
		record->uid = task->real_cred->euid.val;
		batch->length += sizeof(*record);
	}
	return 0;
}

SEC("raw_tp")
int isotop_surrounding_fingerprints(const uint64_t *begins)
{
	struct fingerprint_batch *batch = begin_run(&surroundings, &surroundings_walk, *begins);

	if (batch)
		bpf_loop(FINGERPRINT_STEPS, step_along_surroundings, &batch, 0);
	return 0;
}
