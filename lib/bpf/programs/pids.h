/* Pids as the reader's namespace numbers them. */
#pragma once

#include "field.h"

#define MOST_PID_LEVELS 64

struct view {
	unsigned level;
	void *namespace;
};

/*
 * A pid has a number in each namespace, from the first down to its own. The size is our own, as
 * the verifier of Linux 6.1 can bound a shift, but not always a product.
 */
static __always_inline struct upid *number_at(struct pid *pid, unsigned level)
{
	return (struct upid *)((char *)pid + bpf_core_field_offset(struct pid, numbers) +
			       level % MOST_PID_LEVELS * sizeof(struct upid));
}

static __always_inline struct view view_of_reader(void)
{
	struct pid *pid = BPF_CORE_READ((struct task_struct *)bpf_get_current_task(), thread_pid);
	unsigned level = BPF_CORE_READ(pid, level);
	struct upid *number = number_at(pid, level);

	return (struct view){ level, BPF_CORE_READ(number, ns) };
}

/* 0 for a pid that is out of view. `pid` must have its type; see field.h. */
static __always_inline int32_t number_in(const struct view *view, struct pid *pid)
{
	struct upid *number = TYPED(number_at(pid, view->level));

	if (!pid || FIELD(pid, level) < view->level || FIELD(number, ns) != view->namespace)
		return 0;
	return FIELD(number, nr);
}
