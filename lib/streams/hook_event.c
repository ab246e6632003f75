/* The event that a record of the life hooks describes. */
#include "streams/life.h"

/* Turn the folders, which come innermost first, into a path. Returns the byte after its NUL. */
static char *write_cgroup(char *path, const char *folders, size_t size)
{
	char *start = path + size;

	if (!size)
		return mempcpy(path, "/", 2);
	*start = '\0';
	for (const char *folder = folders; start > path;) {
		size_t length = strnlen(folder, (size_t)(start - path) - 1);

		start -= length + 1;
		*start = '/';
		memcpy(start + 1, folder, length);
		folder += length + 1;
	}
	return path + size + 1;
}

static char *write_command(char *command, const char *arguments, size_t size)
{
	size_t length = size - (size && !arguments[size - 1]);

	for (size_t i = 0; i < length; i++)
		command[i] = (char)(arguments[i] ? arguments[i] : ' ');
	command[length] = '\0';
	return command + length + 1;
}

void life_event_set_usage(struct life_event *event, const struct life_usage *usage,
			  uint64_t page_bytes)
{
	struct isotop_life_event *row = &event->row;

	row->cpu_seconds = seconds_from_ns((int64_t)usage->cpu_ns);
	row->peak_rss_bytes = usage->peak_rss_pages * page_bytes;
	row->peak_rss_state = row->peak_rss_bytes ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_NONE;
	row->read_bytes = usage->read_bytes;
	row->write_bytes = usage->write_bytes;
}

static void describe_exit(const struct life_record *record, bool counts_io,
			  struct isotop_life_event *row)
{
	life_event_set_cause(row, record->status);
	row->cpu_state = ISOTOP_STATE_KNOWN;
	row->io_state = counts_io ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_UNSUPPORTED;
	row->reading.partial = record->net_partial;
	row->net_state = record->has_net ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_NONE;
	row->tcp_send_bytes = record->net_bytes[NET_TCP_SEND];
	row->tcp_recv_bytes = record->net_bytes[NET_TCP_RECV];
	row->udp_send_bytes = record->net_bytes[NET_UDP_SEND];
	row->udp_recv_bytes = record->net_bytes[NET_UDP_RECV];
}

struct life_event *life_hook_event(const struct life_record *record, const char *user,
				   const struct wall_clock *clock, bool counts_io,
				   uint64_t page_bytes)
{
	static const char *const kinds[] = {
		[LIFE_FORK] = "fork", [LIFE_EXEC] = "exec", [LIFE_EXIT] = "exit"
	};
	const char *text = (const char *)(record + 1);
	size_t user_size = user ? strlen(user) + 1 : 0;
	struct life_event *event =
		life_event_new(kinds[record->head.kind], record->time_ns, clock, record->name,
			       record->cgroup_size + 2U + record->command_size + 1U + user_size);

	if (!event)
		return NULL;

	struct isotop_life_event *row = &event->row;
	char *cgroup = event->text + strlen(event->text) + 1;
	char *command = write_cgroup(cgroup, text, record->cgroup_size);
	char *rest = write_command(command, text + record->cgroup_size, record->command_size);

	row->mechanism = "bpf";
	row->pid = record->head.process.pid;
	row->start_ticks = record->head.process.start_ticks;
	row->ppid = record->ppid;
	row->uid = record->uid;
	row->ppid_state = row->name_state = row->uid_state = ISOTOP_STATE_KNOWN;
	if (user) {
		row->user = memcpy(rest, user, user_size);
		row->user_state = ISOTOP_STATE_KNOWN;
	}
	row->cgroup = cgroup;
	if (record->has_cgroup)
		row->cgroup_state = ISOTOP_STATE_KNOWN;
	row->command = command;
	row->command_truncated = record->command_truncated;
	if (record->head.kind == LIFE_EXEC)
		row->command_state =
			record->command_size ? ISOTOP_STATE_KNOWN : ISOTOP_STATE_UNREADABLE;
	if (record->head.kind == LIFE_EXIT) {
		describe_exit(record, counts_io, row);
		life_event_set_usage(event, &record->head.usage, page_bytes);
	}
	return event;
}
