/* Reading one process: from its BPF record, or its CPU clock and then its files if it has run. */
#include "frame/process.h"
#include "os/clock.h"
#include "util/map.h"
#include "util/stagger.h"
#include "util/text.h"

#define IO_RETRY_NS (2 * NS_PER_SECOND)

/* Beside enum process_outcome: `stat` did not answer. */
enum { PROCESS_STUCK = PROCESS_REPLACED + 1 };

/* What is read before `stat`, and counts only if that shows the same process as before. */
struct details {
	int64_t time_ns;
	uint64_t clock_ns;
	uint64_t io[IO_COUNTERS];
	bool io_read;
	struct io_states io_states;
	uint32_t uid;
	enum isotop_state uid_state;
};

static struct io_states all_in_state(enum isotop_state state)
{
	return (struct io_states){ state, state, state };
}

/* The state of values whose first key is `key`. A kernel can be built without some. */
static uint8_t io_state(const char *text, const char *key, bool parsed, bool has_storage)
{
	if (parsed)
		return ISOTOP_STATE_KNOWN;
	return has_storage && !text_find_key(text, key) ? ISOTOP_STATE_UNSUPPORTED :
							  ISOTOP_STATE_UNREADABLE;
}

static void parse_io(const char *text, struct details *details)
{
	uint64_t *io = details->io;
	bool storage = text_field(text, "read_bytes", &io[COUNTER_READ_BYTES]) &&
		       text_field(text, "write_bytes", &io[COUNTER_WRITE_BYTES]);
	bool cancelled =
		text_field(text, "cancelled_write_bytes", &io[COUNTER_CANCELLED_WRITE_BYTES]);
	bool calls = text_field(text, "rchar", &io[COUNTER_SYSCALL_READ_BYTES]) &&
		     text_field(text, "wchar", &io[COUNTER_SYSCALL_WRITE_BYTES]) &&
		     text_field(text, "syscr", &io[COUNTER_READ_CALLS]) &&
		     text_field(text, "syscw", &io[COUNTER_WRITE_CALLS]);

	details->io_states = (struct io_states){
		.storage = io_state(text, "read_bytes", storage, storage),
		.cancelled = io_state(text, "cancelled_write_bytes", cancelled, storage),
		.calls = io_state(text, "rchar", calls, storage),
	};
}

static int read_io(struct process_reader *reader, const struct examined *examined,
		   struct details *details)
{
	int error = exec_guard_read_io(&reader->guard, examined);

	details->io_read = true;
	details->io_states = all_in_state(error_state(error));
	if (!error)
		parse_io(reader->guard.text.text, details);
	return error;
}

static int read_details(struct process_reader *reader, const struct process *process,
			const struct examined *examined, struct details *details)
{
	details->uid = examined->uid;

	int error = examined->has_uid ?
			    0 :
			    procfs_read_owner(reader->procfs, process->pid, &details->uid);

	details->uid_state = error_state(error);
	if (!error_is_exhaustion(error) && !(reader->skipped & SKIP_IO) &&
	    (process->io_retry_ns <= details->time_ns || details->uid != process->uid))
		error = read_io(reader, examined, details);
	return error_is_exhaustion(error) ? error : 0;
}

static int parse_stat(int error, const struct buffer *text, struct proc_stat *stat)
{
	if (error == -ETIMEDOUT)
		return PROCESS_STUCK;
	if (error)
		return error_is_exhaustion(error) ? error : PROCESS_GONE;
	return proc_stat_parse(text->text, stat) ? PROCESS_ALIVE : PROCESS_GONE;
}

/* A main thread that ended before the others shows as a zombie with no memory. */
static int look_past_main_thread(struct process_reader *reader, int32_t pid, struct proc_stat *stat,
				 struct proc_statm *statm)
{
	CLEANUP(close_fd) int thread = procfs_open_other_thread(reader->procfs, pid);
	struct buffer *text = &reader->scratch;
	struct proc_stat living;

	if (thread < 0)
		return error_is_exhaustion(thread) ? thread : PROCESS_ALIVE;

	int outcome = parse_stat(file_read_record(thread, "stat", text), text, &living);

	if (outcome != PROCESS_ALIVE)
		return LEAST(outcome, PROCESS_ALIVE);
	stat->state = living.state;
	stat->rss_pages = living.rss_pages;
	stat->virtual_bytes = living.virtual_bytes;
	stat->last_cpu = living.last_cpu;

	int error = file_read_record(thread, "statm", text);

	*statm = error ? (struct proc_statm){ .state = ISOTOP_STATE_UNREADABLE } :
			 proc_statm_parse(text->text);
	return error_is_exhaustion(error) ? error : PROCESS_ALIVE;
}

/* Keep a reading of `stat` and `statm`, unless it shows another process. */
static int keep_stat(const struct process_reader *reader, struct process *process,
		     struct proc_stat *stat, const struct proc_statm *statm, int64_t now_ns)
{
	if (process->read_ns && stat->start_ticks != process->stat.start_ticks)
		return PROCESS_REPLACED;
	/* The kernel keeps these from shrinking, but does not know what the BPF path has shown. */
	if (process_reader_iterates(reader)) {
		stat->user_ticks = GREATEST(stat->user_ticks, process->stat.user_ticks);
		stat->system_ticks = GREATEST(stat->system_ticks, process->stat.system_ticks);
	}
	process->estimated_rss_pages = stat->rss_pages;
	if (statm->state == ISOTOP_STATE_KNOWN || statm->resident_pages)
		stat->rss_pages = statm->resident_pages;
	process->row_version = 0;
	process->is_from_record = false;
	process->state = stat->state;
	process->stat = *stat;
	process->statm = *statm;
	process->identity = (struct isotop_identity){
		.pid = process->pid,
		.name_hash = (uint32_t)hash_bytes(stat->name, strlen(stat->name)),
		.start_ticks = stat->start_ticks,
		.rss_bytes = stat->rss_pages * reader->procfs->page_bytes,
		.cpu_percent = process->identity.cpu_percent,
	};
	process->young =
		reader->procfs->real && clock_is_young(stat->start_ticks, reader->began_ticks);
	process->read_ns = now_ns;
	process->due_ns = stagger_next_ns(process->pid, now_ns, reader->max_idle_ns);
	return PROCESS_ALIVE;
}

static int read_stat(struct process_reader *reader, struct process *process,
		     struct examined *examined)
{
	struct proc_stat stat;
	int outcome = parse_stat(exec_guard_read_stat(&reader->guard, examined),
				 &reader->guard.text, &stat);

	if (outcome == PROCESS_ALIVE && stat.state == 'Z' && stat.thread_count > 1)
		outcome = look_past_main_thread(reader, process->pid, &stat, &examined->statm);
	if (outcome != PROCESS_ALIVE)
		return outcome;

	int64_t now_ns = isotop_now_ns();

	process->sizes_due_ns =
		stagger_next_ns(process->pid, now_ns, SLOW_AGE_FACTOR * reader->max_idle_ns);
	return keep_stat(reader, process, &stat, &examined->statm, now_ns);
}

/*
 * A process waits for its old memory inside exec only if another holds that memory's lock, as the
 * parent of a vfork child can. So `status` is spared for a process that was last seen unblocked.
 */
static int examine(struct process_reader *reader, struct process *process,
		   struct examined *examined)
{
	bool check_state = !process->read_ns || process->was_suspect || process->state == 'D';
	int error = exec_guard_examine(&reader->guard, process->pid, check_state, examined);

	process->was_suspect = examined->suspect;
	return error;
}

/*
 * A stuck process keeps its last reading. With no start time to be had, a new process is left out,
 * and so is one whose CPU clock shows that its pid has changed hands.
 */
static int settle_stuck(const struct process *process, uint64_t clock_ns, int outcome)
{
	if (outcome != PROCESS_STUCK)
		return outcome;
	if (!process->checked_ns || (clock_ns && clock_ns < process->counters[COUNTER_CPU_NS]))
		return PROCESS_GONE;
	return PROCESS_ALIVE;
}

static void keep_details(const struct process_reader *reader, struct process *process,
			 const struct details *details)
{
	const struct proc_stat *stat = &process->stat;
	uint64_t tick_ns = (uint64_t)reader->procfs->tick_ns;
	uint64_t ticks_ns = (stat->user_ticks + stat->system_ticks) * tick_ns;
	const uint64_t children[] = {
		stat->children_minor_faults,
		stat->children_major_faults,
		(stat->children_user_ticks + stat->children_system_ticks) * tick_ns,
	};

	process_wake(process);
	process->has_reaped |=
		memcmp(&process->counters[OWN_COUNTERS], children, sizeof(children)) != 0;
	memcpy(&process->counters[OWN_COUNTERS], children, sizeof(children));
	process->checked_ns = details->time_ns;
	process->clock_ns = details->clock_ns;
	process->counters[COUNTER_CPU_NS] = details->clock_ns ? details->clock_ns : ticks_ns;
	process->counters[COUNTER_MINOR_FAULTS] = stat->minor_faults;
	process->counters[COUNTER_MAJOR_FAULTS] = stat->major_faults;
	process->uid = details->uid;
	process->uid_state = details->uid_state;
	if (reader->skipped & SKIP_IO)
		return;
	process->io_skipped = !details->io_read;
	if (process->io_skipped)
		return;
	memcpy(process->counters, details->io, sizeof(details->io));
	process->io_states = details->io_states;
	process->io_retry_ns = details->io_states.storage == ISOTOP_STATE_KNOWN ?
				       0 :
				       process->read_ns + IO_RETRY_NS;
}

static uint64_t read_clock(const struct process_reader *reader, int32_t pid)
{
	uint64_t clock_ns = 0;

	if (reader->use_clock)
		clock_process_cpu(pid, &clock_ns);
	return clock_ns;
}

/* `stat` comes last, so that its start time vouches for all that was read before it. */
static int read_after_clock(struct process_reader *reader, struct process *process,
			    uint64_t clock_ns)
{
	struct details details = { .time_ns = isotop_now_ns(), .clock_ns = clock_ns };
	struct examined examined;
	int outcome = examine(reader, process, &examined);

	if (outcome == PROCESS_ALIVE)
		outcome = read_details(reader, process, &examined, &details);
	if (outcome == PROCESS_ALIVE)
		outcome = read_stat(reader, process, &examined);
	if (outcome == PROCESS_ALIVE)
		keep_details(reader, process, &details);
	return settle_stuck(process, clock_ns, outcome);
}

/*
 * Its counters stand, but others can renice it, and the kernel can take its pages. It cannot have
 * entered exec, so `stat` is safe to read. That shows any loss of more than a few pages.
 */
static int read_idle(struct process_reader *reader, struct process *process)
{
	struct examined examined = { .pid = process->pid, .statm = process->statm };
	struct proc_stat stat;
	int outcome;

	if (process->checked_ns < process->sizes_due_ns && !process->was_suspect &&
	    process->state != 'D') {
		outcome = parse_stat(exec_guard_read_stat(&reader->guard, &examined),
				     &reader->guard.text, &stat);
		if (outcome != PROCESS_ALIVE)
			return outcome;
		if (stat.rss_pages == process->estimated_rss_pages &&
		    stat.virtual_bytes == process->stat.virtual_bytes && stat.state != 'Z')
			return keep_stat(reader, process, &stat, &examined.statm, isotop_now_ns());
	}
	outcome = examine(reader, process, &examined);
	if (outcome == PROCESS_ALIVE)
		outcome = read_stat(reader, process, &examined);
	return settle_stuck(process, process->clock_ns, outcome);
}

int process_read(struct process_reader *reader, struct process *process)
{
	bool is_first = !process->read_ns;
	int outcome = read_after_clock(reader, process, read_clock(reader, process->pid));

	/* One that started before this sample has had its pid all through. Another may not have. */
	if (outcome != PROCESS_ALIVE || !is_first || !process->young)
		return outcome;
	process->io_retry_ns = 0;
	return read_after_clock(reader, process, read_clock(reader, process->pid));
}

/* Nothing but its values tells what `statm` has, so compare them where the two counts differ. */
static void learn_statm_kind(struct process_reader *reader, const struct process_record *record)
{
	uint64_t summed = task_to_statm(record, reader->procfs, true).resident_pages;
	uint64_t estimated = task_to_statm(record, reader->procfs, false).resident_pages;

	if (summed == estimated || record->state == TASK_RUNNING ||
	    procfs_read(reader->procfs, record->head.pid, "statm", &reader->scratch) < 0)
		return;

	uint64_t shown = proc_statm_parse(reader->scratch.text).resident_pages;

	if (shown && (shown == summed || shown == estimated))
		reader->statm_kind = shown == summed ? STATM_SUMMED : STATM_ESTIMATED;
}

static int keep_record(struct process_reader *reader, struct process *process,
		       const struct process_record *record)
{
	const struct task_counters *used = &record->used;
	const struct details details = {
		.time_ns = record->time_ns,
		.clock_ns = record->head.run_ns,
		.io = { [COUNTER_READ_BYTES] = used->read_bytes,
			[COUNTER_WRITE_BYTES] = used->write_bytes,
			[COUNTER_CANCELLED_WRITE_BYTES] = used->cancelled_write_bytes,
			[COUNTER_SYSCALL_READ_BYTES] = used->syscall_read_bytes,
			[COUNTER_SYSCALL_WRITE_BYTES] = used->syscall_write_bytes,
			[COUNTER_READ_CALLS] = used->read_calls,
			[COUNTER_WRITE_CALLS] = used->write_calls },
		.io_read = true,
		.io_states = all_in_state(ISOTOP_STATE_KNOWN),
		.uid = record->uid,
		.uid_state = ISOTOP_STATE_KNOWN,
	};
	struct proc_stat stat;

	task_to_stat(record, &process->stat, reader->procfs, &stat);
	if (reader->statm_kind == STATM_NOT_KNOWN)
		learn_statm_kind(reader, record);

	const struct proc_statm statm =
		task_to_statm(record, reader->procfs, reader->statm_kind != STATM_ESTIMATED);
	int outcome = keep_stat(reader, process, &stat, &statm, details.time_ns);

	if (outcome == PROCESS_ALIVE)
		keep_details(reader, process, &details);
	process->is_from_record = outcome == PROCESS_ALIVE;
	return outcome;
}

bool process_confirm(struct process_reader *reader, struct process *process)
{
	/* The files can have said less, as they do of another user's I/O. */
	if (!process->is_from_record) {
		reader->tasks.missed_records = true;
		return false;
	}
	process->read_ns = reader->tasks.began_ns;
	process->young = process->young &&
			 clock_is_young(process->identity.start_ticks, reader->began_ticks);
	return true;
}

static int update_by_clock(struct process_reader *reader, struct process *process)
{
	if (!process->checked_ns)
		return process_read(reader, process);

	uint64_t clock_ns = read_clock(reader, process->pid);

	/* The clock of a process that is on another CPU moves only at that CPU's ticks. */
	if (clock_ns == 0 || clock_ns != process->clock_ns || process->state == 'R')
		return read_after_clock(reader, process, clock_ns);
	process->checked_ns = isotop_now_ns();
	if (process->checked_ns < process->due_ns)
		return PROCESS_ALIVE;

	/* It may have run just before a read that was too soon to try `io` again. */
	return process->io_skipped ? read_after_clock(reader, process, clock_ns) :
				     read_idle(reader, process);
}

/* With no CPU clock: a hash that changes when a process of one thread gets a CPU. 0 if unknown. */
static uint64_t read_activity(struct process_reader *reader, const struct process *process)
{
	struct buffer *text = &reader->scratch;

	/* A kernel that keeps no such statistics writes zeros. */
	if (!reader->procfs->real || process->stat.thread_count > 1 ||
	    procfs_read(reader->procfs, process->pid, "schedstat", text) < 0 ||
	    text->text[0] == '0')
		return 0;
	return hash_bytes(text->text, text->length) | 1;
}

/* `stat` is read every time. The user and the I/O of a process change only when it runs. */
static int update_by_files(struct process_reader *reader, struct process *process)
{
	if (!process->checked_ns)
		return process_read(reader, process);

	int64_t now_ns = isotop_now_ns();
	uint64_t activity = process->state == 'R' ? 0 : read_activity(reader, process);
	bool is_idle = activity && activity == process->activity &&
		       (!process->io_skipped || now_ns < process->io_retry_ns);

	if (is_idle)
		process->checked_ns = now_ns;

	int outcome = is_idle ? read_idle(reader, process) : read_after_clock(reader, process, 0);

	process->activity = outcome == PROCESS_ALIVE && process->read_ns >= now_ns ? activity : 0;
	return outcome;
}

int process_update(struct process_reader *reader, struct process *process,
		   const struct task_entry *task)
{
	if (!reader->use_clock)
		return update_by_files(reader, process);

	const struct process_record *record = task ? task_details(task) : NULL;

	return record ? keep_record(reader, process, record) : update_by_clock(reader, process);
}
