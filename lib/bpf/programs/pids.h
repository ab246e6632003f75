/* Pids as the reader's namespace numbers them. */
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
	struct pid *pid = bpf_get_current_task_btf()->thread_pid;

	return (struct view){ pid->level, number_at(pid, pid->level).namespace };
}

/* 0 for a pid that is out of view. */
static __always_inline int32_t number_in(const struct view *view, struct pid *pid)
{
	if (!pid || pid->level < view->level)
		return 0;

	struct number number = number_at(pid, view->level);

	return number.namespace == view->namespace ? number.value : 0;
}
