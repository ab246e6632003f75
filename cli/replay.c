#include <errno.h>
#include <math.h>
#include <string.h>

#include "fail.h"
#include "history.h"
#include "sink.h"

/* How often a recording that is being written is looked at. */
#define LOOK_INTERVAL_NS 100000000

static void log_warning(void *data, enum isotop_log_level level, const char *message)
{
	warn("%s", message);
}

static void check_recording(const struct isotop_recording *recording, int error)
{
	if (error)
		fail(EXIT_FAILURE, "%s", isotop_recording_error(recording));
}

struct isotop_recording *replay_open(const char *path)
{
	struct isotop_recording *recording;

	check(isotop_recording_new(&recording), "make the reader");
	isotop_recording_set_log(recording, log_warning, NULL);
	check_recording(recording, isotop_recording_open(recording, path));
	return recording;
}

static double time_of(struct isotop_recording *recording, const char *flag, const char *text,
		      double fallback)
{
	double time_unix = fallback;
	int error = text ? isotop_recording_parse_time(recording, text, &time_unix) : 0;

	if (error == -EINVAL)
		fail(EXIT_USAGE, "%s: %s", flag, isotop_recording_error(recording));
	check_recording(recording, error);
	return time_unix;
}

/* The snapshot of --at, or else the last. */
static struct isotop_snapshot *find_one(const struct arguments *arguments)
{
	struct isotop_recording *recording = arguments->recording;
	double at_unix = time_of(recording, "--at", arguments->at, NAN);
	struct isotop_snapshot *snapshot = NULL;

	check_recording(recording, arguments->at ?
					   isotop_recording_at(recording, at_unix, &snapshot) :
					   isotop_recording_last(recording, &snapshot));
	return snapshot;
}

static void seek(const struct arguments *arguments)
{
	struct isotop_recording *recording = arguments->recording;
	double since_unix = time_of(recording, "--since", arguments->since, -INFINITY);
	double until_unix = time_of(recording, "--until", arguments->until, INFINITY);

	if (arguments->at) {
		struct isotop_snapshot *first = find_one(arguments);

		since_unix = isotop_snapshot_time_unix(first);
		isotop_snapshot_unref(first);
	}
	check_recording(recording, isotop_recording_seek(recording, since_unix, until_unix));
}

static struct isotop_snapshot *read_next(const struct replay *replay,
					 const struct arguments *arguments)
{
	struct isotop_snapshot *snapshot = NULL;
	int error;

	if (!arguments->follow)
		return replay->read ? NULL : find_one(arguments);
	if (!replay->read)
		seek(arguments);
	while ((error = isotop_recording_next(arguments->recording, &snapshot)) == -EAGAIN &&
	       arguments->waits && sink_wait(arguments->output, isotop_now_ns() + LOOK_INTERVAL_NS))
		continue;
	if (error != -EAGAIN && error != -ENODATA)
		check_recording(arguments->recording, error);
	return snapshot;
}

/* The name of a source or table that the query needs and the snapshot lacks, or NULL. */
static const char *find_lacking(const struct arguments *arguments,
				const struct isotop_snapshot *snapshot)
{
	const struct isotop_source *source;
	const struct isotop_table *table;

	for (size_t i = 0; (source = isotop_schema_source(arguments->schema, i)); i++) {
		if ((source->bit & isotop_query_sources(arguments->query)) &&
		    !isotop_snapshot_find_source_status(snapshot, source->name))
			return source->name;
	}
	for (size_t i = 0; (table = isotop_query_table(arguments->query, i)); i++) {
		const struct isotop_table *own =
			isotop_schema_find_table(isotop_snapshot_schema(snapshot), table->name);

		if (!own || !isotop_snapshot_has(snapshot, own))
			return table->name;
	}
	return NULL;
}

static void warn_of_demand(const struct arguments *arguments,
			   const struct isotop_snapshot *snapshot)
{
	char *names = allocated(strdup(arguments->demand ? arguments->demand : ""));

	for (char *rest = names, *name; (name = strtok_r(rest, ", ", &rest));) {
		if (isotop_schema_find_source(arguments->schema, name) &&
		    !isotop_snapshot_find_source_status(snapshot, name))
			warn("--demand: '%s' was not recorded", name);
	}
	free(names);
}

/* An empty table would say that there was nothing to find, so such a snapshot is not shown. */
struct isotop_snapshot *replay_next(struct replay *replay, const struct arguments *arguments)
{
	struct isotop_snapshot *snapshot;

	while ((snapshot = read_next(replay, arguments))) {
		const char *lacking = find_lacking(arguments, snapshot);

		if (replay->read++ == 0)
			warn_of_demand(arguments, snapshot);
		if (!lacking)
			return snapshot;
		if (!arguments->follow)
			fail(EXIT_FAILURE, "'%s' was not recorded in that snapshot", lacking);
		if (replay->passed_over++ == 0)
			warn("passing over the snapshots in which '%s' was not recorded", lacking);
		isotop_snapshot_unref(snapshot);
	}
	if (replay->read == replay->passed_over)
		fail(EXIT_FAILURE, "the recording has no such snapshot; --info shows what it has");
	return NULL;
}
