/* The streams, one line for each event. */
#include <inttypes.h>
#include <string.h>

#include "fail.h"
#include "human.h"
#include "views.h"

static const struct stream {
	const char *name;	/* Of its source and of its table. */
	const char *dropped;	/* The column of `system` that counts its losses. */
	const char *leading[4]; /* The columns that start a line, with no name before them. */
	bool shows_the_rest;
} streams[STREAM_COUNT] = {
	{ "life_events", "life_events_dropped", { "kind", "pid", "name" }, true },
	{ "journal", "journal_dropped", { "identifier", "pid", "message" }, false },
};

static bool leads(const struct stream *stream, const struct isotop_column *column)
{
	for (const char *const *name = stream->leading; *name; name++) {
		if (strcmp(*name, column->name) == 0)
			return true;
	}
	return false;
}

static void print_leading(FILE *out, const struct stream *stream,
			  const struct isotop_snapshot *snapshot, size_t index)
{
	const struct isotop_table *table =
		isotop_schema_find_table(isotop_snapshot_schema(snapshot), stream->name);
	const struct isotop_column *time = isotop_table_find_column(table, "time_unix");
	union isotop_value value;

	if (isotop_snapshot_value(snapshot, time, index, &value) == ISOTOP_STATE_KNOWN)
		print_time_of_day(out, value_as_double(time, value));
	else
		print_time_of_day(out, isotop_snapshot_time_unix(snapshot));
	for (const char *const *name = stream->leading; *name; name++) {
		const struct isotop_column *column = isotop_table_find_column(table, *name);
		enum isotop_state state = isotop_snapshot_value(snapshot, column, index, &value);

		fputc(' ', out);
		if (state == ISOTOP_STATE_KNOWN)
			print_value(out, column, value);
		else
			fputs(state_mark(state), out);
	}
}

/* Most columns say nothing about most events, so only what is known and true is printed. */
static void print_rest(FILE *out, const struct stream *stream,
		       const struct isotop_selection *selection, size_t row)
{
	const struct isotop_column *column;
	union isotop_value value;

	for (size_t i = 0; (column = isotop_selection_column(selection, i)); i++) {
		if (leads(stream, column) || strcmp(column->unit, "ticks") == 0 ||
		    strcmp(column->unit, "unix") == 0 ||
		    isotop_selection_value(selection, row, i, &value) != ISOTOP_STATE_KNOWN ||
		    (column->type == ISOTOP_TYPE_BOOL && !value.natural))
			continue;
		fprintf(out, " %s=", column->name);
		print_value(out, column, value);
	}
}

static void print_json(FILE *out, const struct isotop_selection *selection, size_t count)
{
	char *lines;
	size_t length = 0;

	check(isotop_selection_to_json_lines(selection, &lines), "write the events");
	while (count--)
		length += strcspn(lines + length, "\n") + 1;
	fwrite(lines, 1, length, out);
	isotop_text_free(lines);
}

/* Returns how many there were, up to `most`. */
static size_t print_events(FILE *out, const struct arguments *arguments,
			   const struct isotop_snapshot *snapshot, const struct stream *stream,
			   uint64_t most)
{
	struct isotop_selection *selection;

	check(isotop_snapshot_select(snapshot, arguments->query, stream->name, &selection),
	      "select the events");

	size_t count = isotop_selection_row_count(selection);

	if (count > most)
		count = most;
	if (arguments->format == FORMAT_JSON)
		print_json(out, selection, count);
	for (size_t row = 0; arguments->format == FORMAT_TEXT && row < count; row++) {
		print_leading(out, stream, snapshot, isotop_selection_row_index(selection, row));
		if (stream->shows_the_rest || arguments->picks_columns)
			print_rest(out, stream, selection, row);
		fputc('\n', out);
	}
	isotop_selection_free(selection);
	return count;
}

static void print_loss(FILE *out, enum format format, const struct isotop_snapshot *snapshot,
		       const struct stream *stream, uint64_t *reported)
{
	const struct isotop_table *system =
		isotop_schema_find_table(isotop_snapshot_schema(snapshot), "system");
	union isotop_value dropped;

	if (isotop_snapshot_value(snapshot, isotop_table_find_column(system, stream->dropped), 0,
				  &dropped) != ISOTOP_STATE_KNOWN ||
	    dropped.natural <= *reported)
		return;
	if (format == FORMAT_JSON) {
		fprintf(out, "{\"table\":\"losses\"%s,\"source\":\"%s\",\"dropped\":%" PRIu64 "}\n",
			isotop_snapshot_is_demo(snapshot) ? ",\"demo\":true" : "", stream->name,
			dropped.natural - *reported);
	} else {
		print_time_of_day(out, isotop_snapshot_time_unix(snapshot));
		fprintf(out, " lost %" PRIu64 " of %s\n", dropped.natural - *reported,
			stream->name);
	}
	*reported = dropped.natural;
}

static bool is_asked_for(const struct arguments *arguments,
			 const struct isotop_source_status *status)
{
	const struct isotop_table *table;

	for (size_t i = 0;
	     arguments->picks_rows && (table = isotop_query_table(arguments->query, i)); i++) {
		if (strcmp(table->name, status->name) == 0)
			return true;
	}
	return !arguments->picks_rows;
}

char *view_events(const struct arguments *arguments, const struct isotop_snapshot *snapshot,
		  struct events *events)
{
	struct draft text;
	FILE *out = draft_open(&text);
	size_t asked = 0;
	size_t missing = 0;

	for (size_t i = 0; i < STREAM_COUNT; i++) {
		const struct isotop_source_status *status =
			isotop_snapshot_find_source_status(snapshot, streams[i].name);

		if (!status || !is_asked_for(arguments, status))
			continue;
		asked++;
		missing += strcmp(status->state, "missing") == 0;
		if (*status->reason && !events->warned[i]) {
			warn("%s is %s: %s", status->name, status->state, status->reason);
			events->warned[i] = true;
		}
		print_loss(out, arguments->format, snapshot, &streams[i], &events->dropped[i]);
		events->count += print_events(out, arguments, snapshot, &streams[i],
					      arguments->count - events->count);
	}
	if (!asked)
		fail(EXIT_USAGE,
		     "--events shows the tables life_events and journal, and --tables names neither");
	if (missing == asked)
		fail(EXIT_FAILURE, "there is no stream to follow");
	return draft_close(&text);
}
