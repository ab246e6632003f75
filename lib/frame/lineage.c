#include "frame/lineage.h"

#include "os/exec_guard.h"
#include "util/text.h"

struct relative {
	int32_t pid; /* First, for compare_ids(). */
	int32_t ppid;
	int32_t process_group;
	int32_t session;
	uint64_t mark; /* 0 until it has been listed. */
	uint64_t start_ticks;
	bool member;
	bool gone;  /* A member that is remembered while its session or group lives on. */
	bool leads; /* Only for drop_gone(). */
};

struct lineage {
	const struct procfs *procfs;
	struct vector relatives; /* In the order of their pids, outsiders too. */
	struct vector spare;	 /* The next such list, while it is made. */
	struct exec_guard guard;
};

static struct relative *find(const struct vector *relatives, int32_t pid)
{
	return vector_search(relatives, &pid, compare_ids);
}

static void note_stat(struct relative *relative, const struct proc_stat *stat)
{
	relative->start_ticks = stat->start_ticks;
	relative->ppid = stat->ppid;
	relative->process_group = stat->process_group;
	relative->session = stat->session;
}

/* 1 if it was read, 0 if there is no such process, -ETIMEDOUT while it is stuck inside exec. */
static int read_relative(struct lineage *lineage, const struct task_entry *task,
			 struct relative *relative)
{
	const struct process_record *record = task ? task_record(task) : NULL;
	struct examined examined;
	struct proc_stat stat;

	if (record) {
		task_to_stat(record, &(struct proc_stat){ 0 }, lineage->procfs, &stat);
	} else {
		int error = exec_guard_examine(&lineage->guard, relative->pid, true, &examined);

		if (!error)
			error = exec_guard_read_stat(&lineage->guard, &examined);
		if (error || !proc_stat_parse(lineage->guard.text.text, &stat))
			return error_is_exhaustion(error) || error == -ETIMEDOUT ? error : 0;
	}
	note_stat(relative, &stat);
	return 1;
}

static int add_root(struct lineage *lineage, int32_t pid)
{
	CLEANUP(buffer_free) struct buffer status = { 0 };
	struct relative root = { pid, .member = true };
	uint64_t leader;
	int error = procfs_read(lineage->procfs, pid, "status", &status);

	if (error_is_exhaustion(error))
		return error;
	/* The id of a thread opens a folder too. */
	if (!error && text_field(status.text, "Tgid", &leader) && leader != (uint64_t)pid)
		return 0;

	int found = read_relative(lineage, NULL, &root);

	if (found > 0)
		return vector_append(&lineage->relatives, &root);
	return error_is_exhaustion(found) ? found : 0;
}

/*
 * Append a process with a new mark to the next list, and its index to `fresh` unless `before`, the
 * entry that had its pid, is the same process.
 */
static int add_newly_marked(struct lineage *lineage, const struct listed *listed,
			    const struct task_entry *task, const struct relative *before,
			    struct vector *fresh)
{
	struct relative relative = { listed->pid, .mark = listed->mark };
	int found = read_relative(lineage, task, &relative);

	if (error_is_exhaustion(found))
		return found;
	if (found <= 0) {
		if (!before || !before->member)
			return 0;
		relative = *before;
		relative.gone |= found == 0;
	} else if (before && before->start_ticks == relative.start_ticks) {
		relative.member = before->member;
	} else if (vector_append(fresh, &lineage->spare.count) < 0) {
		return -ENOMEM;
	}
	return vector_append(&lineage->spare, &relative);
}

/* Make the next list from the last and the listing. Members that are not listed stay, as gone. */
static int merge(struct lineage *lineage, const struct vector *listing, const struct tasks *tasks,
		 struct vector *fresh)
{
	const struct relative *known = lineage->relatives.items;
	const struct listed *listed = listing->items;
	struct vector *next = &lineage->spare;
	size_t k = 0;
	int error = vector_reserve(next, listing->count + lineage->relatives.count);
	struct relative *out = next->items;

	next->count = 0;
	for (size_t i = 0; !error && (i < listing->count || k < lineage->relatives.count);) {
		const struct relative *before = k < lineage->relatives.count ? &known[k] : NULL;

		if (before && (i == listing->count || before->pid < listed[i].pid)) {
			out[next->count] = known[k++];
			out[next->count].gone = true;
			next->count += before->member;
			continue;
		}
		if (before && before->pid == listed[i].pid)
			k++;
		else
			before = NULL;
		if (before && !before->gone && before->mark == listed[i].mark)
			out[next->count++] = *before;
		else
			error = add_newly_marked(lineage, &listed[i],
						 tasks ? tasks_find(tasks, listed[i].pid, i) : NULL,
						 before, fresh);
		i++;
	}
	return error;
}

/* Whether a member, alive or just gone, had this pid when `relative` started. */
static bool is_elder(const struct vector *relatives, int32_t pid, const struct relative *relative)
{
	const struct relative *found = find(relatives, pid);

	return found && found->member && found->start_ticks <= relative->start_ticks;
}

/*
 * A process that lost its parent before we saw it can be told only by a session or a group that a
 * member leads. The rest of a shell's pipeline joins the group too, but its parent is in the
 * session.
 */
static bool descends(const struct vector *relatives, const struct relative *relative)
{
	const struct relative *parent = find(relatives, relative->ppid);
	bool adopted = !parent || parent->gone || parent->session != relative->session ||
		       relative->ppid == 1;

	return is_elder(relatives, relative->ppid, relative) ||
	       is_elder(relatives, relative->session, relative) ||
	       (adopted && is_elder(relatives, relative->process_group, relative));
}

/* Pids wrap, so a child can come before its parent: go round until nobody more joins. */
static void admit(const struct vector *relatives, const struct vector *fresh)
{
	for (bool grew = true; grew;) {
		grew = false;
		for (size_t i = 0; i < fresh->count; i++) {
			struct relative *relative =
				vector_at(relatives, *(const size_t *)vector_at(fresh, i));

			if (!relative->member && descends(relatives, relative)) {
				relative->member = true;
				grew = true;
			}
		}
	}
}

/* `last` spares the search for neighbours with the same leader. */
static void note_leader(const struct vector *relatives, int32_t pid, int32_t *last)
{
	struct relative *leader = pid == *last ? NULL : find(relatives, pid);

	if (leader)
		leader->leads = true;
	*last = pid;
}

/* The kernel does not reuse the pid of a leader while its session or group is in use. */
static void drop_gone(struct vector *relatives)
{
	struct relative *all = relatives->items;
	bool any_gone = false;
	int32_t session = 0;
	int32_t group = 0;
	size_t kept = 0;

	for (size_t i = 0; i < relatives->count; i++) {
		any_gone |= all[i].gone;
		all[i].leads = false;
	}
	if (!any_gone)
		return;
	for (size_t i = 0; i < relatives->count; i++) {
		if (all[i].member && !all[i].gone) {
			note_leader(relatives, all[i].session, &session);
			note_leader(relatives, all[i].process_group, &group);
		}
	}
	for (size_t i = 0; i < relatives->count; i++) {
		if (!all[i].gone || all[i].leads)
			all[kept++] = all[i];
	}
	relatives->count = kept;
}

int lineage_grow(struct lineage *lineage, const struct vector *listing, const struct tasks *tasks)
{
	CLEANUP(vector_free) struct vector fresh = VECTOR(size_t);
	int error = merge(lineage, listing, tasks, &fresh);

	if (error)
		return error;

	struct vector before = lineage->relatives;

	lineage->relatives = lineage->spare;
	lineage->spare = before;
	admit(&lineage->relatives, &fresh);
	drop_gone(&lineage->relatives);
	return 0;
}

int lineage_list(const struct lineage *lineage, struct vector *pids)
{
	const struct relative *all = lineage->relatives.items;

	if (vector_reserve(pids, pids->count + lineage->relatives.count) < 0)
		return -ENOMEM;
	for (size_t i = 0; i < lineage->relatives.count; i++) {
		if (all[i].member && !all[i].gone)
			((int32_t *)pids->items)[pids->count++] = all[i].pid;
	}
	return 0;
}

bool lineage_confirm(struct lineage *lineage, int32_t pid, const struct proc_stat *stat)
{
	struct relative *relative = find(&lineage->relatives, pid);

	if (!relative || !relative->member)
		return false;
	if (relative->start_ticks != stat->start_ticks) {
		relative->mark = 0;
		return false;
	}
	note_stat(relative, stat);
	return true;
}

int lineage_new(const struct procfs *procfs, const struct vector *pids, struct lineage **out)
{
	struct lineage *lineage = malloc(sizeof(*lineage));
	int error = 0;

	if (!lineage)
		return -ENOMEM;
	*lineage = (struct lineage){
		procfs, VECTOR(struct relative), VECTOR(struct relative), { procfs, true }
	};
	for (size_t i = 0; !error && i < pids->count; i++)
		error = add_root(lineage, *(const int32_t *)vector_at(pids, i));
	if (error) {
		lineage_free(lineage);
		return error;
	}
	listing_sort(&lineage->relatives);
	*out = lineage;
	return 0;
}

void lineage_free(struct lineage *lineage)
{
	if (!lineage)
		return;
	vector_free(&lineage->relatives);
	vector_free(&lineage->spare);
	exec_guard_free(&lineage->guard);
	free(lineage);
}
