#include "bpf/tasks.h"

#include <sys/sysmacros.h>

/* The kernel's priorities run from 0 to 139; `stat` counts from here, and nice 0 is 20 more. */
#define FIRST_NORMAL_PRIORITY 100

enum { TASK_PROGRAM };
enum { BATCH_MAP };

int tasks_open(struct tasks *tasks, int64_t max_idle_ns, struct feature_loader *loader,
	       unsigned ahead, struct buffer *reason)
{
	*tasks = (struct tasks){ .max_idle_ns = max_idle_ns,
				 .list = VECTOR(struct task_entry),
				 .spare = VECTOR(struct task_entry) };

	unsigned direct = FEATURE_BIT(FEATURE_DIRECT_READS);
	int error = feature_open(loader, FEATURE_TASKS, ahead | direct, &tasks->feature, reason);

	feature_loader_keep(loader, ~direct);
	return error;
}

void tasks_close(struct tasks *tasks)
{
	feature_free(tasks->feature);
	tasks->feature = NULL;
	buffer_free(&tasks->batch);
	buffer_free(&tasks->records);
	vector_free(&tasks->list);
	vector_free(&tasks->spare);
}

const struct task_entry *tasks_find(const struct tasks *tasks, int32_t pid, size_t guess)
{
	const struct task_entry *all = tasks->list.items;

	if (guess < tasks->list.count && all[guess].pid == pid)
		return &all[guess];
	return vector_search(&tasks->list, &pid, compare_ids);
}

/* Append a batch to the records. Returns its enum batch_outcome, or a negative errno. */
static int read_batch(struct tasks *tasks, bool begins)
{
	struct task_request request = { begins, tasks->missed_records, tasks->max_idle_ns };

	if (!buffer_reserve(&tasks->batch, sizeof(struct task_batch)))
		return -ENOMEM;

	struct task_batch *batch = (void *)tasks->batch.text;
	int error = feature_run(tasks->feature, TASK_PROGRAM, &request, sizeof(request));

	if (!error)
		error = feature_map_read(tasks->feature, BATCH_MAP, &(uint32_t){ 0 }, batch);
	if (error)
		return error;
	if (begins)
		tasks->began_ns = batch->time_ns;
	buffer_append(&tasks->records, batch->records, batch->length);
	return tasks->records.failed ? -ENOMEM : (int)batch->outcome;
}

int tasks_read_records(struct tasks *tasks)
{
	int outcome;

	tasks->list.count = 0;
	do {
		buffer_clear(&tasks->records);
		outcome = read_batch(tasks, true);
		while (outcome == BATCH_NOT_LAST)
			outcome = read_batch(tasks, false);
		tasks->missed_records = outcome != BATCH_LAST;
	} while (outcome == BATCH_LOST_PLACE);
	return LEAST(outcome, 0);
}

void tasks_end_pass(struct tasks *tasks)
{
	/* Most passes hold little but idle records. The room that a fuller one took is not kept. */
	if (tasks->records.capacity > tasks->list.count * sizeof(struct process_record) / 2)
		buffer_free(&tasks->records);
	tasks->list.count = 0;
}

/* The order of forks is not that of pids once those have wrapped. */
static int list_records(struct tasks *tasks)
{
	int32_t last_pid = 0;
	bool ascends = true;
	size_t count = 0;

	for (size_t offset = 0; offset < tasks->records.length; count++) {
		const struct idle_record *head = (const void *)(tasks->records.text + offset);

		if (vector_reserve(&tasks->list, count + 1) < 0)
			return -ENOMEM;
		((struct task_entry *)tasks->list.items)[count] =
			(struct task_entry){ head->pid, head };
		offset += head->kind == RECORD_PROCESS ? sizeof(struct process_record) :
							 sizeof(*head);
		ascends &= head->pid > last_pid;
		last_pid = head->pid;
	}
	tasks->list.count = count;
	if (ascends)
		return 0;

	int error = vector_sort_by_id(&tasks->list, &tasks->spare);
	struct task_entry *all = tasks->list.items;

	tasks->list.count = 0;
	if (error)
		return error;
	/* If a pid changed hands during the pass, the later record is that of its new owner. */
	for (size_t i = 0; i < count; i++) {
		if (i + 1 == count || all[i].pid != all[i + 1].pid)
			all[tasks->list.count++] = all[i];
	}
	return 0;
}

int tasks_read(struct tasks *tasks)
{
	int error = tasks_read_records(tasks);

	if (!error)
		error = list_records(tasks);
	tasks->missed_records = error != 0;
	return error;
}

/* The letter is that of the highest bit. */
static char state_letter(uint32_t state)
{
	uint32_t reported = state & TASK_REPORT;

	if ((state & TASK_IDLE) == TASK_IDLE)
		return 'I';
	return "RSDTtXZP"[reported ? 32 - __builtin_clz(reported) : 0];
}

const struct process_record *task_details(const struct task_entry *task)
{
	const struct process_record *record = task_record(task);

	if (!record || record->torn)
		return NULL;

	bool odd_state = record->state & TASK_ODD_STATES;
	bool main_thread_ended = state_letter(record->state) == 'Z' && record->thread_count > 1;
	bool has_longer_name =
		(record->flags & PF_WQ_WORKER) ||
		((record->flags & PF_KTHREAD) && strnlen(record->name, sizeof(record->name)) >= 15);

	return odd_state || main_thread_ended || has_longer_name ? NULL : record;
}

/* As in the kernel: share out the exact run time as the ticks fell, and let neither part shrink. */
static void split_run_time(const struct process_record *record, const struct proc_stat *before,
			   uint64_t tick_ns, struct proc_stat *stat)
{
	const struct task_counters *used = &record->used;
	uint64_t run_ns = record->head.run_ns;
	uint64_t user_ns = GREATEST(record->shown_user_ns, before->user_ticks * tick_ns);
	uint64_t system_ns = GREATEST(record->shown_system_ns, before->system_ticks * tick_ns);

	if (user_ns + system_ns < run_ns) {
		double all_ns = (double)used->user_ns + (double)used->system_ns;
		uint64_t share_ns =
			used->system_ns ?
				(uint64_t)((double)run_ns * ((double)used->system_ns / all_ns)) :
				0;

		system_ns = LEAST(GREATEST(share_ns, system_ns), run_ns - user_ns);
		user_ns = run_ns - system_ns;
	}
	stat->user_ticks = user_ns / tick_ns;
	stat->system_ticks = system_ns / tick_ns;
}

void task_to_stat(const struct process_record *record, const struct proc_stat *before,
		  const struct procfs *procfs, struct proc_stat *stat)
{
	uint64_t tick_ns = (uint64_t)procfs->tick_ns;

	*stat = (struct proc_stat){
		.start_ticks = record->start_ns / tick_ns,
		.children_user_ticks = record->children_user_ns / tick_ns,
		.children_system_ticks = record->children_system_ns / tick_ns,
		.minor_faults = record->used.minor_faults,
		.major_faults = record->used.major_faults,
		.children_minor_faults = record->children_minor_faults,
		.children_major_faults = record->children_major_faults,
		.virtual_bytes = record->virtual_pages * procfs->page_bytes,
		.ppid = record->ppid,
		.process_group = record->process_group,
		.session = record->session,
		.terminal = (uint32_t)makedev(record->terminal_major, record->terminal_minor),
		.foreground_group = record->foreground_group,
		.priority = record->priority - FIRST_NORMAL_PRIORITY,
		.nice = record->static_priority - FIRST_NORMAL_PRIORITY - 20,
		.thread_count = record->thread_count,
		.last_cpu = (int32_t)record->cpu,
		.policy = record->policy,
		.state = state_letter(record->state),
		.kernel_thread = (record->flags & PF_KTHREAD) != 0,
	};
	memcpy(stat->name, record->name, strnlen(record->name, sizeof(record->name)));
	split_run_time(record, before, tick_ns, stat);
}

struct proc_statm task_to_statm(const struct process_record *record, const struct procfs *procfs,
				bool summed)
{
	const struct resident_pages *pages = summed ? &record->summed : &record->estimated;
	uint64_t page = procfs->page_bytes;

	return (struct proc_statm){
		.virtual_pages = record->virtual_pages,
		.resident_pages = pages->shared + pages->anonymous,
		.shared_pages = pages->shared,
		.text_pages = (record->code_end + page - 1) / page - record->code_start / page,
		.data_pages = record->data_pages,
		.state = ISOTOP_STATE_KNOWN,
	};
}
