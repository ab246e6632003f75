/* What several sources read of a process or of each of its threads. */
#pragma once

#include "os/procfs.h"
#include "util/rate.h"
#include "util/vector.h"

/* Append the int32_t ids in an open folder "task", in their order. */
int task_list_tids(struct directory *tasks, struct vector *tids);

/* From a `schedstat`: how long the thread has been ready to run, with no CPU to run on. */
enum isotop_state task_parse_cpu_wait(const char *schedstat, uint64_t *wait_ns);

/* The state of values that were parsed, or not, from the lines with these keys, up to a NULL. */
enum isotop_state task_keys_state(bool parsed, const char *text, const char *const *keys);

#define KEYS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* From a `status`. */
enum isotop_state task_parse_switches(const char *status, uint64_t *voluntary,
				      uint64_t *involuntary);

/*
 * Cut the text of a `wchan` down to the name, and give its state. The file says "0" for a task that
 * runs, but also to whoever may not trace the task: `refused` is whether another read has shown
 * that.
 */
enum isotop_state task_parse_wait_channel(struct buffer *wchan, bool refused);

struct io_priority {
	const char *class_name;
	int32_t level;
	enum isotop_state class_state;
	enum isotop_state level_state;
};

struct io_priority task_read_io_priority(const struct procfs *procfs, int32_t tid);

/* A counter that was read in some state, with its baseline. All zero has not been read. */
struct task_counter {
	uint64_t value;
	struct rate rate;
	double per_second;
	uint32_t state;
	uint32_t rate_state;
};

/* Bring the rate up to this time. A counter that is not known passes its state on. */
void task_counter_date(struct task_counter *counter, int64_t time_ns);

/*
 * Add what a thread has counted since its last reading to the total of its process, which so keeps
 * the share of threads that have ended. A counter that went back is that of a new thread.
 */
static inline void task_counter_add(struct task_counter *total, uint64_t last, uint64_t now)
{
	total->value += now < last ? now : now - last;
}
