/* One table of many snapshots as an Arrow stream, which has a reader of its own. */
#include "model/snapshot_builder.h"
#include "os/file.h"
#include "output/arrow.h"
#include "query/selection.h"
#include "record/recording.h"

struct table_reader {
	struct isotop_recording *recording;
	struct isotop_query *query;
	const char *table; /* Lives in the recording's schema. */
};

static int next_selection(void *data, struct isotop_selection **out, const char **cause)
{
	struct table_reader *reader = data;
	int error = -ENOENT;

	/* A snapshot may lack a host's table. */
	while (error == -ENOENT) {
		struct isotop_snapshot *snapshot;

		error = isotop_recording_next(reader->recording, &snapshot);
		if (error) {
			*cause = isotop_recording_error(reader->recording);
			return error == -EAGAIN ? -ENODATA : error;
		}
		error = isotop_snapshot_select(snapshot, reader->query, reader->table, out);
		isotop_snapshot_unref(snapshot);
	}
	return error;
}

static void free_reader(void *data)
{
	struct table_reader *reader = data;

	isotop_recording_free(reader->recording);
	isotop_query_free(reader->query);
	free(reader);
}

static bool copy_text(struct buffer *copy, const struct buffer *text)
{
	buffer_add(copy, buffer_text(text));
	return !copy->failed;
}

static int copy_recording(const struct isotop_recording *recording, struct isotop_recording **out)
{
	const struct narrowing *narrowing = &recording->narrowing;

	if (isotop_recording_new(out) < 0)
		return -ENOMEM;

	struct isotop_recording *copy = *out;

	copy->schema = schema_ref(recording->schema);
	copy->since_unix = recording->since_unix;
	copy->until_unix = recording->until_unix;
	isotop_recording_set_log(copy, recording->log, recording->log_data);
	copy->folder = fcntl(recording->folder, F_DUPFD_CLOEXEC, 0);
	if (copy->folder < 0)
		return last_error();
	if (!copy_text(&copy->path, &recording->path) ||
	    !copy_text(&copy->narrowing.pids, &narrowing->pids) ||
	    !copy_text(&copy->narrowing.tree, &narrowing->tree) ||
	    !copy_text(&copy->narrowing.without, &narrowing->without))
		return -ENOMEM;
	return 0;
}

/* The stream's columns are those of a snapshot with no rows and all recorded sources on. */
static int select_model(struct isotop_recording *recording, const struct isotop_query *query,
			const char *table, struct isotop_selection **out)
{
	CLEANUP(snapshot_builder_free) struct snapshot_builder builder = { 0 };
	struct isotop_schema *schema = recording->schema;
	int error = snapshot_builder_begin(&builder, schema, snapshot_head_now(), NULL, 0);

	for (const struct isotop_source *const *source = schema->sources; !error && *source;
	     source++) {
		if (vector_has_string(&recording->survey.sources, (*source)->name))
			error = snapshot_builder_turn_on(&builder, *source, ISOTOP_STATE_KNOWN);
	}
	return error ? error : isotop_snapshot_select(builder.snapshot, query, table, out);
}

static int refuse_absent(struct isotop_recording *recording, const struct isotop_query *query,
			 const char *table)
{
	const struct survey *survey = &recording->survey;
	const struct isotop_source *source;

	if (!isotop_schema_find_table(recording->schema, table) ||
	    !vector_has_string(&survey->tables, table)) {
		recording_fail(recording, 0, "the recording has no table '%s'", table);
		for (size_t i = 0; survey->info.tables[i]; i++)
			buffer_format(&recording->error, "%s%s", i ? ", " : "; it has ",
				      survey->info.tables[i]);
		return -ENOENT;
	}
	for (size_t i = 0; query && (source = isotop_schema_source(query->schema, i)); i++) {
		if ((source->bit & isotop_query_sources(query)) &&
		    !vector_has_string(&survey->sources, source->name))
			return recording_fail(recording, -ENOENT,
					      "the source '%s' was not recorded, and is needed",
					      source->name);
	}
	return 0;
}

int isotop_recording_to_arrow(struct isotop_recording *recording, const struct isotop_query *query,
			      const char *table, struct ArrowArrayStream *out)
{
	struct isotop_selection *model = NULL;
	int error = recording_survey(recording);

	if (!error && query && query->held_files.count)
		error = recording_fail(
			recording, -ENOTSUP,
			"'holding' looks a path up as it is now, so it does not apply "
			"to a recording; pick rows of 'handles' by their path");
	if (!error)
		error = refuse_absent(recording, query, table);
	if (error)
		return error;

	struct table_reader *reader = calloc(1, sizeof(*reader));

	if (!reader)
		return recording_fail_plainly(recording, -ENOMEM);
	reader->query = (struct isotop_query *)query;
	if (query)
		reference_take(&reader->query->references);
	reader->table = isotop_schema_find_table(recording->schema, table)->name;
	error = copy_recording(recording, &reader->recording);
	if (!error)
		error = select_model(recording, query, table, &model);
	/* A group's totals can come from other tables. */
	if (!error && !isotop_selection_is_grouped(model))
		reader->recording->narrowing.only_table = reader->table;
	if (!error)
		error = arrow_stream_new(
			model, (struct arrow_supply){ next_selection, free_reader, reader }, out);
	if (error) {
		isotop_selection_free(model);
		free_reader(reader);
	}
	return error ? recording_fail_plainly(recording, error) : 0;
}
