#include "streams/life.h"

#include <sys/wait.h>

#include "os/clock.h"

void life_rename(struct life *life, const char *name)
{
	*(char *)mempcpy(life->name, name, strnlen(name, sizeof(life->name) - 1)) = '\0';
	life->named = true;
}

void life_end_thread(struct life *life, const struct notice *notice,
		     const struct task_record *record)
{
	/* A thread that was ending anyway reports 0, whatever has killed the others meanwhile. */
	if (!life->main_ended || notice->status)
		life->status = notice->status;
	if (notice->ppid > 0)
		life->ppid = notice->ppid;
	life->main_ended |= notice->tid == life->pid;
	life->ended_ns = notice->time_ns;
	life->threads--;
	life->exits++;
	if (!record)
		return;
	/* A record has only the start of a kernel worker's name. */
	if (notice->tid == life->pid &&
	    (!life->named || strncmp(life->name, record->name, TASK_NAME_SIZE - 1) != 0))
		life_rename(life, record->name);
	life->records++;
	life->usage.cpu_ns += record->cpu_ns;
	life->usage.read_bytes += record->read_bytes;
	life->usage.write_bytes += record->write_bytes;
	life->usage.peak_rss_bytes = GREATEST(life->usage.peak_rss_bytes, record->peak_rss_bytes);
}

struct life_event *life_event(const struct life *life, const char *kind, int64_t time_ns,
			      bool noticed)
{
	struct life_event *event = malloc(sizeof(*event));
	int64_t now_ns = isotop_now_ns();

	if (!event)
		return NULL;
	memcpy(event->name, life->name, sizeof(event->name));
	event->row = (struct isotop_life_event){
		.reading = { .state = ISOTOP_STATE_KNOWN, .time_ns = now_ns },
		.kind = kind,
		.time_unix = clock_unix_seconds() - seconds_from_ns(now_ns - time_ns),
		.pid = life->pid,
		.start_ticks = life->start_ticks,
		.identity_estimated = life->estimated,
		.ppid = life->ppid,
		.ppid_state = life->ppid >= 0 ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_UNREADABLE,
		.name = event->name,
		.name_state = life->named ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_UNREADABLE,
		.mechanism = noticed ? "proc_connector" : "sample_diff",
		.exit_code_state = ISOTOP_STATE_NONE,
		.signal_state = ISOTOP_STATE_NONE,
		.cpu_state = ISOTOP_STATE_NONE,
		.peak_rss_state = ISOTOP_STATE_NONE,
		.io_state = ISOTOP_STATE_NONE,
	};
	return event;
}

static void describe_cause(const struct life *life, bool noticed, struct isotop_life_event *row)
{
	int status = (int)life->status;

	if (!noticed) {
		row->exit_code_state = ISOTOP_STATE_UNREADABLE;
		row->signal_state = ISOTOP_STATE_UNREADABLE;
	} else if (WIFSIGNALED(status)) {
		row->signal = WTERMSIG(status);
		row->signal_state = ISOTOP_STATE_KNOWN;
	} else {
		row->exit_code = WEXITSTATUS(status);
		row->exit_code_state = ISOTOP_STATE_KNOWN;
	}
}

struct life_event *life_exit_event(const struct life *life, bool counts_io)
{
	/* The end of some other thread says nothing of how the process ended. */
	bool noticed = life->main_ended && life->exits;
	struct life_event *event =
		life_event(life, "exit", noticed ? life->ended_ns : isotop_now_ns(), noticed);

	if (!event)
		return NULL;

	struct isotop_life_event *row = &event->row;

	describe_cause(life, noticed, row);
	if (!noticed || !life->records) {
		row->cpu_state = row->peak_rss_state = row->io_state = ISOTOP_STATE_UNREADABLE;
		return event;
	}
	/* No CPU time at all means that the scheduler had yet to count it. */
	row->reading.partial = !life->seen_forking || life->threads ||
			       life->records < life->exits || !life->usage.cpu_ns;
	row->cpu_seconds = seconds_from_ns((int64_t)life->usage.cpu_ns);
	row->cpu_state = ISOTOP_STATE_KNOWN;
	row->peak_rss_bytes = life->usage.peak_rss_bytes;
	row->peak_rss_state = row->peak_rss_bytes ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_NONE;
	row->read_bytes = life->usage.read_bytes;
	row->write_bytes = life->usage.write_bytes;
	row->io_state = counts_io ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_UNSUPPORTED;
	return event;
}
