/*
 * Writes a record to a ring for each fork, exec and exit of a process.
 *
 * At the exit's tracepoint the scheduler has yet to count the CPU time since its last tick, and the
 * process has yet to free its memory. For a short life that is most of the time. So a second record
 * has the final usage, when the kernel frees the process that has been reaped.
 */
#include "hook_scope.h"

#define MOST_CGROUP_LEVELS 32
#define CGROUP_NAME_BYTES 256
#define SECTOR_BYTES 512
#define SIGNAL_GROUP_EXIT 4

struct {
	__uint(type, HOOK_RING);
	__uint(max_entries, 1 << 22);
} life_ring SEC(".maps");

struct life_draft {
	struct life_record record;
	char text[HOOK_CGROUP_BYTES + CGROUP_NAME_BYTES + HOOK_COMMAND_BYTES];
};

/* One for each kind, as one program can preempt another. The kernel lets none preempt itself. */
struct {
	__uint(type, MAP_TYPE_PER_CPU_ARRAY);
	__uint(max_entries, LIFE_REAPED);
	__type(key, uint32_t);
	__type(value, struct life_draft);
} life_drafts SEC(".maps");

/* The processes that have exited and have not been freed. It is preallocated, for speed. */
struct {
	__uint(type, HOOK_HASH);
	__uint(max_entries, HOOK_PROCESSES);
	__type(key, struct hook_key);
	__type(value, struct hook_identity);
} life_exited SEC(".maps");

/* Holds the map `net_accounts` while that source is on. */
struct {
	__uint(type, HOOK_ARRAY_OF_MAPS);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__array(
		values, struct {
			__uint(type, HOOK_HASH);
			__uint(map_flags, HOOK_ALLOCATE_ON_USE);
			__uint(max_entries, 1);
			__uint(key_size, sizeof(struct hook_key));
			__uint(value_size, sizeof(struct net_account));
		});
} life_net_slot SEC(".maps");

struct cgroup_walk {
	struct life_draft *draft;
	struct cgroup___hooks *cgroup;
};

static long add_cgroup_name(uint32_t level, struct cgroup_walk *walk)
{
	struct cgroup___hooks *cgroup = walk->cgroup;
	struct life_draft *draft = walk->draft;
	uint64_t used = draft->record.cgroup_size;

	if (used >= HOOK_CGROUP_BYTES)
		return 1;

	long size = bpf_probe_read_kernel_str(draft->text + used, CGROUP_NAME_BYTES,
					      BPF_CORE_READ(cgroup, kn, name));

	if (size <= 0)
		return 1;
	draft->record.cgroup_size = used + size;
	/* A cgroup begins with its member `self`. */
	walk->cgroup = (void *)BPF_CORE_READ(cgroup, self.parent);
	return 0;
}

/* The deepest path, and among equals the first, from the root of the collector's namespace. */
static __always_inline void add_cgroup(const struct hook_settings *settings,
				       struct task_struct *task, struct life_draft *draft)
{
	struct cgroup___hooks *cgroups[HOOK_HIERARCHIES];
	struct cgroup_walk walk = { draft };
	uint64_t root = 0;
	int deepest = -1;

	list_cgroups((void *)task->cgroups, cgroups);
#pragma unroll
	for (int i = 0; i < HOOK_HIERARCHIES; i++) {
		struct cgroup___hooks *cgroup = cgroups[i];
		/* The kernel may lack a controller. */
		int depth = !cgroup || (uintptr_t)cgroup == settings->cgroup_roots[i] ?
				    0 :
				    cgroup->level - settings->cgroup_root_levels[i];

		if (depth > deepest) {
			deepest = depth;
			root = settings->cgroup_roots[i];
			walk.cgroup = cgroup;
		}
	}
	if (deepest > 0 && deepest <= MOST_CGROUP_LEVELS)
		bpf_loop(deepest, add_cgroup_name, &walk, 0);
	draft->record.has_cgroup = root && (uintptr_t)walk.cgroup == root;
}

static __always_inline struct life_draft *begin_record(const struct hook_settings *settings,
						       uint32_t kind, struct task_struct *task,
						       const struct hook_identity *process)
{
	struct life_draft *draft = bpf_map_lookup_elem(&life_drafts, &(uint32_t){ kind });
	struct task_struct *leader = task->group_leader;

	if (!draft)
		return NULL;
	draft->record = (struct life_record){
		.head = { .process = *process, .kind = kind, .start_bits = leader->start_boottime },
		.time_ns = (int64_t)bpf_ktime_get_ns() + settings->monotonic_offset_ns,
		.ppid = pid_of(settings, leader->real_parent),
		.uid = leader->real_cred->euid.val,
	};
	__builtin_memcpy(draft->record.name, leader->comm, sizeof(draft->record.name));
	add_cgroup(settings, leader, draft);
	return draft;
}

static __always_inline void write_to_ring(void *bytes, uint64_t size)
{
	struct hook_losses *losses = losses_of_hooks();

	if (bpf_ringbuf_output(&life_ring, bytes, size, 0) < 0 && losses)
		__sync_fetch_and_add(&losses->records, 1);
}

static __always_inline void send_record(struct life_draft *draft)
{
	uint64_t size =
		sizeof(draft->record) + draft->record.cgroup_size + draft->record.command_size;

	/* Keeps the compiler from checking one copy of the size and passing another. */
	asm volatile("" : "+r"(size));
	if (size <= sizeof(*draft))
		write_to_ring(draft, size);
}

SEC("tp_btf/sched_process_fork")
int isotop_life_fork(uint64_t *arguments)
{
	const struct hook_settings *settings = settings_of_hooks();
	struct task_struct *child = (void *)arguments[1];
	struct hook_identity process;

	if (!settings || !admit_child(settings, (void *)arguments[0], child, &process))
		return 0;

	struct life_draft *draft = begin_record(settings, LIFE_FORK, child, &process);

	if (draft)
		send_record(draft);
	return 0;
}

/* The kernel has just written the arguments, so their pages are in memory. */
static __always_inline void add_command(struct mm_struct___hooks *mm, struct life_draft *draft)
{
	uint64_t used = draft->record.cgroup_size;
	uint64_t size = mm->arg_end - mm->arg_start;

	draft->record.command_truncated = size > HOOK_COMMAND_BYTES;
	if (size > HOOK_COMMAND_BYTES)
		size = HOOK_COMMAND_BYTES;
	asm volatile("" : "+r"(size), "+r"(used));
	if (used <= HOOK_CGROUP_BYTES + CGROUP_NAME_BYTES && size <= HOOK_COMMAND_BYTES &&
	    bpf_probe_read_user(draft->text + used, size, (void *)mm->arg_start) == 0)
		draft->record.command_size = size;
}

SEC("tp_btf/sched_process_exec")
int isotop_life_exec(uint64_t *arguments)
{
	const struct hook_settings *settings = settings_of_hooks();
	struct task_struct *task = (void *)arguments[0];
	struct hook_identity process;

	if (!settings || !is_in_scope(settings, task, &process))
		return 0;

	struct life_draft *draft = begin_record(settings, LIFE_EXEC, task, &process);

	if (!draft)
		return 0;
	add_command((void *)task->mm, draft);
	send_record(draft);
	return 0;
}

/* The sums in `ioac` include reaped children. Those in sectors do not. */
static __always_inline struct life_usage usage_of_released_threads(struct task_struct *task)
{
	struct signal_struct *signal = task->signal;
	struct signal_struct___hooks *sums = (void *)signal;

	return (struct life_usage){ signal->sum_sched_runtime, sums->maxrss,
				    sums->inblock * SECTOR_BYTES, sums->oublock * SECTOR_BYTES };
}

static __always_inline void add_thread_usage(struct task_struct *task, struct life_usage *usage)
{
	usage->cpu_ns += task->se.sum_exec_runtime;
	usage->read_bytes += task->ioac.read_bytes;
	usage->write_bytes += task->ioac.write_bytes;
}

static __always_inline void add_usage(struct task_struct *task, struct life_record *record)
{
	bool is_main = task->pid == task->tgid;

	/* First, as a thread leaves this count after its usage has joined the sums. */
	record->has_all_threads = task->signal->nr_threads == (is_main ? 1 : 2);
	asm volatile("" : : : "memory");
	record->head.usage = usage_of_released_threads(task);
	add_thread_usage(task, &record->head.usage);
	if (!is_main)
		add_thread_usage(task->group_leader, &record->head.usage);
}

static __always_inline void add_net_bytes(const struct hook_key *key, struct life_record *record)
{
	void *accounts = bpf_map_lookup_elem(&life_net_slot, &(uint32_t){ 0 });

	if (!accounts)
		return;

	const struct net_account *account = bpf_map_lookup_elem(accounts, key);

	record->has_net = true;
	if (!account) {
		const struct net_account *refused = bpf_map_lookup_elem(accounts, &NET_REFUSED_KEY);

		record->net_partial =
			refused && refused->partial &&
			record->head.process.start_ticks <= refused->process.start_ticks;
		return;
	}
	__builtin_memcpy(record->net_bytes, account->bytes, sizeof(record->net_bytes));
	record->net_partial = account->partial;
}

SEC("tp_btf/sched_process_exit")
int isotop_life_exit(uint64_t *arguments)
{
	const struct hook_settings *settings = settings_of_hooks();
	struct task_struct *task = (void *)arguments[0];
	struct hook_identity process;

	if (!settings || !ends_process(task) || !identify(settings, task, &process))
		return 0;

	struct hook_key key = key_of(task);
	bool in_scope = epoch_of(settings, &process);

	/* Members of an earlier scope may be left. */
	if (settings->scoped || settings->epoch > 1)
		bpf_map_delete_elem(&hook_members, &process);
	if (!in_scope)
		return 0;
	if (!put_entry(&life_exited, &key, &process, HOOK_NEW_ENTRY)) {
		/* Another thread has told of this exit. */
		if (bpf_map_lookup_elem(&life_exited, &key))
			return 0;
		count_refusal(settings);
	}

	struct life_draft *draft = begin_record(settings, LIFE_EXIT, task, &process);
	struct signal_struct___hooks *signal = (void *)task->signal;

	if (!draft)
		return 0;
	draft->record.status = signal->flags & SIGNAL_GROUP_EXIT ?
				       signal->group_exit_code :
				       ((struct task_struct___hooks *)task)->exit_code;
	add_usage(task, &draft->record);
	add_net_bytes(&key, &draft->record);
	send_record(draft);
	return 0;
}

/* The main thread is released last. */
SEC("tp_btf/sched_process_free")
int isotop_life_free(uint64_t *arguments)
{
	struct task_struct *task = (void *)arguments[0];
	const struct hook_key key = { task->start_boottime, task->tgid };
	const struct hook_identity *process =
		task->pid == task->tgid ? bpf_map_lookup_elem(&life_exited, &key) : NULL;

	if (!process)
		return 0;

	struct life_record_head head = { *process, usage_of_released_threads(task), LIFE_REAPED,
					 key.start_ns };

	/* A parent can reap a process that is still on its CPU. */
	if (head.usage.cpu_ns < task->se.sum_exec_runtime)
		head.usage.cpu_ns = task->se.sum_exec_runtime;
	bpf_map_delete_elem(&life_exited, &key);
	write_to_ring(&head, sizeof(head));
	return 0;
}
