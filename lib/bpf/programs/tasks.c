/*
 * Writes a record for each process in the reader's pid namespace, with its threads summed.
 *
 * The program is attached to nothing. The reader runs it once for each batch of records, and the
 * kernel holds the RCU lock meanwhile, so the program can follow the lists of processes and threads
 * as the kernel does. That costs far less than a task iterator, which looks up each thread by its
 * id and takes a reference. Processes come in the order of their forks: a parent before its child.
 *
 * The cost is in cache misses (see prefetch.h). So the program remembers what a few fields were
 * when it last described a process, and while those stand it writes only an idle record.
 */
#include <stdbool.h>

#include "mix.h"
#include "pids.h"
#include "prefetch.h"
#include "process_list.h"
#include "records.h"
#include "resident.h"
#include "util/stagger.h"

enum { PIDTYPE_TGID = 1, PIDTYPE_PGID, PIDTYPE_SID };

/* A run cannot be preempted, so it ends with the process that takes it past so many tasks. */
#define TASKS_PER_BATCH 2048
#define TRIES_AT_A_SUM 3

#define TASK_WITH(node, member)                                                               \
	TYPED((struct task_struct *)((char *)(node)-bpf_core_field_offset(struct task_struct, \
									  member)))

/* What the last full record of a process said. Two pids that share a place evict each other. */
struct task_memory {
	uint64_t run_ns;
	int64_t due_ns;
	uint32_t own_run_ns; /* The low bits of its main thread's. */
	uint32_t digest;     /* Of that record. */
	uint32_t start_bits; /* Two owners of a pid can have used the very same CPU time. */
	int32_t global_pid;
	uint32_t pid : 31; /* 0 for a process that is out of view. */
	uint32_t has_threads : 1;
	uint16_t state;
	uint16_t position; /* Among the tasks of the last pass. */
};

#define MEMORY_PLACES 32768

struct {
	__uint(type, MAP_TYPE_ARRAY);
	__uint(max_entries, MEMORY_PLACES);
	__type(key, uint32_t);
	__type(value, struct task_memory);
} memories SEC(".maps");

struct {
	__uint(type, MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct task_batch);
} task_batch SEC(".maps");

/* Each loaded copy of the program has one reader at a time. */
struct {
	struct task_request request;
	struct view view;
	int64_t monotonic_offset_ns;
	int64_t boot_offset_ns;
	struct list_place place;
	struct signal_struct *signal;
	struct list_head *thread;
	uint64_t run_ns;
	uint32_t tasks_visited;
	uint32_t position;     /* Of the process, among the tasks of this pass. */
	uint32_t old_position; /* Among those of the last pass. */
	uint32_t threads_seen;
	struct prefetch prefetch;
	struct process_record record;
} task_walk;

static __always_inline int64_t timespec_ns(const struct timespec64 *time)
{
	return BPF_CORE_READ(time, tv_sec) * 1000000000 + BPF_CORE_READ(time, tv_nsec);
}

static __always_inline int64_t reader_time_ns(void)
{
	return (int64_t)bpf_ktime_get_ns() + task_walk.monotonic_offset_ns;
}

static __always_inline int32_t number_of(struct pid *pid)
{
	return number_in(&task_walk.view, pid);
}

/* A task and its process's signal_struct give these fields the same names. */
#define ADD_COUNTERS(used, from)                                                          \
	do {                                                                              \
		(used)->user_ns += FIELD(from, utime);                                    \
		(used)->system_ns += FIELD(from, stime);                                  \
		(used)->minor_faults += FIELD(from, min_flt);                             \
		(used)->major_faults += FIELD(from, maj_flt);                             \
		(used)->read_bytes += FIELD(from, ioac.read_bytes);                       \
		(used)->write_bytes += FIELD(from, ioac.write_bytes);                     \
		(used)->cancelled_write_bytes += FIELD(from, ioac.cancelled_write_bytes); \
		(used)->syscall_read_bytes += FIELD(from, ioac.rchar);                    \
		(used)->syscall_write_bytes += FIELD(from, ioac.wchar);                   \
		(used)->read_calls += FIELD(from, ioac.syscr);                            \
		(used)->write_calls += FIELD(from, ioac.syscw);                           \
	} while (0)

/* Move on to the next thread of the process, and add its run time. NULL after the last. */
static __always_inline struct task_struct *next_thread(void)
{
	struct signal_struct *signal = task_walk.signal;
	struct list_head *node = task_walk.thread;

	if (!node || node == &signal->thread_head)
		return NULL;

	struct task_struct *thread = TASK_WITH(node, thread_node);

	if (task_walk.threads_seen) {
		prefetch_note(&task_walk.prefetch, task_walk.position + task_walk.threads_seen,
			      thread);
		prefetch_group(&task_walk.prefetch, task_walk.old_position + task_walk.threads_seen,
			       true);
	}
	task_walk.threads_seen++;
	task_walk.thread = FIELD(thread, thread_node.next);
	task_walk.run_ns += FIELD(thread, se.sum_exec_runtime);
	task_walk.tasks_visited++;
	return thread;
}

static long add_run_time_of_thread(uint32_t index, void *unused)
{
	return next_thread() ? 0 : 1;
}

static long add_counters_of_thread(uint32_t index, void *unused)
{
	struct task_struct *thread = next_thread();

	if (!thread)
		return 1;
	ADD_COUNTERS(&task_walk.record.used, thread);
	return 0;
}

/* Begin a sum with the run time of the threads that have ended. */
static __always_inline struct signal_struct *begin_threads(void)
{
	struct task_struct *task = TYPED(task_walk.place.task);
	struct signal_struct *signal = FIELD(task, signal);

	task_walk.signal = signal;
	task_walk.threads_seen = 0;
	task_walk.thread = FIELD(signal, thread_head.next);
	task_walk.run_ns = FIELD(signal, sum_sched_runtime);
	return signal;
}

/* It is odd while the kernel moves the counters of an ended thread or child to the process. */
static __always_inline uint32_t counters_version(struct signal_struct *signal)
{
	return word_at(&signal->stats_lock);
}

static long try_to_sum_counters(uint32_t index, void *unused)
{
	struct process_record *record = &task_walk.record;
	struct task_struct *task = TYPED(task_walk.place.task);
	uint32_t version = counters_version(FIELD(task, signal));
	struct signal_struct *signal = begin_threads();

	record->used = (struct task_counters){ 0 };
	ADD_COUNTERS(&record->used, signal);
	record->children_user_ns = FIELD(signal, cutime);
	record->children_system_ns = FIELD(signal, cstime);
	record->children_minor_faults = FIELD(signal, cmin_flt);
	record->children_major_faults = FIELD(signal, cmaj_flt);
	record->thread_count = FIELD(signal, nr_threads);
	bpf_loop(MOST_TASKS, add_counters_of_thread, NULL, 0);
	record->head.run_ns = task_walk.run_ns;
	record->torn = version % 2 || version != counters_version(signal);
	return record->torn ? 0 : 1;
}

static __always_inline void describe_memory(struct mm_struct *mm, struct process_record *record)
{
	record->virtual_pages = FIELD(mm, total_vm);
	record->data_pages = FIELD(mm, data_vm) + FIELD(mm, stack_vm);
	record->code_start = FIELD(mm, start_code);
	record->code_end = FIELD(mm, end_code);
	count_resident_pages(mm, &record->estimated, &record->summed);
}

static __always_inline void describe_terminal(struct tty_struct *terminal,
					      struct process_record *record)
{
	struct tty_driver *driver = FIELD(terminal, driver);

	record->terminal_major = FIELD(driver, major);
	record->terminal_minor = FIELD(driver, minor_start) + FIELD(terminal, index);
	record->foreground_group = number_of(FIELD(terminal, ctrl.pgrp));
}

/* Fill in the record of the process being visited. Its pid is 0 if the process is out of view. */
static __always_inline void describe_process(struct process_record *record)
{
	struct task_struct *task = TYPED(task_walk.place.task);
	struct signal_struct *signal = FIELD(task, signal);
	struct mm_struct *mm = FIELD(task, mm);
	struct cred *user = (struct cred *)FIELD(task, real_cred);
	struct task_struct *parent_thread = FIELD(task, real_parent);
	struct signal_struct *parent = FIELD(parent_thread, signal);

	prefetch_details(task, signal, mm, user);
	__builtin_memset(record, 0, sizeof(*record));
	record->head.pid = number_of(FIELD(signal, pids[PIDTYPE_TGID]));
	if (!record->head.pid)
		return;
	record->head.kind = RECORD_PROCESS;
	record->head.start_bits = (uint32_t)task_walk.place.start_ns;
	record->start_ns = task_walk.place.start_ns + task_walk.boot_offset_ns;
	record->state = FIELD(task, __state) | FIELD(task, exit_state);
	bpf_loop(TRIES_AT_A_SUM, try_to_sum_counters, NULL, 0);
	record->shown_user_ns = FIELD(signal, prev_cputime.utime);
	record->shown_system_ns = FIELD(signal, prev_cputime.stime);
	record->flags = FIELD(task, flags);
	record->priority = FIELD(task, prio);
	record->static_priority = FIELD(task, static_prio);
	record->policy = FIELD(task, policy);
	record->cpu = FIELD(task, thread_info.cpu);
	record->uid = FIELD(user, euid.val);
	record->ppid = number_of(FIELD(parent, pids[PIDTYPE_TGID]));
	record->process_group = number_of(FIELD(signal, pids[PIDTYPE_PGID]));
	record->session = number_of(FIELD(signal, pids[PIDTYPE_SID]));
	bpf_probe_read_kernel(record->name, sizeof(record->name), task->comm);
	/* A kernel thread may have borrowed a process's memory. */
	if (mm && !(record->flags & PF_KTHREAD))
		describe_memory(mm, record);

	struct tty_struct *terminal = FIELD(signal, tty);

	if (terminal)
		describe_terminal(terminal, record);
}

static __always_inline uint32_t digest_of(const struct process_record *record)
{
	const uint64_t *words = (const uint64_t *)record;
	uint64_t digest = 0;

	/* The words were written as other types. */
	__asm__ volatile("" ::: "memory");
#pragma unroll
	for (unsigned i = 0; i < sizeof(*record) / sizeof(*words); i++)
		digest = mix(digest, words[i]);
	return digest;
}

static __always_inline void remember(const struct process_record *record, int32_t global_pid,
				     uint32_t own_run_ns, uint32_t digest,
				     struct task_memory *memory)
{
	bool has_threads = record->thread_count > 1;
	/*
	 * The clock of a running process moves only at its CPU's ticks. And a process with threads
	 * that has just run will likely run again, so a first round of its threads would be wasted.
	 */
	bool may_idle = record->state != TASK_RUNNING && !record->torn &&
			(!has_threads || memory->run_ns == record->head.run_ns);

	*memory = (struct task_memory){
		.own_run_ns = own_run_ns,
		.digest = digest,
		.run_ns = record->head.run_ns,
		.due_ns = may_idle ? stagger_next_ns(record->head.pid, record->time_ns,
						     task_walk.request.max_idle_ns) :
				     0,
		.start_bits = (uint32_t)task_walk.place.start_ns,
		.global_pid = global_pid,
		.pid = record->head.pid,
		.state = record->state,
		.has_threads = has_threads,
		.position = task_walk.position,
	};
}

/* A process that has not run cannot have started a thread. */
static __always_inline bool is_idle(const struct task_memory *memory, uint32_t own_run_ns,
				    int64_t now_ns)
{
	struct task_struct *task = TYPED(task_walk.place.task);

	if (task_walk.request.in_full || now_ns >= memory->due_ns ||
	    memory->own_run_ns != own_run_ns ||
	    (memory->state & ~TASK_EXIT_STATES) != FIELD(task, __state))
		return false;
	if (!memory->has_threads)
		return true;
	begin_threads();
	bpf_loop(MOST_TASKS, add_run_time_of_thread, NULL, 0);
	return task_walk.run_ns == memory->run_ns;
}

static long visit_next_process(uint32_t index, struct task_batch **context)
{
	struct task_batch *batch = *context;
	struct task_struct *task = TYPED(task_walk.place.task);
	uint64_t length = batch->length;

	if (length > sizeof(batch->records) - sizeof(struct process_record) ||
	    task_walk.tasks_visited++ >= TASKS_PER_BATCH)
		return 1;

	struct idle_record *head = (void *)(batch->records + length);

	task = TASK_WITH(FIELD(task, tasks.next), tasks);
	if (task == task_walk.place.head) {
		batch->outcome = BATCH_LAST;
		return 1;
	}
	task_walk.place.task = task;
	task_walk.position += task_walk.threads_seen;
	task_walk.old_position += task_walk.threads_seen;
	task_walk.threads_seen = 1;
	prefetch_note(&task_walk.prefetch, task_walk.position, task);
	prefetch_group(&task_walk.prefetch, task_walk.old_position, false);
	task_walk.place.start_ns = FIELD(task, start_boottime);

	uint32_t own_run_ns = FIELD(task, se.sum_exec_runtime);
	int32_t global_pid = FIELD(task, tgid);
	uint32_t place = (uint32_t)global_pid % MEMORY_PLACES;
	struct task_memory *memory = bpf_map_lookup_elem(&memories, &place);

	if (!memory)
		return 1;
	if (memory->global_pid == global_pid &&
	    memory->start_bits == (uint32_t)task_walk.place.start_ns) {
		task_walk.old_position = memory->position;
		memory->position = task_walk.position;
		if (!memory->pid)
			return 0;
		if (is_idle(memory, own_run_ns, batch->time_ns)) {
			*head = (struct idle_record){ (int32_t)memory->pid, RECORD_IDLE,
						      memory->start_bits, memory->run_ns };
			batch->length += sizeof(*head);
			return 0;
		}
	}

	struct process_record *record = &task_walk.record;
	int64_t time_ns = reader_time_ns();

	describe_process(record);
	/* A thread that calls exec takes the place of the main thread. */
	record->torn |= FIELD(task, pid) != global_pid;

	uint32_t digest = digest_of(record);
	/* The reader goes to the files for some of those that have no memory or an odd state. */
	bool is_same = !task_walk.request.in_full && memory->due_ns && memory->digest == digest &&
		       record->virtual_pages && !(record->state & TASK_ODD_STATES);

	record->time_ns = time_ns;
	remember(record, global_pid, own_run_ns, digest, memory);
	if (is_same) {
		*head = record->head;
		head->kind = RECORD_SAME;
		batch->length += sizeof(*head);
	} else if (record->head.pid) {
		bpf_probe_read_kernel(head, sizeof(*record), record);
		batch->length += sizeof(*record);
	}
	return 0;
}

static __always_inline void begin_walk(void)
{
	struct task_struct *reader = (struct task_struct *)bpf_get_current_task();

	task_walk.view = view_of_reader();
	task_walk.position = task_walk.old_position = task_walk.threads_seen = 0;
	prefetch_begin_pass(&task_walk.prefetch);
	if (bpf_core_type_exists(struct time_namespace)) {
		struct time_namespace *clocks = BPF_CORE_READ(reader, nsproxy, time_ns);

		task_walk.monotonic_offset_ns = timespec_ns(&clocks->offsets.monotonic);
		task_walk.boot_offset_ns = timespec_ns(&clocks->offsets.boottime);
	}
	task_walk.place = list_beginning();
}

SEC("raw_tp")
int isotop_tasks(const struct task_request *request)
{
	struct task_batch *batch = bpf_map_lookup_elem(&task_batch, &(uint32_t){ 0 });

	if (!batch)
		return 0;
	task_walk.request.begins = request->begins;
	task_walk.request.in_full = request->in_full;
	task_walk.request.max_idle_ns = request->max_idle_ns;
	task_walk.tasks_visited = 0;
	batch->length = 0;
	batch->outcome = BATCH_LOST_PLACE;
	if (task_walk.request.begins)
		begin_walk();
	else if (!is_still_listed(&task_walk.place))
		return 0;
	batch->outcome = BATCH_NOT_LAST;
	batch->time_ns = reader_time_ns();
	bpf_loop(MOST_TASKS, visit_next_process, &batch, 0);
	return 0;
}
