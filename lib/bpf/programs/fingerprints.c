/* Two programs that write a fingerprint for each process in the reader's pid namespace. */
#include "fingerprint.h"
#include "pids.h"
#include "prefetch.h"
#include "records.h"

#define LARGEST_TABLE 65536
#define MOST_HIERARCHIES 32
#define MOST_ANCESTORS (1 << 22)

#define AS(type, pointer) TYPED((type *)(pointer))

/* Too large for the stack. Each loaded copy of the program has one reader at a time. */
struct {
	struct fingerprint_record record;
	struct file_size sizes[SIZES_REPORTED];
} table_report;

struct table {
	struct file **files;
	uint64_t seed;
};

/* Not static, so that the verifier goes through it once, and not for each place in a batch. */
__noinline int report_descriptor(uint64_t seed, uint32_t fd, uintptr_t address)
{
	struct file *file = AS(struct file, (void *)address);
	struct inode *inode = file->f_inode;
	uint64_t count = table_report.record.size_count;

	table_report.record.fingerprint += descriptor_fingerprint(seed, fd, file, inode);
	if (fd >= SIZES_REPORTED || count >= SIZES_REPORTED || (inode->i_mode & S_IFMT) != S_IFREG)
		return 0;
	table_report.sizes[count] = file_size_from(fd, inode->i_sb->s_magic, inode->i_size,
						   inode->i_blocks, has_unwritten_pages(inode));
	table_report.record.size_count++;
	return 0;
}

static long report_batch(uint32_t batch, struct table *table)
{
	uintptr_t files[FILES_PER_GROUP];
	uint32_t first = batch * FILES_PER_GROUP;

	bpf_probe_read_kernel(files, sizeof(files), table->files + first);
	/* Descriptors are given out from the lowest, so most other batches are empty. */
	if (files[0] || files[1])
		prefetch_files(files, false);
	for (uint32_t i = 0; i < FILES_PER_GROUP; i++) {
		if (files[i])
			report_descriptor(table->seed, first + i, files[i]);
	}
	return 0;
}

/* A record that has all but the fingerprint. Its pid is 0 if the process is out of view. */
static __always_inline struct fingerprint_record begin_fingerprint(struct task_struct *task,
								   const struct view *view)
{
	struct fingerprint_record record = { number_in(view, BPF_CORE_READ(task, thread_pid)) };
	struct signal_struct *signal = task->signal;

	if (record.pid && task->__state != TASK_RUNNING && signal->nr_threads == 1)
		record.cpu_ns = task->se.sum_exec_runtime + signal->sum_sched_runtime;
	return record;
}

/* In the order of the pids. The kernel can preempt an iterator between one task and the next. */
SEC("iter/task")
int isotop_file_fingerprints(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;

	if (!task || task->pid != task->tgid)
		return 0;
	task = AS(struct task_struct, task);

	struct view view = view_of_reader();
	struct fdtable *open = task->files->fdt;
	uint32_t places = open->max_fds;
	struct table table = { open->fd, table_seed(task) };

	table_report.record = begin_fingerprint(task, &view);
	if (places <= LARGEST_TABLE)
		bpf_loop(places / FILES_PER_GROUP, report_batch, &table, 0);

	uint64_t count = table_report.record.size_count;

	if (count <= SIZES_REPORTED)
		bpf_seq_write(context->meta->seq, &table_report,
			      sizeof(struct fingerprint_record) + count * sizeof(struct file_size));
	return 0;
}

/*
 * The other program has little to do for each process, so an iterator's visits to every thread
 * would cost most. It follows the kernel's list of processes, in the order of their forks, and the
 * reader runs it once for each batch.
 */
struct {
	__uint(type, MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct surroundings_batch);
} surroundings SEC(".maps");

struct {
	struct view view;
	uintptr_t head;	   /* The kernel's init_task. */
	uintptr_t task;	   /* The process last visited. */
	uint64_t start_ns; /* Of that process. */
} list_walk;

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

static long visit_next_in_list(uint32_t index, struct surroundings_batch **context)
{
	struct surroundings_batch *batch = *context;
	struct task_struct *last = (void *)list_walk.task;
	uintptr_t node = (uintptr_t)BPF_CORE_READ(last, tasks.next);
	uint64_t count = batch->count;

	list_walk.task = node - bpf_core_field_offset(struct task_struct, tasks);
	if (!node || list_walk.task == list_walk.head || count >= SURROUNDINGS_PER_BATCH) {
		batch->more_follow = 0;
		return 1;
	}

	struct task_struct *task = AS(struct task_struct, (void *)list_walk.task);
	struct fingerprint_record *record = &batch->records[count];

	*record = begin_fingerprint(task, &list_walk.view);
	if (record->pid) {
		record->fingerprint = fingerprint_surroundings(task);
		record->uid = BPF_CORE_READ(task, real_cred, euid.val);
		batch->count++;
	}
	return 0;
}

static long climb_to_head(uint32_t index, void *unused)
{
	uintptr_t child = list_walk.head;

	list_walk.head = (uintptr_t)BPF_CORE_READ((struct task_struct *)child, real_parent);
	return list_walk.head == child ? 1 : 0;
}

/* Between two runs the last process may have been freed, and its memory used again. */
static __always_inline int is_still_listed(struct task_struct *task)
{
	return BPF_CORE_READ(task, tasks.next, prev) == &task->tasks &&
	       BPF_CORE_READ(task, start_boottime) == list_walk.start_ns;
}

SEC("raw_tp")
int isotop_surrounding_fingerprints(const uint64_t *begins)
{
	struct surroundings_batch *batch = bpf_map_lookup_elem(&surroundings, &(uint32_t){ 0 });

	if (!batch)
		return 0;
	batch->count = batch->more_follow = 0;
	if (*begins) {
		list_walk.view = view_of_reader();
		list_walk.head = bpf_get_current_task();
		bpf_loop(MOST_ANCESTORS, climb_to_head, NULL, 0);
		list_walk.task = list_walk.head;
	} else if (!is_still_listed((struct task_struct *)list_walk.task)) {
		return 0;
	}
	batch->more_follow = 1;
	bpf_loop(SURROUNDINGS_PER_BATCH, visit_next_in_list, &batch, 0);

	struct task_struct *last = (void *)list_walk.task;

	list_walk.start_ns = BPF_CORE_READ(last, start_boottime);
	return 0;
}
