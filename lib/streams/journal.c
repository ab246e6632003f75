/* The source `journal`: hands over what the follower has read, and lets it linger. */
#include "model/snapshot.h"
#include "streams/follower.h"
#include "streams/journal_line.h"

#define MOST_LINES (1 << 20)

enum { LINES, LOSS };

/* Outlives its followers, so that a later one does not repeat what an earlier one delivered. */
struct journal {
	struct stream *stream;
	int64_t linger_ns;
	uint64_t delivered_us;
};

/* The owner of the pid is the writer if it is older than the line. */
static void identify_writer(struct isotop_scan *scan, struct isotop_journal_line *row)
{
	const struct isotop_snapshot *snapshot = scan_sample(scan)->snapshot;
	const struct isotop_process *process =
		isotop_snapshot_process(snapshot, isotop_snapshot_find_process(snapshot, row->pid));
	double age_seconds = GREATEST(clock_unix_seconds() - row->time_unix, 0);

	/* The pids in a given directory can be those of any machine. */
	if (!process || !scan_procfs(scan)->own_namespace ||
	    *isotop_scan_option_text(scan, "journal.directory"))
		return;

	int64_t written_ns = isotop_now_ns() - (int64_t)(age_seconds * 1e9) + NS_PER_MS;

	if (written_ns > 0 && process->start_ticks <= clock_boot_ticks(written_ns)) {
		row->start_ticks = process->start_ticks;
		row->start_state = ISOTOP_STATE_KNOWN;
	}
}

static void add_row(struct isotop_scan *scan, const void *line)
{
	struct isotop_journal_line *row = scan_add_copy(scan, LINES, ISOTOP_NO_PROCESS,
							&((const struct journal_line *)line)->row);

	if (row && row->pid_state == ISOTOP_STATE_KNOWN)
		identify_writer(scan, row);
}

static const struct stream_kind kind = {
	.thread_name = "isotop-journal",
	.items = "lines",
	.run = follower_run,
	.free_data = free,
	.add_row = add_row,
};

static void stop(struct journal *journal)
{
	stream_close(journal->stream);
	journal->stream = NULL;
}

static int start(struct isotop_scan *scan, struct journal *journal)
{
	const char *directory = isotop_scan_option_text(scan, "journal.directory");
	size_t size = strlen(directory) + 1;
	struct follower_settings *settings = malloc(sizeof(*settings) + size);

	if (!settings)
		return -ENOMEM;
	settings->backlog = (uint64_t)isotop_scan_option_number(scan, "journal.backlog");
	settings->after_us = journal->delivered_us;
	memcpy(settings->directory, directory, size);
	journal->stream = stream_new(
		&kind, (size_t)isotop_scan_option_number(scan, "journal.queue"), settings);

	int error = journal->stream ? stream_start(journal->stream) : -ENOMEM;

	if (!error)
		return 0;
	stop(journal);
	isotop_scan_explain(scan, "cannot start the follower: %s", error_text(error));
	return -EIO;
}

static int setup(struct isotop_scan *scan, void **state)
{
	struct journal *journal = calloc(1, sizeof(*journal));

	if (!journal)
		return -ENOMEM;
	journal->linger_ns = isotop_scan_option_number(scan, "journal.linger_ms") * NS_PER_MS;
	*state = journal;
	return 0;
}

static int scan_journal(struct isotop_scan *scan, void *state)
{
	struct journal *journal = state;

	if (journal->stream && !stream_resume(journal->stream))
		stop(journal);

	int error = journal->stream ? 0 : start(scan, journal);

	if (error)
		return error;

	struct stream_status status = stream_status(journal->stream);

	if (*status.reason)
		isotop_scan_explain(scan, "%s", status.reason);
	if (status.error)
		return status.error;

	struct isotop_journal_loss *loss = isotop_scan_add(scan, LOSS, ISOTOP_NO_PROCESS);

	if (loss)
		loss->journal_dropped = stream_hand_over(journal->stream, scan);
	return 0;
}

static void delivered(void *state)
{
	struct journal *journal = state;
	const struct journal_line *last = stream_last_handed(journal->stream);

	if (last)
		journal->delivered_us = last->time_us;
	stream_delivered(journal->stream);
}

static void idle(void *state)
{
	struct journal *journal = state;

	if (journal->stream && !stream_linger(journal->stream, journal->linger_ns))
		stop(journal);
}

static void teardown(void *state)
{
	stop(state);
	free(state);
}

size_t isotop_snapshot_journal_line_count(const struct isotop_snapshot *snapshot)
{
	return snapshot_count(snapshot, ISOTOP_SOURCE_JOURNAL, LINES);
}

const struct isotop_journal_line *
isotop_snapshot_journal_line(const struct isotop_snapshot *snapshot, size_t index)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_JOURNAL, LINES, index);
}

const struct isotop_journal_loss *
isotop_snapshot_journal_loss(const struct isotop_snapshot *snapshot)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_JOURNAL, LOSS, 0);
}

#define COLUMN_IN(...) ISOTOP_COLUMN_IN(isotop_journal_line, __VA_ARGS__)

static const struct isotop_column line_columns[] = {
	ISOTOP_COLUMN(isotop_journal_line, time_unix, "unix", 0, "When the journal received it"),
	COLUMN_IN(priority, priority, "", 0, "From 0, emergency, to 7, debug"),
	COLUMN_IN(identifier, identifier, "", 0, "The writer's tag, or else its name"),
	COLUMN_IN(pid, pid, "", 0, "The writer"),
	COLUMN_IN(start, start_ticks, "ticks", 0, "Its start time, if it is in this snapshot"),
	COLUMN_IN(unit, unit, "", 0, "Its systemd unit"),
	COLUMN_IN(message, message, "", 0, "The text, up to 4 KiB"),
	ISOTOP_COLUMN(isotop_journal_line, truncated, "", 0, "Whether the text was cut"),
	{ 0 },
};

static const struct isotop_column loss_columns[] = {
	ISOTOP_COLUMN(isotop_journal_loss, journal_dropped, "", ISOTOP_COUNTER,
		      "Lines of the journal that were lost"),
	{ 0 },
};

static const struct isotop_table tables[] = {
	[LINES] = { .name = "journal",
		    .description = "The lines that the journal has gained since the sample before",
		    .columns = line_columns,
		    .row_size = sizeof(struct isotop_journal_line) },
	[LOSS] = { .extends = "system",
		   .columns = loss_columns,
		   .row_size = sizeof(struct isotop_journal_loss) },
	{ 0 },
};

static const struct isotop_option options[] = {
	{ .name = "journal.directory",
	  .default_value = "",
	  .description = "A folder of journal files to follow in place of this machine's" },
	{ .name = "journal.backlog",
	  .default_value = "200",
	  .description = "How many entries back to start",
	  .maximum = MOST_LINES },
	{ .name = "journal.queue",
	  .default_value = "2048",
	  .description = "How many lines can wait for a sample",
	  .minimum = 1,
	  .maximum = MOST_LINES },
	{ .name = "journal.linger_ms",
	  .default_value = "30000",
	  .description = "How long to go on following after the demand has ended",
	  .maximum = INT32_MAX },
	{ 0 },
};

static const struct inline_hooks hooks = { .delivered = delivered, .idle = idle };

const struct isotop_source journal_source = {
	.name = "journal",
	.description = "New lines of the systemd journal",
	.bit = ISOTOP_SOURCE_JOURNAL,
	.flags = SOURCE_INLINE,
	.tables = tables,
	.options = options,
	.setup = setup,
	.scan = scan_journal,
	.teardown = teardown,
	.data = (void *)&hooks,
};
