#include "frame/lineage.h"

#include "os/exec_guard.h"
#include "util/map.h"
#include "util/text.h"

struct relative {
	uint64_t inode; /* Of its folder: a new owner of the pid has another. */
	uint64_t start_ticks;
	int32_t ppid;
	int32_t process_group;
	int32_t session;
	bool blocked;
	bool member;
	bool gone; /* A member that is remembered because its session or group lives on. */
};

struct lineage {
	const struct procfs *procfs;
	bool descendants;
	struct map relatives; /* By pid. */
	struct exec_guard guard;
	struct buffer scratch;
};

/*
 * 1 if it was read, 0 if there is no such process. `same` is an earlier reading of this process, or
 * NULL, and serves again while the process is stuck inside exec.
 */
static int read_relative(struct lineage *lineage, int32_t pid, const struct relative *same,
			 struct relative *relative)
{
	struct examined examined;
	struct proc_stat stat;
	int error = exec_guard_examine(&lineage->guard, pid, !same || same->blocked, &examined);

	if (!error)
		error = exec_guard_read_stat(&lineage->guard, &examined);
	if (error == -ETIMEDOUT && same) {
		*relative = *same;
		return 1;
	}
	if (error || !proc_stat_parse(lineage->guard.text.text, &stat))
		return error_is_exhaustion(error) ? error : 0;
	*relative = (struct relative){ .start_ticks = stat.start_ticks,
				       .ppid = stat.ppid,
				       .process_group = stat.process_group,
				       .session = stat.session,
				       .blocked = stat.state == 'D' };
	return 1;
}

static int remember(struct map *relatives, int32_t pid, const struct relative *relative)
{
	struct relative *entry = map_insert(relatives, &pid);

	if (!entry)
		return -ENOMEM;
	*entry = *relative;
	return 0;
}

static int add_root(struct lineage *lineage, int32_t pid)
{
	struct relative root;
	uint64_t leader;
	int error = procfs_read(lineage->procfs, pid, "status", &lineage->scratch);

	if (error_is_exhaustion(error))
		return error;
	/* The id of a thread opens a folder too. */
	if (!error && text_field(lineage->scratch.text, "Tgid", &leader) && leader != (uint64_t)pid)
		return 0;

	int found = read_relative(lineage, pid, NULL, &root);

	root.member = true;
	return found > 0 ? remember(&lineage->relatives, pid, &root) : found;
}

/* Enter each process in `now`. Those not yet known as members or outsiders go in `fresh`. */
static int find_fresh(struct lineage *lineage, struct map *now, struct vector *fresh)
{
	CLEANUP(directory_close) struct directory root;
	struct directory_entry entry;

	directory_open(&root, lineage->procfs->fd, ".");
	while (directory_next(&root, &entry)) {
		const struct relative *before = map_find(&lineage->relatives, &entry.number);
		/* A root has no inode before the first listing. */
		const struct relative *same =
			before && !before->gone &&
					(before->inode == entry.inode || !before->inode) ?
				before :
				NULL;
		struct relative relative;
		int found = entry.number > 0;

		if (same && !same->member)
			relative = *same;
		else if (found)
			found = read_relative(lineage, entry.number, same, &relative);
		if (found <= 0) {
			if (found < 0)
				return found;
			continue;
		}

		bool known = before && before->start_ticks == relative.start_ticks;

		relative.inode = entry.inode;
		relative.member = known && before->member;
		if (remember(now, entry.number, &relative) < 0 ||
		    (!known && vector_append(fresh, &entry.number) < 0))
			return -ENOMEM;
	}
	return root.error;
}

/* The member, alive or just gone, that had this pid when `relative` started. */
static const struct relative *elder(const struct lineage *lineage, const struct map *now,
				    int32_t pid, const struct relative *relative)
{
	const struct relative *found = map_find(now, &pid);

	if (!found)
		found = map_find(&lineage->relatives, &pid);
	return found && found->member && found->start_ticks <= relative->start_ticks ? found : NULL;
}

/*
 * A process that lost its parent before we saw it can be told only by a session or a group that a
 * member leads. The rest of a shell's pipeline joins the group too, but its parent is in the
 * session.
 */
static bool descends(const struct lineage *lineage, const struct map *now,
		     const struct relative *relative)
{
	const struct relative *parent = map_find(now, &relative->ppid);
	bool adopted = !parent || parent->session != relative->session || relative->ppid == 1;

	return elder(lineage, now, relative->ppid, relative) ||
	       elder(lineage, now, relative->session, relative) ||
	       (adopted && elder(lineage, now, relative->process_group, relative));
}

/* Pids wrap, so a child can come before its parent: go round until nobody more joins. */
static void admit(const struct lineage *lineage, const struct map *now, const struct vector *fresh)
{
	for (bool grew = true; grew;) {
		grew = false;
		for (size_t i = 0; i < fresh->count; i++) {
			struct relative *relative = map_find(now, vector_at(fresh, i));

			if (!relative->member && descends(lineage, now, relative)) {
				relative->member = true;
				grew = true;
			}
		}
	}
}

/* The kernel does not reuse the pid of a leader while its session or group is in use. */
static int keep_leaders(const struct lineage *lineage, struct map *now)
{
	CLEANUP(vector_free) struct vector leaders = VECTOR(int32_t);
	const struct relative *relative;

	for (size_t position = 0; (relative = map_next(now, &position, NULL));) {
		if (relative->member && (vector_append(&leaders, &relative->session) < 0 ||
					 vector_append(&leaders, &relative->process_group) < 0))
			return -ENOMEM;
	}
	for (size_t i = 0; i < leaders.count; i++) {
		const int32_t *pid = vector_at(&leaders, i);
		const struct relative *before = map_find(&lineage->relatives, pid);

		if (before && before->member && !map_find(now, pid) &&
		    remember(now, *pid,
			     &(struct relative){ .start_ticks = before->start_ticks,
						 .member = true,
						 .gone = true }) < 0)
			return -ENOMEM;
	}
	return 0;
}

static int update(struct lineage *lineage)
{
	CLEANUP(map_free) struct map now = MAP(int32_t, struct relative);
	CLEANUP(vector_free) struct vector fresh = VECTOR(int32_t);
	int error = find_fresh(lineage, &now, &fresh);

	if (error)
		return error;
	admit(lineage, &now, &fresh);
	error = keep_leaders(lineage, &now);
	if (error)
		return error;

	struct map before = lineage->relatives;

	lineage->relatives = now;
	now = before;
	return 0;
}

int lineage_list(struct lineage *lineage, struct vector *pids)
{
	int error = lineage->descendants ? update(lineage) : 0;
	const struct relative *relative;
	const void *pid;

	for (size_t position = 0;
	     !error && (relative = map_next(&lineage->relatives, &position, &pid));) {
		if (relative->member && !relative->gone)
			error = vector_append(pids, pid);
	}
	return error;
}

bool lineage_has(const struct lineage *lineage, int32_t pid, uint64_t start_ticks)
{
	const struct relative *relative = map_find(&lineage->relatives, &pid);

	return relative && relative->member && relative->start_ticks == start_ticks;
}

int lineage_new(const struct procfs *procfs, const struct vector *pids, bool descendants,
		struct lineage **out)
{
	struct lineage *lineage = malloc(sizeof(*lineage));
	int error = 0;

	if (!lineage)
		return -ENOMEM;
	*lineage =
		(struct lineage){ procfs, descendants, MAP(int32_t, struct relative), { procfs } };
	for (size_t i = 0; !error && i < pids->count; i++)
		error = add_root(lineage, *(const int32_t *)vector_at(pids, i));
	if (error) {
		lineage_free(lineage);
		return error;
	}
	*out = lineage;
	return 0;
}

void lineage_free(struct lineage *lineage)
{
	if (!lineage)
		return;
	map_free(&lineage->relatives);
	exec_guard_free(&lineage->guard);
	buffer_free(&lineage->scratch);
	free(lineage);
}
