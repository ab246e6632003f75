/* The source `oom`: each process's OOM score, and its place in the queue. */
#include <isotop/oom.h>

#include "model/snapshot.h"
#include "scan/driver.h"

struct victim {
	struct isotop_oom *part;
	uint64_t rss_bytes;
};

/* Scores are coarse. Among equal ones the kernel would pick the larger process. */
static int first_to_die_first(const void *left, const void *right)
{
	const struct victim *a = left;
	const struct victim *b = right;
	int order = COMPARE(b->part->oom_score, a->part->oom_score);

	/* Every score that would be below zero is shown as 0. */
	if (!order && a->part->oom_score == 0)
		order = COMPARE(b->part->oom_score_adj, a->part->oom_score_adj);
	return order ? order : COMPARE(b->rss_bytes, a->rss_bytes);
}

/*
 * The kernel scores 0 for what it would never kill: init, tasks with no memory, and -1000. But so
 * it does for one near -1000, and before Linux 5.9 for any with under a thousandth of the memory.
 */
static bool can_be_killed(const struct victim *victim, int32_t pid)
{
	return victim->part->oom_score > 0 ||
	       (pid != 1 && victim->rss_bytes && victim->part->oom_score_adj > -1000);
}

static int read_process(struct visit *visit)
{
	int proc = visit->procfs->fd;
	int64_t score = 0;
	int64_t adjustment = 0;
	int error = file_read_number(proc, proc_path(visit->pid, "oom_score").text, &score);

	if (!error)
		error = file_read_number(proc, proc_path(visit->pid, "oom_score_adj").text,
					 &adjustment);

	struct isotop_oom *part = error ? NULL : visit_part(visit);

	if (part) {
		part->oom_score = (int32_t)score;
		part->oom_score_adj = (int32_t)adjustment;
		part->oom_rank_state = ISOTOP_STATE_NONE;
	}
	return error;
}

static int rank(struct isotop_scan *scan, void *data)
{
	CLEANUP(vector_free) struct vector victims = VECTOR(struct victim);

	for (size_t i = 0; i < isotop_scan_process_count(scan); i++) {
		const struct isotop_identity *identity = isotop_scan_process(scan, i);
		struct victim victim = { driver_amend(scan, i), identity->rss_bytes };

		if (victim.part && victim.part->reading.state == ISOTOP_STATE_KNOWN &&
		    can_be_killed(&victim, identity->pid) && vector_append(&victims, &victim) < 0)
			return -ENOMEM;
	}
	vector_sort(&victims, first_to_die_first);
	for (size_t i = 0; i < victims.count; i++) {
		struct isotop_oom *part = ((struct victim *)vector_at(&victims, i))->part;

		part->oom_rank = (uint32_t)i + 1;
		part->oom_rank_state = ISOTOP_STATE_KNOWN;
	}
	return 0;
}

const struct isotop_oom *isotop_snapshot_oom(const struct isotop_snapshot *snapshot, size_t process)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_OOM, 0, process);
}

static const struct isotop_column columns[] = {
	ISOTOP_COLUMN(isotop_oom, oom_score, "", 0, "The higher, the sooner it is killed"),
	ISOTOP_COLUMN(isotop_oom, oom_score_adj, "", 0, "From -1000, which exempts it, to 1000"),
	ISOTOP_COLUMN_IN(isotop_oom, oom_rank, oom_rank, "", 0,
			 "Its place among the sampled processes; 1 is killed first"),
	{ 0 },
};

static const struct isotop_table tables[] = {
	{ .extends = "processes", .columns = columns, .row_size = sizeof(struct isotop_oom) },
	{ 0 },
};

static const struct driver driver = { .read = read_process, .finish = rank };

const struct isotop_source oom_source = {
	.name = "oom",
	.description = "Which process the kernel would kill first for memory",
	.bit = ISOTOP_SOURCE_OOM,
	.tables = tables,
	.reads = "/proc/PID/oom_score",
	.scan = driver_scan,
	.data = (void *)&driver,
};
