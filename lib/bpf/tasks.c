#include "bpf/tasks.h"

#include <sys/sysmacros.h>

#include "bpf/iterator.h"

/* The kernel's priorities run from 0 to 139; `stat` counts from here, and nice 0 is 20 more. */
#define FIRST_NORMAL_PRIORITY 100

enum { SETTINGS_MAP };

int tasks_open(struct tasks *tasks, int64_t max_idle_ns, struct feature_loader *loader,
	       unsigned ahead, struct buffer *reason)
{
	*tasks = (struct tasks){ .list = VECTOR(struct task_entry) };

	int error = feature_open(loader, FEATURE_TASKS, ahead, &tasks->feature, reason);

	if (error)
		return error;
	error = feature_map_write(tasks->feature, SETTINGS_MAP, &(uint32_t){ 0 },
				  &(struct task_settings){ max_idle_ns });
	if (error)
		buffer_format(reason, "the BPF program cannot be set up: %s", error_text(error));
	else
		error = feature_attach(tasks->feature, reason);
	if (error)
		tasks_close(tasks);
	return error;
}

void tasks_close(struct tasks *tasks)
{
	feature_free(tasks->feature);
	tasks->feature = NULL;
	buffer_free(&tasks->records);
	vector_free(&tasks->list);
}

/* A task begins with its pid, so this also compares two tasks. */
static int compare_pid(const void *pid, const void *task)
{
	return COMPARE(*(const int32_t *)pid, ((const struct task_entry *)task)->pid);
}

const struct task_entry *tasks_find(const struct tasks *tasks, int32_t pid, size_t guess)
{
	const struct task_entry *all = tasks->list.items;

	if (guess < tasks->list.count && all[guess].pid == pid)
		return &all[guess];
	return vector_search(&tasks->list, &pid, compare_pid);
}

int tasks_list(const struct tasks *tasks, struct vector *pids)
{
	const struct task_entry *all = tasks->list.items;

	if (vector_reserve(pids, tasks->list.count) < 0)
		return -ENOMEM;
	pids->count = 0;
	for (size_t i = 0; i < tasks->list.count; i++) {
		if (i == 0 || all[i].pid != all[i - 1].pid)
			*(int32_t *)vector_at(pids, pids->count++) = all[i].pid;
	}
	return 0;
}

/* The record at `*offset`, which moves past it. NULL at the end. */
static struct idle_record *next_record(const struct buffer *records, size_t *offset)
{
	static const size_t sizes[] = { [RECORD_IDLE] = sizeof(struct idle_record),
					[RECORD_THREAD] = sizeof(struct thread_record),
					[RECORD_PROCESS] = sizeof(struct process_record) };
	size_t left = records->length - *offset;
	struct idle_record *head = left < sizeof(*head) ? NULL : (void *)(records->text + *offset);

	if (!head || head->kind >= COUNT_OF(sizes) || left < sizes[head->kind])
		return NULL;
	*offset += sizes[head->kind];
	return head;
}

static void add_thread(struct task_entry *task, const struct thread_record *thread)
{
	struct thread_record *main = (struct thread_record *)task->head;

	if (task->head->kind != RECORD_PROCESS || main->ended_run_ns != thread->ended_run_ns) {
		task->torn = true;
		return;
	}
	task->threads_seen++;
	main->head.run_ns += thread->head.run_ns;
	main->used.user_ns += thread->used.user_ns;
	main->used.system_ns += thread->used.system_ns;
	main->used.minor_faults += thread->used.minor_faults;
	main->used.major_faults += thread->used.major_faults;
	main->used.read_bytes += thread->used.read_bytes;
	main->used.write_bytes += thread->used.write_bytes;
	main->used.syscall_read_bytes += thread->used.syscall_read_bytes;
	main->used.syscall_write_bytes += thread->used.syscall_write_bytes;
	main->used.read_calls += thread->used.read_calls;
	main->used.write_calls += thread->used.write_calls;
}

int tasks_parse(struct tasks *tasks)
{
	const struct idle_record *head;
	bool any_threads = false;
	bool ascending = true;
	int32_t last_pid = 0;

	tasks->list.count = 0;
	for (size_t offset = 0; (head = next_record(&tasks->records, &offset));) {
		any_threads |= head->kind == RECORD_THREAD;
		/* A task that was reaped under our eyes has no pid. */
		if (head->kind == RECORD_THREAD || head->pid <= 0)
			continue;
		if (vector_append(&tasks->list, &(struct task_entry){ head->pid, 1, false, head }) <
		    0)
			return -ENOMEM;
		ascending &= last_pid < head->pid;
		last_pid = head->pid;
	}
	/* A thread that calls exec swaps ids with the main one. */
	if (!ascending)
		vector_sort(&tasks->list, compare_pid);
	/* Ids wrap, so a thread can come before its process. */
	for (size_t offset = 0; any_threads && (head = next_record(&tasks->records, &offset));) {
		struct task_entry *task =
			head->kind == RECORD_THREAD ?
				vector_search(&tasks->list, &head->pid, compare_pid) :
				NULL;

		if (task)
			add_thread(task, (const struct thread_record *)head);
	}
	return 0;
}

int tasks_read(struct tasks *tasks)
{
	int error = iterator_read_all(tasks->feature, &tasks->records);

	tasks->list.count = 0;
	return error ? error : tasks_parse(tasks);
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
	const struct process_record *record = (const struct process_record *)task->head;

	if (task->head->kind != RECORD_PROCESS || task->torn ||
	    task->threads_seen != record->thread_count)
		return NULL;

	/* Kernels differ on the letter for these. */
	bool odd_state = record->state & (TASK_RTLOCK_WAIT | TASK_FROZEN);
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
	const struct task_counters *used = &record->main.used;
	uint64_t run_ns = record->main.head.run_ns;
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
		.children_ticks =
			record->children_user_ns / tick_ns + record->children_system_ns / tick_ns,
		.minor_faults = record->main.used.minor_faults,
		.major_faults = record->main.used.major_faults,
		.children_faults = record->children_faults,
		.virtual_bytes = record->virtual_pages * procfs->page_bytes,
		.ppid = record->ppid,
		.process_group = record->process_group,
		.session = record->session,
		.terminal = (uint32_t)makedev(record->terminal_major, record->terminal_minor),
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
