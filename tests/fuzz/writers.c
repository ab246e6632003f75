/* The writers must give valid output, from which any text can be read back. */
#include "formats.h"
#include "fuzz.h"

#define REPLACEMENT "\xef\xbf\xbd"
#define MOST_NOTES 8

/* What was read back from each format. */
struct strings {
	struct buffer json;
	struct buffer json_lines;
	struct buffer csv;
	struct buffer prometheus;
};

struct note {
	struct isotop_reading reading;
	const char *text;
	double real;
	int64_t integer;
};

static void strings_free(struct strings *strings)
{
	buffer_free(&strings->json);
	buffer_free(&strings->json_lines);
	buffer_free(&strings->csv);
	buffer_free(&strings->prometheus);
}

static void read_table(const struct isotop_snapshot *snapshot, const struct isotop_query *query,
		       const char *table, struct strings *strings)
{
	CLEANUP(free_pointer) char *lines = NULL;
	CLEANUP(free_pointer) char *csv = NULL;
	struct isotop_selection *selection;

	check(isotop_snapshot_select(snapshot, query, table, &selection) == 0);
	check(isotop_selection_to_json_lines(selection, &lines) == 0);
	check(read_json(lines, &strings->json_lines));
	check(isotop_selection_to_csv(selection, ISOTOP_CSV_TIME, &csv) == 0);
	check(read_csv(csv, &strings->csv));
	isotop_selection_free(selection);
}

static struct strings write_and_read(const struct isotop_snapshot *snapshot,
				     const struct isotop_query *query)
{
	CLEANUP(free_pointer) char *json = NULL;
	CLEANUP(free_pointer) char *metrics = NULL;
	const struct isotop_table *table = query ? isotop_query_table(query, 0) : NULL;
	int error = isotop_snapshot_to_prometheus(snapshot, query, &metrics);
	struct strings strings = { 0 };

	check(error == -ENOTSUP || (!error && read_prometheus(metrics, &strings.prometheus)));
	check(error || !repeats_series(metrics));
	check(isotop_snapshot_to_json(snapshot, query, &json) == 0);
	check(read_json(json, &strings.json));
	read_table(snapshot, query, table ? table->name : "processes", &strings);
	return strings;
}

void check_writers(const struct isotop_snapshot *snapshot, const struct isotop_query *query)
{
	struct strings strings = write_and_read(snapshot, query);

	strings_free(&strings);
}

/*
 * Whether a text is among the strings, with each byte that the format cannot show as it should be.
 */
static bool was_read_back(const char *text, format_reader *format, const struct buffer *strings)
{
	CLEANUP(buffer_free) struct buffer wanted = { 0 };

	buffer_append(&wanted, "", 1);
	if (format == read_csv && strspn(text + strspn(text, " "), "=+-@"))
		buffer_add(&wanted, "'");
	for (size_t length; *text; text += GREATEST(length, 1)) {
		length = character_length(text);
		if ((format != read_json && character_is_control(text)) ||
		    (format == read_prometheus && strncmp(text, REPLACEMENT, 3) == 0))
			length = 0;
		if (length)
			buffer_append(&wanted, text, length);
		else if (format == read_json)
			buffer_add(&wanted, REPLACEMENT);
		else
			buffer_format(&wanted, "%s%02x", format == read_csv ? "\\x" : REPLACEMENT,
				      (unsigned char)*text);
	}
	return strings->text &&
	       memmem(strings->text, strings->length + 1, wanted.text, wanted.length + 1);
}

/* A note for each stretch between NULs. Its first bytes are also its numbers. */
static int scan_notes(struct isotop_scan *scan, void *data)
{
	const struct input *input = data;

	for (size_t at = 0, count = 0; at <= input->length && count < MOST_NOTES; count++) {
		struct note *note = isotop_scan_add(scan, 0, ISOTOP_NO_PROCESS);
		size_t length = strlen(input->text + at);

		check(note);
		note->text = isotop_scan_string(scan, input->text + at, length);
		memcpy(&note->integer, input->text + at, LEAST(input->length - at, 8));
		memcpy(&note->real, &note->integer, 8);
		at += length + 1;
	}
	return 0;
}

static struct isotop_options *notes_options(struct input *input)
{
	static const struct isotop_column columns[] = {
		ISOTOP_COLUMN(note, text, "", 0, "Any bytes"),
		ISOTOP_COLUMN(note, real, "", ISOTOP_AMOUNT, "Any double"),
		ISOTOP_COLUMN(note, integer, "", ISOTOP_AMOUNT, "Any integer"),
		{ 0 },
	};
	static const struct isotop_table tables[] = {
		{ .name = "notes", .columns = columns, .row_size = sizeof(struct note) },
		{ 0 },
	};
	const struct isotop_source source = { .name = "notes",
					      .bit = ISOTOP_SOURCE_HOST(0),
					      .tables = tables,
					      .scan = scan_notes,
					      .data = input };
	struct isotop_options *options = default_options();

	check(isotop_options_add_source(options, &source) == 0);
	check(isotop_options_set(options, "without", "all") == 0);
	check(isotop_options_set(options, "demand", "notes") == 0);
	check(isotop_options_set(options, "period_ms", "3600000") == 0);
	return options;
}

/* One background serves every input. It has no processes, so it waits for no clock tick. */
static struct isotop_snapshot *sample_notes(struct input input)
{
	static struct isotop_background *background;
	static struct input current;
	struct isotop_extras *extras;
	struct isotop_snapshot *snapshot;

	current = input;
	if (!background) {
		struct isotop_options *options = notes_options(&current);

		check(isotop_background_new(options, &background) == 0);
		check(isotop_background_publish(background, NULL, 0, isotop_now_ns()) == 0);
		isotop_options_free(options);
	}
	check(isotop_background_refresh(background, -1) == 0);
	check(isotop_background_extras(background, &extras) == 0);
	check(isotop_merge(extras, NULL, 0, isotop_now_ns(), &snapshot) == 0);
	current = (struct input){ "", "", 0 };
	isotop_extras_unref(extras);
	return snapshot;
}

static struct isotop_query *notes_query(const struct isotop_schema *schema, const char *group_by)
{
	struct isotop_query *query;

	check(isotop_query_new(schema, &query) == 0);
	check(isotop_query_set(query, "tables", "notes") == 0);
	check(!group_by || isotop_query_set(query, "group_by", group_by) == 0);
	return query;
}

bool fuzz_writers(struct input input)
{
	static struct isotop_query *plain;
	static struct isotop_query *grouped;
	struct isotop_snapshot *snapshot = sample_notes(input);
	const struct note *note;
	size_t count = 0;

	if (!plain) {
		plain = notes_query(isotop_snapshot_schema(snapshot), NULL);
		grouped = notes_query(isotop_snapshot_schema(snapshot), "text");
	}
	check_writers(snapshot, plain);

	CLEANUP(strings_free) struct strings strings = write_and_read(snapshot, grouped);

	for (; (note = isotop_snapshot_row(snapshot, isotop_query_table(plain, 0), count));
	     count++) {
		check(was_read_back(note->text, read_json, &strings.json));
		check(was_read_back(note->text, read_json, &strings.json_lines));
		check(was_read_back(note->text, read_csv, &strings.csv));
		check(was_read_back(note->text, read_prometheus, &strings.prometheus));
	}
	isotop_snapshot_unref(snapshot);
	return count > 0;
}
