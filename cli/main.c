/* isotop-dump: takes snapshots, and writes them out. */
#include <errno.h>
#include <locale.h>

#include "fail.h"
#include "flags.h"
#include "history.h"
#include "views.h"

#define NS_PER_MS INT64_C(1000000)
#define LONGEST_CYCLE_WAIT_MS 2000

struct run {
	struct arguments arguments;
	struct isotop_collector *collector; /* NULL for the demo, and for a single snapshot. */
	struct isotop_recorder *recorder;   /* NULL without --record. */
	uint64_t taken;
	struct events events;
	int status;
	bool found_pids;
	bool explained; /* The library has logged why a call fails. */
};

/* These write text and release it. False if its reader has gone. */
static bool deliver(const struct arguments *arguments, char *text)
{
	bool wanted = sink_write(arguments->output, text);

	free(text);
	return wanted;
}

static bool deliver_from_library(const struct arguments *arguments, char *text)
{
	bool wanted = sink_write(arguments->output, text);

	isotop_text_free(text);
	return wanted;
}

static int make_csv(const struct run *run, const struct isotop_snapshot *snapshot, char **text)
{
	const struct arguments *arguments = &run->arguments;
	const struct isotop_table *table = isotop_query_table(arguments->query, 0);
	unsigned csv_flags = arguments->follow ? ISOTOP_CSV_TIME : 0;
	struct isotop_selection *selection;
	int error = isotop_snapshot_select(snapshot, arguments->query,
					   table ? table->name : "processes", &selection);

	if (error)
		return error;
	if (arguments->no_header || (run->taken > 1 && !arguments->output))
		csv_flags |= ISOTOP_CSV_NO_HEADER;
	error = isotop_selection_to_csv(selection, csv_flags, text);
	isotop_selection_free(selection);
	return error;
}

static void refuse_keyless(const struct isotop_schema *schema)
{
	const struct isotop_table *table;
	struct draft names;

	draft_open(&names);
	for (size_t i = 0, count = 0; (table = isotop_schema_table(schema, i)); i++) {
		if ((table->keys || (table->flags & ISOTOP_TABLE_SINGLE)) &&
		    !(table->flags & ISOTOP_TABLE_META))
			fprintf(names.stream, "%s%s", count++ ? ", " : "", table->name);
	}
	fail(EXIT_USAGE, "--prometheus takes the tables %s; any other needs --group-by",
	     draft_close(&names));
}

static bool show(struct run *run, const struct isotop_snapshot *snapshot)
{
	const struct arguments *arguments = &run->arguments;
	char *text = NULL;
	int error = 0;

	if (run->recorder) {
		record_add(run->recorder, snapshot);
		return true;
	}
	if (arguments->action == SHOW_EVENTS)
		return deliver(arguments, view_events(arguments, snapshot, &run->events));
	switch (arguments->format) {
	case FORMAT_TEXT:
		return deliver(arguments, arguments->action == LIST_SOURCES ?
						  view_sources(snapshot) :
						  view_tables(arguments, snapshot));
	case FORMAT_PIDS:
		text = view_pids(arguments, snapshot);
		run->found_pids |= *text != '\0';
		return deliver(arguments, text);
	case FORMAT_JSON:
		error = isotop_snapshot_to_json(snapshot, arguments->query, &text);
		break;
	case FORMAT_CSV:
		error = make_csv(run, snapshot, &text);
		break;
	case FORMAT_PROMETHEUS:
		error = isotop_snapshot_to_prometheus(snapshot, arguments->query, &text);
		break;
	}
	if (error == -ENOTSUP)
		refuse_keyless(isotop_snapshot_schema(snapshot));
	check(error, "write the snapshot");
	return deliver_from_library(arguments, text);
}

/* A cycle that takes longer than this is not waited for. */
static int cycle_wait_ms(const struct arguments *arguments)
{
	int half_ms = arguments->sample_ms / 2;

	return half_ms < LONGEST_CYCLE_WAIT_MS ? half_ms : LONGEST_CYCLE_WAIT_MS;
}

/*
 * A process born since the last sample has no unit or user until the background has seen it, so
 * totals would lack it.
 */
static int sample_after_cycle(const struct run *run, struct isotop_snapshot **snapshot)
{
	int error = isotop_collector_refresh(run->collector, cycle_wait_ms(&run->arguments));

	if (error && error != -ETIMEDOUT && error != -EAGAIN && error != -EINTR)
		return error;
	return isotop_collector_sample(run->collector, snapshot);
}

static struct isotop_snapshot *take(struct run *run)
{
	const struct arguments *arguments = &run->arguments;
	struct isotop_snapshot *snapshot = NULL;
	int error;

	if (arguments->demo)
		error = isotop_demo_snapshot((uint32_t)run->taken, &snapshot);
	else if (!arguments->follow)
		error = isotop_query_snapshot(arguments->query, arguments->options,
					      arguments->sample_ms, arguments->timeout_ms,
					      &snapshot);
	else if (run->taken == 0 && arguments->action != SHOW_EVENTS)
		error = isotop_collector_settle(run->collector, arguments->sample_ms,
						arguments->timeout_ms, &snapshot);
	else if (arguments->groups || arguments->format == FORMAT_PROMETHEUS)
		error = sample_after_cycle(run, &snapshot);
	else
		error = isotop_collector_sample(run->collector, &snapshot);
	if (!error && run->collector && !arguments->sets_focus)
		error = isotop_query_focus(
			arguments->query, run->collector,
			run->taken ? cycle_wait_ms(arguments) : arguments->timeout_ms, &snapshot);
	if (error && run->explained)
		_Exit(EXIT_FAILURE);
	check(error, "take a sample");
	run->taken++;
	return snapshot;
}

/* Whoever follows without end may be waiting for a user to be added, or for the other tables. */
static void check_names(struct run *run, const struct isotop_snapshot *snapshot)
{
	const struct arguments *arguments = &run->arguments;

	if ((run->taken == 1 || view_redraws(arguments)) && !report_absent(arguments, snapshot) &&
	    run->taken == 1 && arguments->count != UINT64_MAX)
		run->status = EXIT_FAILURE;
}

/* Show a snapshot. False if it is to be the last. */
static bool present(struct run *run, const struct isotop_snapshot *snapshot)
{
	const struct arguments *arguments = &run->arguments;
	bool wanted = show(run, snapshot);

	if (wanted)
		check_names(run, snapshot);
	return wanted && (arguments->action == SHOW_EVENTS ? run->events.count : run->taken) <
				 arguments->count;
}

static void replay(struct run *run)
{
	struct replay place = { 0 };

	for (struct isotop_snapshot *snapshot; (snapshot = replay_next(&place, &run->arguments));) {
		run->taken++;

		bool wanted = present(run, snapshot);

		isotop_snapshot_unref(snapshot);
		if (!wanted)
			return;
	}
}

/* Wait for a time, and release the snapshot. Until then it serves to redraw at a new size. */
static bool wait_with(struct run *run, struct isotop_snapshot *snapshot, int64_t until_ns)
{
	const struct arguments *arguments = &run->arguments;
	bool wanted;

	if (!view_redraws(arguments)) {
		isotop_snapshot_unref(snapshot);
		return sink_wait(run->recorder ? arguments->record : arguments->output, until_ns);
	}
	do
		wanted = sink_wait(NULL, until_ns) &&
			 (!sink_was_resized() || present(run, snapshot));
	while (wanted && sink_was_resized());
	isotop_snapshot_unref(snapshot);
	return wanted;
}

/* Samples fall on a grid from the first, so they do not drift. A late one skips its turn. */
static void follow(struct run *run)
{
	const struct arguments *arguments = &run->arguments;
	int64_t interval_ns = arguments->sample_ms * NS_PER_MS;
	int64_t first_ns = 0;

	for (;;) {
		struct isotop_snapshot *snapshot = take(run);

		if (!first_ns)
			first_ns = arguments->demo ? isotop_now_ns() :
						     isotop_snapshot_time_ns(snapshot);

		bool wanted = present(run, snapshot);
		int64_t turn = (isotop_now_ns() - first_ns) / interval_ns + 1;

		if (!wanted)
			isotop_snapshot_unref(snapshot);
		if (!wanted || !wait_with(run, snapshot, first_ns + turn * interval_ns))
			return;
	}
}

/* Only errors: the state of the sources is in the output. */
static void log_error(void *data, enum isotop_log_level level, const char *message)
{
	if (level != ISOTOP_LOG_ERROR)
		return;
	warn("%s", message);
	*(bool *)data = true;
}

static void sample(struct run *run)
{
	const struct arguments *arguments = &run->arguments;
	int error = 0;

	isotop_options_set_log(arguments->options, log_error, &run->explained);
	if (view_redraws(arguments))
		sink_watch_resizes();
	if (!arguments->demo && arguments->follow)
		error = isotop_collector_new(arguments->options, &run->collector);
	if (arguments->demo &&
	    (arguments->format == FORMAT_CSV || arguments->action == SHOW_EVENTS))
		warn("this is a demo of a made-up machine");
	if (error && run->explained)
		_Exit(EXIT_FAILURE);
	check(error, "start sampling");
	if (arguments->action == RECORD)
		run->recorder = record_begin(arguments);
	follow(run);
	if (run->recorder)
		record_end(run->recorder);
	isotop_collector_free(run->collector);
}

static void describe(const struct arguments *arguments)
{
	const struct isotop_schema *schema = arguments->schema;
	char *text = NULL;

	if (arguments->action == SHOW_SCHEMA)
		check(isotop_schema_to_json_schema(schema, &text), "write the schema");
	else if (arguments->format == FORMAT_JSON)
		check(isotop_schema_to_json(schema, &text), "write the schema");
	if (text)
		deliver_from_library(arguments, text);
	else
		deliver(arguments, arguments->action == LIST_COLUMNS ? view_columns(arguments) :
								       view_options(arguments));
}

int main(int count, char **words)
{
	struct run run = { 0 };
	struct draft version;

	/* Only to learn which characters the terminal can show. Numbers stay as in the C locale. */
	setlocale(LC_CTYPE, "");
	sink_watch_signals();
	arguments_parse(&run.arguments, words + (count > 0), replay_open);
	switch (run.arguments.action) {
	case SHOW_SNAPSHOTS:
	case SHOW_EVENTS:
	case LIST_SOURCES:
	case RECORD:
		if (run.arguments.recording)
			replay(&run);
		else
			sample(&run);
		break;
	case SHOW_RECORDING:
		deliver(&run.arguments, view_recording(&run.arguments));
		break;
	case LIST_COLUMNS:
	case LIST_OPTIONS:
	case SHOW_SCHEMA:
		describe(&run.arguments);
		break;
	case SHOW_HELP:
		deliver(&run.arguments, flags_help(run.arguments.schema));
		break;
	case SHOW_VERSION:
		fprintf(draft_open(&version), "isotop-dump %s\n", isotop_version());
		deliver(&run.arguments, draft_close(&version));
		break;
	}

	bool lacks_pids = run.arguments.format == FORMAT_PIDS && !run.found_pids;

	arguments_free(&run.arguments);
	return lacks_pids ? EXIT_FAILURE : run.status;
}
