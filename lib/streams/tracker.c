#include "streams/tracker.h"

#include <isotop/process.h>

/*
 * A thread leaves /proc before its notice is sent, and can be preempted in between. A notice that
 * is known to be owed gets the longer wait.
 */
#define THREADS_GRACE_NS (100 * NS_PER_MS)
#define SILENT_GRACE_NS NS_PER_SECOND

/*
 * The final usage of an exit comes an RCU grace period after the process has been reaped. That can
 * be seconds under load, and a kernel with lazy RCU adds up to ten.
 */
#define REAPING_GRACE_NS (50 * NS_PER_MS)
#define FINAL_USAGE_GRACE_NS (15 * NS_PER_SECOND)

/* The start time is taken early in a fork, so a process can be missing from a later sample. */
#define FORK_TICKS 10

enum presence { GONE, HIDDEN, ZOMBIE, ALIVE };

struct census *census_take(const struct isotop_snapshot *snapshot, uint64_t scope)
{
	size_t count = isotop_snapshot_process_count(snapshot);
	struct census *census = calloc(1, sizeof(*census) + count * sizeof(struct sighting));

	if (!census)
		return NULL;
	census->time_ns = isotop_snapshot_time_ns(snapshot);
	census->taken_ns = isotop_now_ns();
	census->scope = scope;
	census->count = count;
	for (size_t i = 0; i < count; i++) {
		const struct isotop_process *process = isotop_snapshot_process(snapshot, i);
		struct sighting *seen = &census->processes[i];

		seen->pid = process->pid;
		seen->ppid = process->ppid;
		seen->start_ticks = process->start_ticks;
		seen->threads = process->thread_count;
		seen->main_ended = *process->state == 'Z' || *process->state == 'X';
		memcpy(seen->name, process->name, strnlen(process->name, PROC_NAME_SIZE - 1));
	}
	return census;
}

int tracker_init(struct tracker *tracker, const struct procfs *procfs)
{
	*tracker = (struct tracker){
		.procfs = *procfs,
		.guard.procfs = &tracker->procfs,
		.lives = MAP(int32_t, struct life),
		.ending = VECTOR(int32_t),
	};
	tracker->procfs.sys_fd = -1;
	tracker->procfs.fd = file_open_directory(procfs->fd, ".");
	return LEAST(tracker->procfs.fd, 0);
}

void tracker_free(struct tracker *tracker)
{
	size_t position = 0;

	for (struct life *life; (life = map_next(&tracker->lives, &position, NULL));)
		free(life->held_exit);
	procfs_close(&tracker->procfs);
	map_free(&tracker->lives);
	vector_free(&tracker->ending);
	exec_guard_free(&tracker->guard);
}

static bool is_dead(const struct sighting *seen)
{
	return seen->main_ended && seen->threads <= 1;
}

/* Look for the owner of a pid that had started by `latest_ticks`. A later one is a stranger. */
static enum presence look(struct tracker *tracker, int32_t pid, uint64_t latest_ticks,
			  struct sighting *seen)
{
	struct examined process;
	struct proc_stat stat;
	uint64_t cpu_ns;

	/* The clock tells for a fraction of what a failed open costs, and under hidepid too. */
	if (tracker->listening && clock_process_cpu(pid, &cpu_ns) < 0)
		return GONE;

	/* The thorough check is for the thread that samples. */
	int error = exec_guard_examine(&tracker->guard, pid, !tracker->listening, &process);

	if (!error)
		error = exec_guard_read_stat(&tracker->guard, &process);
	if (error || !proc_stat_parse(tracker->guard.text.text, &stat)) {
		if (tracker->procfs.own_namespace)
			return clock_process_cpu(pid, &cpu_ns) == 0 ? HIDDEN : GONE;
		return error_is_exhaustion(error) || error == -ETIMEDOUT ? HIDDEN : GONE;
	}
	if (stat.start_ticks > latest_ticks)
		return GONE;
	*seen = (struct sighting){ .pid = pid,
				   .ppid = stat.thread_count ? stat.ppid : -1,
				   .start_ticks = stat.start_ticks,
				   .threads = stat.thread_count,
				   .main_ended = stat.state == 'Z' || stat.state == 'X' };
	seen->image =
		(struct image){ stat.has_execed ? IMAGE_OWN : IMAGE_INHERITED, stat.stack_address };
	memcpy(seen->name, stat.name, sizeof(seen->name));
	return is_dead(seen) ? ZOMBIE : ALIVE;
}

/* The tick of a notice, rounded up by more than the error of the conversion. */
static uint64_t ticks_by(const struct notice *notice)
{
	return clock_boot_ticks(notice->time_ns + NS_PER_MS);
}

static uint64_t latest_start(const struct life *life)
{
	return life->start_ticks + life->estimated;
}

static bool has_ended(struct tracker *tracker, const struct life *life)
{
	struct sighting seen;
	enum presence presence =
		life->gone ? GONE : look(tracker, life->pid, latest_start(life), &seen);

	if (presence == HIDDEN)
		return life->seen_forking && life->threads == 0;
	return presence != ALIVE;
}

/* A blank life in place of any other with that pid. NULL, and a loss, without memory. */
static struct life *begin(struct tracker *tracker, int32_t pid)
{
	struct life *life = map_insert(&tracker->lives, &pid);

	if (life)
		*life = (struct life){ .pid = pid, .ppid = -1, .threads = 1 };
	else
		stream_count_loss(tracker->stream, 1);
	return life;
}

static void report_waiting_exec(struct tracker *tracker, struct life *life)
{
	if (life->unnamed_exec_ns)
		stream_push(tracker->stream, life_event(life, "exec", life->unnamed_exec_ns, true));
	life->unnamed_exec_ns = 0;
}

static void report_held_exit(struct tracker *tracker, struct life *life, bool is_final)
{
	life->held_exit->row.reading.partial |= !is_final;
	stream_push(tracker->stream, life->held_exit);
	life->held_exit = NULL;
	life->reported = true;
}

static void report_exit(struct tracker *tracker, struct life *life)
{
	if (life->held_exit)
		report_held_exit(tracker, life, false);
	if (life->reported)
		return;
	report_waiting_exec(tracker, life);
	stream_push(tracker->stream, life_exit_event(life, tracker->counts_io));
	life->reported = true;
}

static void finish(struct tracker *tracker, struct life *life)
{
	int32_t pid = life->pid;

	report_exit(tracker, life);
	map_remove(&tracker->lives, &pid);
}

/* Have a sweep finish it, unless its notices do first. Without memory, a later census retries. */
static void finish_later(struct tracker *tracker, struct life *life, int64_t grace_ns)
{
	if (life->due_ns || vector_append(&tracker->ending, &life->pid) == 0)
		life->due_ns = isotop_now_ns() + grace_ns;
}

/*
 * The final usage of an exit is late. If the process has not been reaped, its clock still gives the
 * CPU time, and the life stays so that no census takes it for a new one. True to wait some more.
 */
static bool settle_held_exit(struct tracker *tracker, struct life *life)
{
	struct sighting seen;
	uint64_t cpu_ns;

	if (clock_process_cpu(life->pid, &cpu_ns) == 0 &&
	    look(tracker, life->pid, life->start_ticks, &seen) != GONE) {
		/* Only reaping gives the I/O of threads that ended together. */
		if (!life->held_has_all_threads && !life->held_longer) {
			life->held_longer = true;
			life->due_ns += SILENT_GRACE_NS;
			return true;
		}
		life->held_exit->row.cpu_seconds = seconds_from_ns((int64_t)cpu_ns);
		report_held_exit(tracker, life, life->held_has_all_threads);
		life->due_ns = 0;
		return false;
	}
	life->gone = true;
	life->due_ns += FINAL_USAGE_GRACE_NS;
	return true;
}

int64_t tracker_sweep(struct tracker *tracker, int64_t heard_ns)
{
	int32_t *pids = tracker->ending.items;
	int64_t next_ns = NO_DEADLINE;
	size_t kept = 0;

	for (size_t i = 0; i < tracker->ending.count; i++) {
		struct life *life = map_find(&tracker->lives, &pids[i]);

		if (!life || !life->due_ns)
			continue;
		if (life->due_ns <= heard_ns && life->held_exit && !life->gone &&
		    tracker->listening && !settle_held_exit(tracker, life))
			continue;
		if (life->due_ns > heard_ns) {
			next_ns = LEAST(next_ns, life->due_ns);
			pids[kept++] = pids[i];
		} else if (!tracker->listening || life->reported || has_ended(tracker, life)) {
			finish(tracker, life);
		} else {
			/* It looks dead for an instant while another thread takes over in exec. */
			life->due_ns = 0;
		}
	}
	tracker->ending.count = kept;
	return next_ns;
}

/* Follow a process whose fork was not noticed, and report that fork if it is news. */
static struct life *adopt(struct tracker *tracker, const struct sighting *seen)
{
	struct life *life = begin(tracker, seen->pid);

	if (!life)
		return NULL;
	life->ppid = seen->ppid;
	life->start_ticks = seen->start_ticks;
	life->adopted_ns = tracker->listening ? isotop_now_ns() : 0;
	life->threads = (int32_t)seen->threads - seen->main_ended;
	life->main_ended = seen->main_ended;
	life_rename(life, seen->name);
	if (tracker->has_baseline && seen->start_ticks + FORK_TICKS >= tracker->baseline_ticks) {
		int64_t now_ns = isotop_now_ns();
		uint64_t age_ticks = excess(clock_boot_ticks(now_ns), seen->start_ticks);
		int64_t time_ns = now_ns - (int64_t)age_ticks * tracker->procfs.tick_ns;

		stream_push(tracker->stream, life_event(life, "fork", time_ns, false));
		life->image.origin = IMAGE_INHERITED;
	}
	return life;
}

static bool has_execed(const struct image *before, const struct image *after)
{
	if (before->origin == IMAGE_INHERITED)
		return after->origin == IMAGE_OWN;
	return before->stack_address && after->stack_address &&
	       before->stack_address != after->stack_address;
}

static void look_for_exec(struct tracker *tracker, struct life *life)
{
	struct sighting fresh;

	life->image_settled = false;
	if (look(tracker, life->pid, life->start_ticks, &fresh) < ZOMBIE)
		return;
	life_rename(life, fresh.name);
	if (has_execed(&life->image, &fresh.image))
		stream_push(tracker->stream, life_event(life, "exec", isotop_now_ns(), false));
	else if (life->image.stack_address && !fresh.image.stack_address)
		return; /* Inside an exec the new name comes before the new stack. */
	life->image = fresh.image;
	life->image_settled = true;
}

/* The kernel tells of a fork before the child first runs, however long the parent is held up. */
static bool is_being_forked(int32_t pid)
{
	uint64_t cpu_ns;

	return clock_process_cpu(pid, &cpu_ns) == 0 && cpu_ns == 0;
}

static void compare_one(struct tracker *tracker, const struct sighting *seen)
{
	struct life *life = map_find(&tracker->lives, &seen->pid);
	struct sighting fresh;

	if (life && life->start_ticks > seen->start_ticks && !life->estimated)
		return;
	if (life && latest_start(life) < seen->start_ticks) {
		finish(tracker, life);
		life = NULL;
	}
	if (tracker->listening) {
		/* The census is old by now: one that has ended since has had its events. */
		if (!life && !is_being_forked(seen->pid) &&
		    look(tracker, seen->pid, seen->start_ticks, &fresh) == ALIVE)
			life = adopt(tracker, &fresh);
		if (life && !is_dead(seen))
			life->census = tracker->censuses;
		return;
	}

	/* Reading every `stat` again would double a sample's cost, and most execs rename. */
	bool in_doubt = !life || !life->image_settled || strcmp(life->name, seen->name) != 0;

	life = life ? life : adopt(tracker, seen);
	if (!life)
		return;
	life->census = tracker->censuses;
	life->ppid = seen->ppid;
	life_rename(life, seen->name);
	if (in_doubt && !life->reported && tracker->has_baseline && tracker->procfs.real)
		look_for_exec(tracker, life);
	if (is_dead(seen) && !tracker->has_baseline)
		life->reported = true;
	else if (is_dead(seen))
		report_exit(tracker, life);
}

/* Forget the processes that a new scope has left out. */
static void forget_strangers(struct tracker *tracker)
{
	CLEANUP(vector_free) struct vector strangers = VECTOR(int32_t);
	size_t position = 0;

	/* Without memory, a stranger is followed to its end. */
	for (struct life *life; (life = map_next(&tracker->lives, &position, NULL));) {
		if (life->census != tracker->censuses && !life->due_ns &&
		    life->start_ticks < tracker->baseline_ticks)
			vector_append(&strangers, &life->pid);
	}
	for (size_t i = 0; i < strangers.count; i++)
		map_remove(&tracker->lives, vector_at(&strangers, i));
}

void tracker_compare(struct tracker *tracker, const struct census *census)
{
	bool rescoped = census->scope != tracker->scope;
	size_t position = 0;

	tracker->scope = census->scope;
	tracker->has_baseline &= !rescoped;
	tracker->censuses++;
	/* The start times in a copy of /proc are not of our clock. */
	if (!tracker->has_baseline && tracker->procfs.real)
		tracker->baseline_ticks = clock_boot_ticks(census->time_ns);
	for (size_t i = 0; i < census->count; i++)
		compare_one(tracker, &census->processes[i]);
	if (rescoped && tracker->scope)
		forget_strangers(tracker);
	/* One that is not in the census can also be younger, hidden or out of scope. */
	for (struct life *life; (life = map_next(&tracker->lives, &position, NULL));) {
		if (life->census != tracker->censuses && !life->due_ns &&
		    (life->reported || has_ended(tracker, life)))
			finish_later(tracker, life, SILENT_GRACE_NS);
	}
	if (!tracker->listening)
		tracker_sweep(tracker, NO_DEADLINE);
	tracker->has_baseline = true;
}

void tracker_listen(struct tracker *tracker)
{
	size_t position = 0;
	struct sighting seen;

	tracker->listening = true;
	tracker->counts_io = faccessat(tracker->procfs.fd, "self/io", F_OK, 0) == 0;
	/* A main thread that has ended since the first census will send no notice. */
	for (struct life *life; (life = map_next(&tracker->lives, &position, NULL));) {
		life->seen_forking = false;
		if (life->threads > 1 &&
		    look(tracker, life->pid, life->start_ticks, &seen) == ALIVE)
			life->main_ended = seen.main_ended;
	}
}

/* Whether a census was quicker than the notice of this life's fork. */
static bool is_own_fork(struct tracker *tracker, const struct notice *notice,
			const struct life *life)
{
	struct sighting seen;

	if (life->seen_forking || life->estimated || life->main_ended)
		return false;
	if (look(tracker, life->pid, life->start_ticks, &seen) >= ZOMBIE)
		return true;
	/* The process has gone meanwhile, so only the times can tell. */
	return life->adopted_ns >= notice->time_ns;
}

static void notice_fork(struct tracker *tracker, const struct notice *notice, struct life *life)
{
	struct sighting seen;

	if (life && is_own_fork(tracker, notice, life)) {
		/* The notices of all its threads are still to come. */
		life->seen_forking = true;
		life->threads = 1;
		return;
	}
	if (life)
		finish(tracker, life);
	if (tracker->scope && !map_find(&tracker->lives, &notice->ppid))
		return;

	enum presence presence = look(tracker, notice->pid, ticks_by(notice), &seen);

	life = begin(tracker, notice->pid);
	if (!life)
		return;
	life->ppid = notice->ppid;
	life->seen_forking = true;
	life->gone = presence == GONE;
	life->estimated = presence < ZOMBIE;
	life->start_ticks = life->estimated ? clock_boot_ticks(notice->time_ns) : seen.start_ticks;

	const struct life *parent = map_find(&tracker->lives, &notice->ppid);

	if (parent && parent->named)
		life_rename(life, parent->name);
	else if (!life->estimated)
		life_rename(life, seen.name);
	stream_push(tracker->stream, life_event(life, "fork", notice->time_ns, true));
}

static void notice_exec(struct tracker *tracker, const struct notice *notice, struct life *life)
{
	struct sighting seen;
	enum presence presence =
		life->gone ? GONE : look(tracker, life->pid, latest_start(life), &seen);

	report_waiting_exec(tracker, life);
	life->named = false;
	if (presence >= ZOMBIE)
		life_rename(life, seen.name);
	life->unnamed_exec_ns = notice->time_ns;
	if (presence != GONE)
		report_waiting_exec(tracker, life);
}

static void notice_exit(struct tracker *tracker, const struct notice *notice, struct life *life,
			const struct task_record *record)
{
	life_end_thread(life, notice, record);
	if (!life->main_ended || !has_ended(tracker, life))
		return;
	if (life->threads <= 0)
		finish(tracker, life);
	else
		finish_later(tracker, life,
			     life->seen_forking ? SILENT_GRACE_NS : THREADS_GRACE_NS);
}

/* Follow a process of which an exec, or the exit of its main thread, is the first news. */
static struct life *meet(struct tracker *tracker, const struct notice *notice,
			 const struct task_record *record)
{
	struct sighting seen;
	enum presence presence = look(tracker, notice->pid, ticks_by(notice), &seen);
	struct life *life =
		presence >= ZOMBIE ? adopt(tracker, &seen) : begin(tracker, notice->pid);

	if (life && presence >= ZOMBIE) {
		/* The exit of its main thread is still to be counted. */
		life->threads = (int32_t)GREATEST(seen.threads, 1);
		life->main_ended = false;
	} else if (life) {
		life->gone = presence == GONE;
		life->estimated = true;
		life->start_ticks = clock_boot_ticks(notice->time_ns -
						     (record ? (int64_t)record->lifetime_ns : 0));
	}
	return life;
}

void tracker_notice(struct tracker *tracker, const struct notice *notice,
		    const struct task_record *record)
{
	struct life *life = map_find(&tracker->lives, &notice->pid);
	bool main_thread = notice->tid == notice->pid;

	if (notice->kind == NOTICE_FORK && main_thread) {
		notice_fork(tracker, notice, life);
		return;
	}
	if (!life && main_thread && !tracker->scope &&
	    (notice->kind == NOTICE_EXEC || notice->kind == NOTICE_EXIT))
		life = meet(tracker, notice, record);
	if (!life || life->reported)
		return;
	if (notice->kind == NOTICE_FORK) {
		life->threads++;
	} else if (notice->kind == NOTICE_EXEC) {
		notice_exec(tracker, notice, life);
	} else if (notice->kind == NOTICE_EXIT) {
		notice_exit(tracker, notice, life, record);
	} else if (notice->kind == NOTICE_RENAME && main_thread) {
		report_waiting_exec(tracker, life);
		life_rename(life, notice->name);
	}
}

/* The life that a record is about. One whose fork was lost or came before the stream is adopted. */
static struct life *life_of_record(struct tracker *tracker, const struct life_record *record,
				   bool *is_known)
{
	struct sighting seen = { .pid = record->head.process.pid,
				 .ppid = record->ppid,
				 .start_ticks = record->head.process.start_ticks,
				 .threads = 1 };
	struct life *life = map_find(&tracker->lives, &seen.pid);
	bool is_fork = record->head.kind == LIFE_FORK;

	/* Two owners of a pid can start in one tick. */
	*is_known =
		life && life->start_ticks == seen.start_ticks && !(is_fork && life->seen_forking);
	if (*is_known)
		return life;
	if (life)
		finish(tracker, life);
	if (!is_fork) {
		memcpy(seen.name, record->name, sizeof(record->name));
		return adopt(tracker, &seen);
	}
	life = begin(tracker, seen.pid);
	if (life) {
		life->start_ticks = seen.start_ticks;
		life->seen_forking = true;
	}
	return life;
}

void tracker_record(struct tracker *tracker, const struct life_record *record,
		    struct life_event *event)
{
	bool is_known;
	struct life *life = life_of_record(tracker, record, &is_known);

	/* A census may have been quicker than the record. */
	if (!life || life->reported || life->held_exit ||
	    (is_known && record->head.kind == LIFE_FORK)) {
		free(event);
		return;
	}
	life->ppid = record->ppid;
	life_rename(life, record->name);
	if (record->head.kind != LIFE_EXIT || !event) {
		life->reported = record->head.kind == LIFE_EXIT;
		stream_push(tracker->stream, event);
		return;
	}
	life->held_exit = event;
	life->held_start_bits = record->head.start_bits;
	life->held_has_all_threads = record->has_all_threads;
	finish_later(tracker, life, REAPING_GRACE_NS);
}

void tracker_reaped(struct tracker *tracker, const struct life_record_head *record)
{
	struct life *life = map_find(&tracker->lives, &record->process.pid);

	if (!life || life->start_ticks != record->process.start_ticks ||
	    life->held_start_bits != record->start_bits)
		return;
	if (life->held_exit) {
		life_event_set_usage(life->held_exit, &record->usage, tracker->procfs.page_bytes);
		report_held_exit(tracker, life, true);
	}
	finish(tracker, life);
}
