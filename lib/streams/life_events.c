/* The source `life_events`: a thread listens to the kernel, and samples are the backstop. */
#include "model/snapshot.h"
#include "scan/scan_feature.h"
#include "streams/hook_feed.h"

/* In a storm, waking for each notice would cost more than reading it. */
#define ROUND_NS (2 * NS_PER_MS)
#define ROUND_NOTICES 1024
#define HOOK_ROUND_NS (10 * NS_PER_MS)

/* A process is in /proc a moment before the notice of its fork is sent. */
#define CENSUS_DELAY_NS (100 * NS_PER_MS)
#define CENSUS_PERIOD_NS NS_PER_SECOND

enum { EVENTS, LOSS };

struct watch {
	struct stream *stream;
	struct tracker tracker; /* The thread's, unless and until its status is an error. */
	_Atomic(struct census *) census; /* From a sample, until the thread has used it. */
	int64_t next_census_ns;
	int buffer_bytes;
	atomic_bool has_records;
	atomic_bool is_hooked;

	/* The thread's, from its start. */
	struct hook_feed hooks;
	struct census *first_census;
	int64_t audit_ns; /* When to look for the exits among what the kernel has lost, or 0. */
	struct buffer why_no_hooks;
};

/* The mechanisms `proc_connector` and `taskstats`. */
struct feeds {
	struct connector connector;
	struct taskstats_feed taskstats;
	bool out_of_step; /* Notices were lost, and the buffer has not been empty since. */
};

static const char *explain_connector(int error)
{
	if (error == -ECONNREFUSED)
		return "it answers only in the first pid, user and network namespaces";
	if (error == -ENOBUFS)
		return "its answers were lost in a full buffer: raise life_events.buffer_bytes";
	if (error == -EPROTONOSUPPORT)
		return "this kernel does not have it";
	return error_is_refusal(error) ?
		       "this kernel gives it only to CAP_NET_ADMIN, in the first namespaces" :
		       error_text(error);
}

static const char *explain_taskstats(int error)
{
	if (error == -ENOENT)
		return "this kernel does not have it";
	if (error == -EPROTO)
		return "this kernel's records have an unknown layout";
	return error_is_refusal(error) ? "it needs CAP_NET_ADMIN" : error_text(error);
}

static void fall_back(struct watch *watch, const char *why)
{
	stream_report(
		watch->stream, -ENODEV,
		"no proc connector, so exit codes, some execs and processes that live between "
		"two samples are missed: %s%s%s",
		why, watch->why_no_hooks.length ? "; no BPF either: " : "",
		buffer_text(&watch->why_no_hooks));
}

/* Returns the time up to which all notices have been read. */
static int64_t read_notices(struct watch *watch, struct feeds *feeds)
{
	struct task_record record;
	struct notice notice;
	int64_t began_ns = isotop_now_ns();

	for (int i = 0; i < ROUND_NOTICES; i++) {
		if (!connector_next(&feeds->connector, &notice)) {
			if (feeds->out_of_step)
				taskstats_discard(&feeds->taskstats);
			feeds->out_of_step = false;
			return began_ns;
		}
		if (notice.kind == NOTICE_FORK)
			taskstats_forget(&feeds->taskstats, notice.tid, notice.time_ns);

		bool recorded = notice.kind == NOTICE_EXIT &&
				taskstats_take(&feeds->taskstats, notice.tid, &record);

		tracker_notice(&watch->tracker, &notice, recorded ? &record : NULL);
	}
	return notice.time_ns;
}

static void plan_audit(struct watch *watch)
{
	if (!watch->audit_ns)
		watch->audit_ns = isotop_now_ns() + CENSUS_PERIOD_NS;
}

static void count_drops(struct watch *watch, struct feeds *feeds)
{
	uint64_t notices = listener_take_drops(&feeds->connector.listener);

	stream_count_loss(watch->stream, notices + listener_take_drops(&feeds->taskstats.listener));
	feeds->out_of_step |= notices > 0;
	if (notices)
		plan_audit(watch);
}

/* Do what was waiting for the notices up to `heard_ns`, and return when there is more. */
static int64_t catch_up(struct watch *watch, int64_t heard_ns)
{
	struct census *census = atomic_load(&watch->census);
	int64_t census_ns = census ? census->taken_ns + CENSUS_DELAY_NS : NO_DEADLINE;

	if (census && census_ns <= heard_ns) {
		tracker_compare(&watch->tracker, census);
		free(atomic_exchange(&watch->census, NULL));
		census_ns = NO_DEADLINE;
	}
	/* An empty census has every process looked up, so lost exits need no sample to be found. */
	if (watch->audit_ns && watch->audit_ns <= heard_ns) {
		tracker_compare(&watch->tracker, &(struct census){ .scope = watch->tracker.scope });
		watch->audit_ns = 0;
	}

	int64_t next_ns = tracker_sweep(&watch->tracker, heard_ns);

	next_ns = LEAST(next_ns, census_ns);
	return watch->audit_ns ? LEAST(next_ns, watch->audit_ns) : next_ns;
}

static void follow(struct watch *watch, struct feeds *feeds)
{
	int fd = mnl_socket_get_fd(feeds->connector.listener.socket);
	int error = taskstats_open(&feeds->taskstats, watch->buffer_bytes);
	int64_t next_ns = NO_DEADLINE;

	tracker_listen(&watch->tracker);
	watch->has_records = !error;
	stream_report(watch->stream, 0, "%s%s",
		      error ? "no taskstats, so exits have no usage: " : "",
		      error ? explain_taskstats(error) : "");
	while (stream_wait(watch->stream, fd, next_ns)) {
		count_drops(watch, feeds);

		int64_t heard_ns = read_notices(watch, feeds);

		count_drops(watch, feeds);
		next_ns = catch_up(watch, heard_ns);
		clock_sleep_until(heard_ns + ROUND_NS);
	}
	taskstats_close(&feeds->taskstats);
}

/* Taskstats is deaf wherever the connector is, and does not say so: it is not tried alone. */
static void listen_to_connector(struct watch *watch)
{
	struct feeds feeds = { 0 };
	int error = connector_open(&feeds.connector, watch->buffer_bytes);

	if (!error)
		error = connector_subscribe(&feeds.connector);
	if (!error)
		follow(watch, &feeds);
	connector_close(&feeds.connector);
	if (!error)
		return;
	watch->tracker.listening = false;
	watch->has_records = false;
	fall_back(watch, explain_connector(error));
}

/* Returns 0 when it is time to end. */
static int follow_hooks(struct watch *watch)
{
	struct hook_feed *feed = &watch->hooks;
	int64_t next_ns = NO_DEADLINE;
	int64_t followed_ns = 0;
	int64_t heard_ns = 0;

	tracker_listen(&watch->tracker);
	watch->has_records = watch->is_hooked = true;
	stream_report(watch->stream, 0, "%s", "");
	while (stream_wait(watch->stream, hook_feed_fd(feed), next_ns)) {
		const struct census *census = atomic_load(&watch->census);
		int64_t began_ns = isotop_now_ns();
		uint64_t lost;

		/* The next census makes up for a failure, unless the check below fails too. */
		if (census && census->time_ns != followed_ns && hook_feed_follow(feed, census) == 0)
			followed_ns = census->time_ns;
		if (hook_feed_read(feed))
			heard_ns = began_ns;

		int error = hook_feed_take_losses(feed, &lost);

		if (lost || error)
			plan_audit(watch);
		if (error)
			return error;
		stream_count_loss(watch->stream, lost);
		next_ns = catch_up(watch, heard_ns);
		clock_sleep_until(began_ns + HOOK_ROUND_NS);
	}
	return 0;
}

/* False if the hooks cannot be used, or no longer can. */
static bool listen_to_hooks(struct watch *watch)
{
	struct hook_feed *feed = &watch->hooks;

	if (!feed->hooks.share || hook_feed_open(feed, &watch->tracker, (size_t)watch->buffer_bytes,
						 watch->first_census, &watch->why_no_hooks) < 0)
		return false;

	int error = follow_hooks(watch);

	if (error)
		buffer_add(&watch->why_no_hooks, hooks_error_text(&feed->hooks, error));
	hook_feed_close(feed);
	watch->is_hooked = false;
	return !error;
}

static void run(struct stream *stream, void *watch)
{
	if (!listen_to_hooks(watch))
		listen_to_connector(watch);
}

static void free_watch(void *data)
{
	struct watch *watch = data;

	tracker_free(&watch->tracker);
	hooks_free(&watch->hooks.hooks);
	buffer_free(&watch->why_no_hooks);
	free(watch->first_census);
	free(watch->census);
	free(watch);
}

static void add_row(struct isotop_scan *scan, const void *event)
{
	scan_add_copy(scan, EVENTS, ISOTOP_NO_PROCESS, &((const struct life_event *)event)->row);
}

static const struct stream_kind kind = {
	.thread_name = "isotop-events",
	.items = "events or messages of the kernel",
	.run = run,
	.free_data = free_watch,
	.add_row = add_row,
};

static struct census *take_census(const struct isotop_scan *scan)
{
	return census_take(scan_sample(scan)->snapshot, scan_scope_fingerprint(scan));
}

static int compare_now(struct isotop_scan *scan, struct watch *watch)
{
	CLEANUP(free_pointer) struct census *census = take_census(scan);

	if (!census)
		return -ENOMEM;
	tracker_compare(&watch->tracker, census);
	return 0;
}

/* A scope learns of its new members this way, so there it is worth every sample. */
static void offer_census(struct isotop_scan *scan, struct watch *watch)
{
	int64_t time_ns = isotop_snapshot_time_ns(scan_sample(scan)->snapshot);
	bool scoped = scan_is_scoped(scan);

	if ((!scoped && time_ns < watch->next_census_ns) || atomic_load(&watch->census))
		return;
	watch->next_census_ns = scoped ? 0 : time_ns + CENSUS_PERIOD_NS;
	atomic_store(&watch->census, take_census(scan));
	stream_wake(watch->stream);
}

static int setup(struct isotop_scan *scan, void **state)
{
	struct watch *watch = calloc(1, sizeof(*watch));

	if (!watch)
		return -ENOMEM;

	int error = tracker_init(&watch->tracker, scan_procfs(scan));
	struct stream *stream = stream_new(
		&kind, (size_t)isotop_scan_option_number(scan, "life_events.queue"), watch);

	if (!stream)
		return -ENOMEM;
	watch->stream = watch->tracker.stream = stream;
	watch->buffer_bytes = (int)isotop_scan_option_number(scan, "life_events.buffer_bytes");
	watch->first_census = take_census(scan);
	if (!watch->first_census ||
	    scan_prepare_hooks(scan, &watch->hooks.hooks, &watch->why_no_hooks) == -ENOMEM)
		error = -ENOMEM;
	if (error) {
		stream_close(stream);
		return error;
	}
	tracker_compare(&watch->tracker, watch->first_census);
	if (!scan_procfs(scan)->own_namespace)
		fall_back(watch, "the proc root is not that of this pid namespace");
	else if (stream_start(stream) < 0)
		fall_back(watch, "no thread could be started for it");
	*state = watch;
	return 0;
}

static int scan_life_events(struct isotop_scan *scan, void *state)
{
	struct watch *watch = state;
	struct stream_status status = stream_status(watch->stream);
	bool is_hooked = watch->is_hooked;

	if (status.error == -EAGAIN)
		return -EAGAIN;
	if (!status.error)
		offer_census(scan, watch);
	else if (compare_now(scan, watch) < 0)
		return -ENOMEM;
	if (*status.reason)
		isotop_scan_explain(scan, "%s", status.reason);
	if (status.error)
		scan_note_missing(scan, "fork_events");
	else
		scan_note_mechanism(scan, is_hooked ? "bpf" : "proc_connector");
	if (!watch->has_records)
		scan_note_missing(scan, "exit_records");
	else if (!is_hooked)
		scan_note_mechanism(scan, "taskstats");
	scan_note_mechanism(scan, "sample_diff");

	struct isotop_life_events_loss *loss = isotop_scan_add(scan, LOSS, ISOTOP_NO_PROCESS);

	if (loss)
		loss->life_events_dropped = stream_hand_over(watch->stream, scan);
	return 0;
}

static void delivered(void *state)
{
	stream_delivered(((struct watch *)state)->stream);
}

static void teardown(void *state)
{
	stream_close(((struct watch *)state)->stream);
}

size_t isotop_snapshot_life_event_count(const struct isotop_snapshot *snapshot)
{
	return snapshot_count(snapshot, ISOTOP_SOURCE_LIFE_EVENTS, EVENTS);
}

const struct isotop_life_event *isotop_snapshot_life_event(const struct isotop_snapshot *snapshot,
							   size_t index)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_LIFE_EVENTS, EVENTS, index);
}

const struct isotop_life_events_loss *
isotop_snapshot_life_events_loss(const struct isotop_snapshot *snapshot)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_LIFE_EVENTS, LOSS, 0);
}

#define COLUMN(...) ISOTOP_COLUMN(isotop_life_event, __VA_ARGS__)
#define COLUMN_IN(...) ISOTOP_COLUMN_IN(isotop_life_event, __VA_ARGS__)

static const struct isotop_column event_columns[] = {
	COLUMN(time_unix, "unix", 0, "When it happened; for sample_diff's exits, when it was seen"),
	COLUMN(kind, "", 0, "fork, exec or exit"),
	COLUMN(pid, "", 0, "The process"),
	COLUMN(start_ticks, "ticks", 0, "Its start time, which completes its identity"),
	COLUMN(identity_estimated, "", 0,
	       "Whether it was gone before its start time could be read"),
	COLUMN_IN(ppid, ppid, "", 0, "Its parent"),
	COLUMN_IN(name, name, "", 0, "Its name; after an exec, the new one"),
	COLUMN_IN(exit_code, exit_code, "", 0, "What it passed to exit"),
	COLUMN_IN(signal, signal, "", 0, "The signal that killed it"),
	COLUMN_IN(cpu, cpu_seconds, "seconds", ISOTOP_AMOUNT, "CPU time of all its threads"),
	COLUMN_IN(peak_rss, peak_rss_bytes, "bytes", 0, "The most memory that it had resident"),
	COLUMN_IN(io, read_bytes, "bytes", ISOTOP_AMOUNT, "Read from storage in its life"),
	COLUMN_IN(io, write_bytes, "bytes", ISOTOP_AMOUNT, "Written to storage in its life"),
	COLUMN(mechanism, "", 0, "What told of the event: bpf, proc_connector or sample_diff"),
	COLUMN_IN(command, command, "", 0, "The arguments of an exec, joined by spaces"),
	COLUMN_IN(command, command_truncated, "", 0, "Whether the command was cut at 4 KiB"),
	COLUMN_IN(uid, uid, "", 0, "Its effective user id"),
	COLUMN_IN(user, user, "", 0, "The name of that user"),
	COLUMN_IN(cgroup, cgroup, "", 0, "The path of its cgroup; on v1, the deepest of them"),
	COLUMN_IN(net, tcp_send_bytes, "bytes", ISOTOP_AMOUNT, "Sent over TCP in its life"),
	COLUMN_IN(net, tcp_recv_bytes, "bytes", ISOTOP_AMOUNT, "Received over TCP in its life"),
	COLUMN_IN(net, udp_send_bytes, "bytes", ISOTOP_AMOUNT, "Sent over UDP in its life"),
	COLUMN_IN(net, udp_recv_bytes, "bytes", ISOTOP_AMOUNT, "Received over UDP in its life"),
	{ 0 },
};

static const struct isotop_column loss_columns[] = {
	ISOTOP_COLUMN(isotop_life_events_loss, life_events_dropped, "", ISOTOP_COUNTER,
		      "Life events, and the kernel's messages for them, that were lost"),
	{ 0 },
};

static const struct isotop_table tables[] = {
	[EVENTS] = { .name = "life_events",
		     .description = "Every fork, exec and exit since the sample before",
		     .default_columns =
			     "time_unix kind pid ppid name exit_code signal cpu_seconds peak_rss_bytes *",
		     .columns = event_columns,
		     .row_size = sizeof(struct isotop_life_event) },
	[LOSS] = { .extends = "system",
		   .columns = loss_columns,
		   .row_size = sizeof(struct isotop_life_events_loss) },
	{ 0 },
};

static const struct isotop_option options[] = {
	{ .name = "life_events.queue",
	  .default_value = "65536",
	  .description = "How many events can wait for a sample",
	  .minimum = 1,
	  .maximum = 1 << 24 },
	/* The kernel's default holds only a few milliseconds of a fork storm. */
	{ .name = "life_events.buffer_bytes",
	  .default_value = "4194304",
	  .description =
		  "The size of the BPF ring, or of the buffer of each of the two netlink sockets",
	  .minimum = 1 << 14,
	  .maximum = 1 << 28 },
	{ 0 },
};

static const struct inline_hooks hooks = { .delivered = delivered };

const struct isotop_source life_events_source = {
	.name = "life_events",
	.description = "Processes as they start and end, the short-lived ones too",
	.bit = ISOTOP_SOURCE_LIFE_EVENTS,
	.flags = SOURCE_INLINE,
	.tables = tables,
	.options = options,
	.setup = setup,
	.scan = scan_life_events,
	.teardown = teardown,
	.data = (void *)&hooks,
};
