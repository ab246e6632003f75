/* Writes a record for each thread in the reader's pid namespace, in the order of their ids. */
#include "pids.h"
#include "records.h"
#include "resident.h"
#include "util/stagger.h"

enum { PIDTYPE_PGID = 2, PIDTYPE_SID };

/* A task and its process's signal_struct give these fields the same names. */
#define ADD_COUNTERS(used, from)                                   \
	do {                                                       \
		(used)->user_ns += (from)->utime;                  \
		(used)->system_ns += (from)->stime;                \
		(used)->minor_faults += (from)->min_flt;           \
		(used)->major_faults += (from)->maj_flt;           \
		(used)->read_bytes += (from)->ioac.read_bytes;     \
		(used)->write_bytes += (from)->ioac.write_bytes;   \
		(used)->syscall_read_bytes += (from)->ioac.rchar;  \
		(used)->syscall_write_bytes += (from)->ioac.wchar; \
		(used)->read_calls += (from)->ioac.syscr;          \
		(used)->write_calls += (from)->ioac.syscw;         \
	} while (0)

/* What the last full record of a process said. Two pids that share a place evict each other. */
struct memory {
	uint64_t own_run_ns;
	uint64_t run_ns;
	int64_t due_ns;
	uint32_t state;
	uint32_t start_bits; /* Two owners of a pid can have used the very same CPU time. */
	int32_t global_pid;
	int32_t pid;
};

#define MEMORY_PLACES 32768

struct {
	__uint(type, MAP_TYPE_ARRAY);
	__uint(max_entries, MEMORY_PLACES);
	__type(key, uint32_t);
	__type(value, struct memory);
} memories SEC(".maps");

struct {
	__uint(type, MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct task_settings);
} task_settings SEC(".maps");

/* Too large for the stack. Each loaded copy of the program has one reader at a time. */
struct process_record full_record;

static __always_inline int64_t timespec_ns(const struct timespec64 *time)
{
	return time->tv_sec * 1000000000 + time->tv_nsec;
}

/* What the reader's time namespace adds to a clock. */
#define OFFSET_NS(reader, clock)                                           \
	(bpf_core_type_exists(struct time_namespace) ?                     \
		 timespec_ns(&(reader)->nsproxy->time_ns->offsets.clock) : \
		 0)

static __always_inline void describe_process(struct task_struct *task, const struct view *view,
					     struct process_record *record)
{
	struct signal_struct *signal = task->signal;
	struct tty_struct *terminal = signal->tty;
	struct mm_struct *mm = task->mm;

	record->main.head.kind = RECORD_PROCESS;
	record->main.head.run_ns += signal->sum_sched_runtime;
	ADD_COUNTERS(&record->main.used, signal);
	record->shown_user_ns = signal->prev_cputime.utime;
	record->shown_system_ns = signal->prev_cputime.stime;
	record->children_user_ns = signal->cutime;
	record->children_system_ns = signal->cstime;
	record->children_faults = signal->cmin_flt + signal->cmaj_flt;
	record->thread_count = signal->nr_threads;
	record->state = task->__state | task->exit_state;
	record->flags = task->flags;
	record->priority = task->prio;
	record->static_priority = task->static_prio;
	record->policy = task->policy;
	record->cpu = task->thread_info.cpu;
	record->uid = BPF_CORE_READ(task, real_cred, euid.val);
	/* A kernel thread may have borrowed a process's memory. */
	if (mm && !(record->flags & PF_KTHREAD)) {
		record->virtual_pages = mm->total_vm;
		record->data_pages = mm->data_vm + mm->stack_vm;
		record->code_start = mm->start_code;
		record->code_end = mm->end_code;
		count_resident_pages(mm, &record->estimated, &record->summed);
	}
	if (terminal) {
		record->terminal_major = terminal->driver->major;
		record->terminal_minor = terminal->driver->minor_start + terminal->index;
	}
	record->ppid = number_in(view, BPF_CORE_READ(task, real_parent, group_leader, thread_pid));
	record->process_group = number_in(view, signal->pids[PIDTYPE_PGID]);
	record->session = number_in(view, signal->pids[PIDTYPE_SID]);
	bpf_probe_read_kernel(record->name, sizeof(record->name), task->comm);
}

static __always_inline void write_in_full(struct seq_file *out, struct task_struct *task,
					  int64_t now_ns, struct memory *memory)
{
	struct task_struct *reader = bpf_get_current_task_btf();
	struct view view = view_of_reader();
	struct process_record *record = &full_record;
	struct idle_record *head = &record->main.head;
	uint64_t own_run_ns = task->se.sum_exec_runtime;

	__builtin_memset(record, 0, sizeof(*record));
	*head = (struct idle_record){ number_in(&view,
						BPF_CORE_READ(task, group_leader, thread_pid)),
				      RECORD_THREAD, now_ns, own_run_ns };
	record->main.ended_run_ns = task->signal->sum_sched_runtime;
	ADD_COUNTERS(&record->main.used, task);
	if (task->pid != task->tgid) {
		bpf_seq_write(out, &record->main, sizeof(record->main));
		return;
	}
	record->start_ns = task->start_boottime + OFFSET_NS(reader, boottime);
	describe_process(task, &view, record);

	/* After a write that does not fit, the kernel comes to the same task again. */
	if (bpf_seq_write(out, record, sizeof(*record)) < 0)
		return;

	const struct task_settings *settings =
		bpf_map_lookup_elem(&task_settings, &(uint32_t){ 0 });

	/* The clock of a running process moves only at its CPU's ticks. */
	if (settings && record->thread_count == 1 && record->state != TASK_RUNNING)
		*memory =
			(struct memory){ own_run_ns,
					 head->run_ns,
					 stagger_next_ns(head->pid, now_ns, settings->max_idle_ns),
					 record->state,
					 (uint32_t)task->start_boottime,
					 task->pid,
					 head->pid };
	else
		memory->global_pid = 0;
}

/* The cost is in cache misses, so an idle process is told by the few fields that it takes. */
SEC("iter/task")
int isotop_tasks(struct bpf_iter__task *context)
{
	struct task_struct *reader = bpf_get_current_task_btf();
	struct task_struct *task = context->task;

	if (!task)
		return 0;

	int64_t now_ns = (int64_t)bpf_ktime_get_ns() + OFFSET_NS(reader, monotonic);
	uint32_t place = (uint32_t)task->pid % MEMORY_PLACES;
	struct memory *memory = bpf_map_lookup_elem(&memories, &place);

	if (!memory)
		return 0;

	struct idle_record idle = { memory->pid, RECORD_IDLE, now_ns, memory->run_ns };

	if (memory->global_pid == task->pid && memory->own_run_ns == task->se.sum_exec_runtime &&
	    memory->start_bits == (uint32_t)task->start_boottime &&
	    memory->state == (task->__state | task->exit_state) && now_ns < memory->due_ns)
		bpf_seq_write(context->meta->seq, &idle, sizeof(idle));
	else
		write_in_full(context->meta->seq, task, now_ns, memory);
	return 0;
}
