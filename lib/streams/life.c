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

struct wall_clock wall_clock_now(void)
{
	return (struct wall_clock){ isotop_now_ns(), clock_unix_seconds() };
}

struct life_event *life_event_new(const char *kind, int64_t time_ns, const struct wall_clock *clock,
				  const char *name, size_t more_bytes)
{
	size_t name_size = strlen(name) + 1;
	struct life_event *event = malloc(sizeof(*event) + name_size + more_bytes);

	if (!event)
		return NULL;
	event->row = (struct isotop_life_event){
		.reading = { .state = ISOTOP_STATE_KNOWN, .time_ns = clock->now_ns },
		.kind = kind,
		.time_unix = clock->now_unix - seconds_from_ns(clock->now_ns - time_ns),
		.name = memcpy(event->text, name, name_size),
		.ppid_state = ISOTOP_STATE_UNREADABLE,
		.name_state = ISOTOP_STATE_UNREADABLE,
		.uid_state = ISOTOP_STATE_UNREADABLE,
		.user_state = ISOTOP_STATE_UNREADABLE,
		.cgroup_state = ISOTOP_STATE_UNREADABLE,
		.command_state = ISOTOP_STATE_NONE,
		.exit_code_state = ISOTOP_STATE_NONE,
		.signal_state = ISOTOP_STATE_NONE,
		.cpu_state = ISOTOP_STATE_NONE,
		.peak_rss_state = ISOTOP_STATE_NONE,
		.io_state = ISOTOP_STATE_NONE,
		.net_state = ISOTOP_STATE_NONE,
	};
	return event;
}

struct life_event *life_event(const struct life *life, const char *kind, int64_t time_ns,
			      bool noticed)
{
	const struct wall_clock clock = wall_clock_now();
	struct life_event *event = life_event_new(kind, time_ns, &clock, life->name, 0);

	if (!event)
		return NULL;

	struct isotop_life_event *row = &event->row;

	row->mechanism = noticed ? "proc_connector" : "sample_diff";
	row->pid = life->pid;
	row->start_ticks = life->start_ticks;
	row->identity_estimated = life->estimated;
	row->ppid = life->ppid;
	if (life->ppid >= 0)
		row->ppid_state = ISOTOP_STATE_KNOWN;
	if (life->named)
		row->name_state = ISOTOP_STATE_KNOWN;
	if (strcmp(kind, "exec") == 0)
		row->command_state = ISOTOP_STATE_UNREADABLE;
	return event;
}

void life_event_set_cause(struct isotop_life_event *row, uint32_t status)
{
	if (WIFSIGNALED((int)status)) {
		row->signal = WTERMSIG((int)status);
		row->signal_state = ISOTOP_STATE_KNOWN;
	} else {
		row->exit_code = WEXITSTATUS((int)status);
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

	if (noticed)
		life_event_set_cause(row, life->status);
	else
		row->exit_code_state = row->signal_state = row->net_state = ISOTOP_STATE_UNREADABLE;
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
