/*
 * Which tasks the hooks see: those of the collector's pid namespace, and under a scope only its
 * members. The library enrols the processes that samples show, and a member's forks become members
 * here. A new scope has a higher epoch, which makes the members of the old one strangers at once.
 *
 * Each feature with hooks is loaded by itself, and so has its own copy of these maps.
 */
#pragma once

#include "hook_kernel.h"
#include "hook_records.h"
#include "pids.h"

#define HOOK_PROCESSES 32768

enum { PIDTYPE_OF_PROCESS = 1 };

struct {
	__uint(type, MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct hook_settings);
} hook_settings SEC(".maps");

struct {
	__uint(type, MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct hook_losses);
} hook_losses SEC(".maps");

/* The value is the member's epoch. */
struct {
	__uint(type, HOOK_HASH);
	__uint(map_flags, HOOK_ALLOCATE_ON_USE);
	__uint(max_entries, HOOK_PROCESSES);
	__type(key, struct hook_identity);
	__type(value, uint32_t);
} hook_members SEC(".maps");

static __always_inline const struct hook_settings *settings_of_hooks(void)
{
	return bpf_map_lookup_elem(&hook_settings, &(uint32_t){ 0 });
}

static __always_inline struct hook_losses *losses_of_hooks(void)
{
	return bpf_map_lookup_elem(&hook_losses, &(uint32_t){ 0 });
}

static __always_inline uint64_t ticks_of(const struct hook_settings *settings, uint64_t boot_ns)
{
	return (boot_ns + settings->boot_offset_ns) / settings->tick_ns;
}

static __always_inline void count_refusal(const struct hook_settings *settings)
{
	struct hook_losses *losses = losses_of_hooks();

	if (!losses)
		return;
	losses->refusal_ticks = ticks_of(settings, bpf_ktime_get_boot_ns());
	__sync_fetch_and_add(&losses->refusals, 1);
}

/* Whether a full map may have cost this process something. */
static __always_inline bool lived_through_refusal(const struct hook_identity *process)
{
	const struct hook_losses *losses = losses_of_hooks();

	return losses && losses->refusals && process->start_ticks <= losses->refusal_ticks;
}

/* A thread that calls exec takes over the main one's start time, so this never changes. */
static __always_inline struct hook_key key_of(struct task_struct *task)
{
	return (struct hook_key){ task->group_leader->start_boottime, task->tgid };
}

/* 0 outside the collector's pid namespace. */
static __always_inline int32_t pid_of(const struct hook_settings *settings,
				      struct task_struct *task)
{
	const struct view view = { settings->pid_level, (void *)settings->pid_namespace };

	return number_in(&view, task->signal->pids[PIDTYPE_OF_PROCESS]);
}

/* False outside the collector's pid namespace. */
static __always_inline bool identify(const struct hook_settings *settings, struct task_struct *task,
				     struct hook_identity *process)
{
	*process = (struct hook_identity){ ticks_of(settings, key_of(task).start_ns),
					   pid_of(settings, task) };
	return process->pid != 0;
}

/* 0 for a process that is out of scope. */
static __always_inline uint32_t epoch_of(const struct hook_settings *settings,
					 const struct hook_identity *process)
{
	if (!settings->scoped)
		return settings->epoch;

	const uint32_t *epoch = bpf_map_lookup_elem(&hook_members, process);

	return epoch && *epoch >= settings->epoch ? *epoch : 0;
}

static __always_inline bool is_in_scope(const struct hook_settings *settings,
					struct task_struct *task, struct hook_identity *process)
{
	return identify(settings, task, process) && epoch_of(settings, process);
}

/* False if the map refuses it. Before Linux 6.4, only the low half of an error is negative. */
static __always_inline bool put_entry(void *map, const void *key, const void *value, uint64_t flags)
{
	return (int)bpf_map_update_elem(map, key, value, flags) >= 0;
}

/* At a fork. False for a thread, and for a process that is out of scope. */
static __always_inline bool admit_child(const struct hook_settings *settings,
					struct task_struct *parent, struct task_struct *child,
					struct hook_identity *process)
{
	struct hook_identity forker;

	if (child->pid != child->tgid || !identify(settings, child, process))
		return false;
	if (!settings->scoped)
		return true;

	uint32_t epoch = identify(settings, parent, &forker) ? epoch_of(settings, &forker) : 0;

	if (epoch && !put_entry(&hook_members, process, &epoch, HOOK_ANY_ENTRY))
		count_refusal(settings);
	return epoch != 0;
}

/* At the exit of a thread. Threads that exit together can each find this true. */
static __always_inline bool ends_process(struct task_struct *task)
{
	return ((struct signal_struct___hooks *)task->signal)->live.counter == 0;
}

/* -1 for a controller that the kernel lacks. */
#define CONTROLLER(name)                                                         \
	(bpf_core_enum_value_exists(enum cgroup_subsys_id___hooks, name) ?       \
		 (int)bpf_core_enum_value(enum cgroup_subsys_id___hooks, name) : \
		 -1)

static __always_inline struct cgroup___hooks *cgroup_under(struct css_set___hooks *set,
							   int controller)
{
	return controller < 0 ? NULL : set->subsys[controller]->cgroup;
}

/* In the order of HOOK_HIERARCHIES. */
static __always_inline void list_cgroups(struct css_set___hooks *set,
					 struct cgroup___hooks **cgroups)
{
	cgroups[0] = set->dfl_cgrp;
	cgroups[1] = cgroup_under(set, CONTROLLER(memory_cgrp_id));
	cgroups[2] = cgroup_under(set, CONTROLLER(cpu_cgrp_id));
	cgroups[3] = cgroup_under(set, CONTROLLER(cpuacct_cgrp_id));
	cgroups[4] = cgroup_under(set, CONTROLLER(io_cgrp_id));
	cgroups[5] = cgroup_under(set, CONTROLLER(pids_cgrp_id));
}

#define CLOCK_OFFSET_NS(proxy, clock)                                       \
	(BPF_CORE_READ(proxy, time_ns, offsets.clock.tv_sec) * 1000000000 + \
	 BPF_CORE_READ(proxy, time_ns, offsets.clock.tv_nsec))

/* The library runs this once, to learn what its own namespaces are to the kernel. */
SEC("syscall")
int isotop_find_namespaces(struct hook_settings *settings)
{
	struct nsproxy *proxy = bpf_get_current_task_btf()->nsproxy;
	struct cgroup___hooks *roots[HOOK_HIERARCHIES];
	struct view view = view_of_reader();

	settings->pid_namespace = (uintptr_t)view.namespace;
	settings->pid_level = view.level;
	if (bpf_core_type_exists(struct time_namespace)) {
		settings->monotonic_offset_ns = CLOCK_OFFSET_NS(proxy, monotonic);
		settings->boot_offset_ns = CLOCK_OFFSET_NS(proxy, boottime);
	}
	list_cgroups(((struct nsproxy___hooks *)proxy)->cgroup_ns->root_cset, roots);
#pragma unroll
	for (int i = 0; i < HOOK_HIERARCHIES; i++) {
		struct cgroup___hooks *root = roots[i];

		settings->cgroup_roots[i] = (uintptr_t)root;
		settings->cgroup_root_levels[i] = BPF_CORE_READ(root, level);
	}
	return 0;
}
