/*
 * Pids as the reader's namespace numbers them. Each plain load of a pointer from a task has the
 * verifier search all the kernel's types, so those that are seldom needed use BPF_CORE_READ().
 */
#pragma once

#include "kernel.h"

/* A pid has a number in each namespace, from the first down to its own. */
struct number {
	int32_t value;
	void *namespace;
};

struct view {
	unsigned level;
	void *namespace;
};

static __always_inline struct number number_at(struct pid *pid, unsigned level)
{
	struct number number;

	bpf_probe_read_kernel(&number, sizeof(number), (struct number *)pid->numbers + level);
	return number;
}

static __always_inline struct view view_of_reader(void)
{
	struct pid *pid = BPF_CORE_READ((struct task_struct *)bpf_get_current_task(), thread_pid);
	unsigned level = BPF_CORE_READ(pid, level);

	return (struct view){ level, number_at(pid, level).namespace };
}

/* 0 for a pid that is out of view. */
static __always_inline int32_t number_in(const struct view *view, struct pid *pid)
{
	if (!pid || BPF_CORE_READ(pid, level) < view->level)
		return 0;

	struct number number = number_at(pid, view->level);

	return number.namespace == view->namespace ? number.value : 0;
}
