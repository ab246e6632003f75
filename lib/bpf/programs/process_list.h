/* A program's place in the kernel's list of processes, which it keeps from one run to the next. */
#pragma once

#include <stdbool.h>

#include "field.h"

#define MOST_TASKS (1 << 22) /* The highest `pid_max`. */

struct list_place {
	struct task_struct *head; /* The kernel's init_task. */
	struct task_struct *task; /* The process last visited. */
	uint64_t start_ns;	  /* Of that process. */
};

static long climb_to_head(uint32_t index, struct task_struct **task)
{
	struct task_struct *child = *task;

	*task = BPF_CORE_READ(child, real_parent);
	return *task == child ? 1 : 0;
}

/* The head is the ancestor of every task, and its own parent. */
static __always_inline struct list_place list_beginning(void)
{
	struct task_struct *head = (struct task_struct *)bpf_get_current_task();

	bpf_loop(MOST_TASKS, climb_to_head, &head, 0);
	return (struct list_place){ head, head };
}

/* Between two runs the last process may have been freed, and its memory used again. */
static __always_inline bool is_still_listed(const struct list_place *place)
{
	struct task_struct *task = place->task;

	return BPF_CORE_READ(task, tasks.next, prev) == &task->tasks &&
	       BPF_CORE_READ(task, start_boottime) == place->start_ns;
}
