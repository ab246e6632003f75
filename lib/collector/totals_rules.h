/* Which group of `totals` a process belongs to: the options `totals.group` and `totals.by`. */
#pragma once

#include <isotop/process.h>

#include "collector/totals_groups.h"
#include "model/options.h"
#include "os/cgroup.h"

/* A column of `processes`, and the column of `life_events` that tells the same, or NULL. */
struct rule_column {
	const struct isotop_column *of_process;
	const struct isotop_column *of_event;
	/* If not NULL, takes the value out of the cgroup's path, which is then `of_event`. */
	struct cgroup_name (*from_cgroup)(const struct cgroup_membership *membership);
};

struct total_rules {
	struct isotop_query *query; /* Holds one condition for each of `named`. */
	struct vector named;
	struct rule_column by;
	struct total_group *unmatched; /* Where there is no `by`. */
	struct total_groups *groups;
	struct buffer scratch;
};

/* Also makes the named groups. Free the rules whether or not this fails. */
int total_rules_open(struct total_rules *rules, const struct isotop_options *options,
		     struct total_groups *groups);
void total_rules_free(struct total_rules *rules);

/* The group of the process with that index, or NULL if that cannot be told yet. */
struct total_group *total_rules_place(struct total_rules *rules,
				      const struct isotop_snapshot *snapshot, size_t process);

/* The same after the life event with that index. What the event does not tell is as in `before`. */
struct total_group *total_rules_place_event(struct total_rules *rules,
					    const struct isotop_snapshot *snapshot, size_t event,
					    struct total_group *before);

/* A process whose main thread alone has ended shows the state Z too. */
static inline bool has_exited(const struct isotop_process *process)
{
	return *process->state == 'Z' && process->thread_count <= 1;
}
