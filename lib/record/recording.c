/* Opening a recording, and reading it from one snapshot to the next. */
#include "record/recording.h"

#include <math.h>

#include "model/options.h"
#include "os/clock.h"
#include "os/file.h"
#include "record/folder.h"
#include "record/replay_schema.h"
#include "record/times.h"

int isotop_recording_new(struct isotop_recording **out)
{
	struct isotop_recording *recording = calloc(1, sizeof(*recording));

	if (!recording)
		return -ENOMEM;
	recording->folder = -1;
	recording->since_unix = -INFINITY;
	recording->until_unix = INFINITY;
	recording->cursor = NO_CURSOR;
	*out = recording;
	return 0;
}

void isotop_recording_free(struct isotop_recording *recording)
{
	if (!recording)
		return;
	cursor_free(&recording->cursor);
	survey_free(&recording->shown);
	survey_free(&recording->survey);
	buffer_free(&recording->narrowing.pids);
	buffer_free(&recording->narrowing.tree);
	buffer_free(&recording->narrowing.without);
	buffer_free(&recording->error);
	buffer_free(&recording->path);
	schema_unref(recording->schema);
	close_fd(&recording->folder);
	free(recording);
}

void isotop_recording_set_log(struct isotop_recording *recording, isotop_log_fn log, void *data)
{
	recording->log = log;
	recording->log_data = data;
}

const char *isotop_recording_error(const struct isotop_recording *recording)
{
	return buffer_text(&recording->error);
}

const struct isotop_schema *isotop_recording_schema(const struct isotop_recording *recording)
{
	return recording->schema;
}

int recording_fail(struct isotop_recording *recording, int error, const char *format, ...)
{
	va_list arguments;

	buffer_clear(&recording->error);
	va_start(arguments, format);
	buffer_vformat(&recording->error, format, arguments);
	va_end(arguments);
	return error;
}

int recording_fail_plainly(struct isotop_recording *recording, int error)
{
	return recording_fail(recording, error, "cannot read the recording '%s': %s",
			      buffer_text(&recording->path),
			      error == -EBADF ? "it is not open" : error_text(error));
}

static int take_survey(struct isotop_recording *recording, struct survey *survey)
{
	int error = recording->folder < 0 ? -EBADF : survey_take(survey, recording->folder);

	return error ? recording_fail_plainly(recording, error) : 0;
}

int recording_survey(struct isotop_recording *recording)
{
	return take_survey(recording, &recording->survey);
}

int recording_add_span(struct isotop_recording *recording, int error)
{
	const struct isotop_recording_info *info = &recording->survey.info;

	if (!info->snapshots) {
		buffer_add(&recording->error, "; the recording has no snapshot");
		return error;
	}
	buffer_add(&recording->error, "; the recording spans ");
	time_write(&recording->error, info->first_unix);
	buffer_add(&recording->error, " to ");
	time_write(&recording->error, info->last_unix);
	return error;
}

static void warn(const struct isotop_recording *recording, const struct buffer *message)
{
	if (recording->log)
		recording->log(recording->log_data, ISOTOP_LOG_WARNING, buffer_text(message));
}

void recording_explain_loss(const struct isotop_recording *recording, const struct cursor *cursor,
			    int error, struct buffer *out)
{
	buffer_format(out, "%s/%s ", buffer_text(&recording->path),
		      segment_name(cursor->segment.number).text);
	segment_explain(&cursor->segment, error, out);
	if (cursor->decoded) {
		buffer_add(out, "; what it had after ");
		time_write(out, cursor->history.head.time_unix);
		buffer_add(out, " is lost");
	}
}

void recording_warn(const struct isotop_recording *recording, const struct cursor *cursor,
		    int error)
{
	CLEANUP(buffer_free) struct buffer message = { 0 };

	recording_explain_loss(recording, cursor, error, &message);
	warn(recording, &message);
}

/* A recorder makes the lock before its first segment. */
static int refuse_other_folder(struct isotop_recording *recording)
{
	const struct survey *survey = &recording->survey;
	const char *path = buffer_text(&recording->path);

	if (!survey->info.snapshots && survey->problem)
		return recording_fail(recording,
				      survey->problem == -ENOEXEC ? -EBADMSG : survey->problem,
				      "%s/%s", path, buffer_text(&survey->explanation));
	if (!survey->info.segments && faccessat(recording->folder, LOCK_NAME, F_OK, 0) < 0)
		return recording_fail(recording, -EBADMSG,
				      "'%s' is not a recording: it has no segment", path);
	return 0;
}

int isotop_recording_open(struct isotop_recording *recording, const char *path)
{
	const struct survey *survey = &recording->survey;

	if (!HAVE_LIBZSTD)
		return recording_fail(recording, -ENOTSUP, NO_LIBZSTD);
	if (recording->folder >= 0)
		return recording_fail_plainly(recording, -EALREADY);
	buffer_clear(&recording->path);
	buffer_add(&recording->path, path);
	recording->folder = file_open_directory(AT_FDCWD, path);
	if (recording->folder == -ENOTDIR)
		return recording_fail(recording, -EBADMSG,
				      "'%s' is not a recording, which is a folder", path);
	if (recording->folder < 0)
		return recording_fail_plainly(recording, recording->folder);

	int error = recording_survey(recording);

	if (!error)
		error = refuse_other_folder(recording);
	if (!error && replay_schema_new(survey->descriptions, survey->description_count,
					&recording->schema) < 0)
		error = recording_fail_plainly(recording, -ENOMEM);
	if (error) {
		close(recording->folder);
		recording->folder = -1;
	}
	return error;
}

int isotop_recording_set(struct isotop_recording *recording, const char *key, const char *value)
{
	struct narrowing *narrowing = &recording->narrowing;
	struct buffer *list = strcmp(key, "scope.pids") == 0 ? &narrowing->pids :
			      strcmp(key, "scope.tree") == 0 ? &narrowing->tree :
			      strcmp(key, "without") == 0    ? &narrowing->without :
							       NULL;
	uint64_t sources;

	buffer_clear(&recording->error);
	if (!recording->schema)
		return recording_fail_plainly(recording, -EBADF);
	if (!list)
		return recording_fail(
			recording, -ENOENT,
			"'%s' does not apply to a recording; scope.pids, scope.tree and without do",
			key);
	if (list != &narrowing->without && options_check_pids(value))
		return recording_fail(recording, -EINVAL, "'%s' is not a list of pids", value);
	if (list == &narrowing->without &&
	    schema_parse_sources(recording->schema, value, &sources, &recording->error) < 0)
		return -EINVAL;
	buffer_clear(list);
	buffer_add(list, value);
	return list->failed ? recording_fail_plainly(recording, -ENOMEM) : 0;
}

int isotop_recording_inspect(struct isotop_recording *recording,
			     const struct isotop_recording_info **out)
{
	CLEANUP(buffer_free) struct buffer message = { 0 };
	int error = take_survey(recording, &recording->shown);

	if (error)
		return error;
	if (recording->shown.problem) {
		buffer_format(&message, "%s/%s", buffer_text(&recording->path),
			      buffer_text(&recording->shown.explanation));
		warn(recording, &message);
	}
	*out = &recording->shown.info;
	return 0;
}

const struct isotop_gap *isotop_recording_gap(const struct isotop_recording *recording,
					      size_t index)
{
	const struct vector *gaps = &recording->shown.gaps;

	return index < gaps->count ? vector_at(gaps, index) : NULL;
}

int isotop_recording_parse_time(struct isotop_recording *recording, const char *text, double *out)
{
	const struct isotop_recording_info *info = &recording->survey.info;
	double now_unix = clock_unix_seconds();
	int error = recording_survey(recording);

	if (error)
		return error;

	const char *problem =
		time_parse(text, now_unix, info->snapshots ? info->first_unix : now_unix,
			   info->snapshots ? info->last_unix : now_unix, out);

	if (!problem)
		return 0;
	recording_fail(recording, 0, "'%s' %s", text, problem);
	return recording_add_span(recording, -EINVAL);
}

int isotop_recording_seek(struct isotop_recording *recording, double since_unix, double until_unix)
{
	const struct isotop_recording_info *info = &recording->survey.info;
	int error = recording_survey(recording);

	if (error)
		return error;
	if (!(since_unix <= until_unix)) {
		recording_fail(recording, 0, "the time to read ends before it begins");
		return recording_add_span(recording, -ERANGE);
	}

	/* A recorder that is at work may yet reach a time that has come. */
	bool too_late = since_unix > info->last_unix && !(since_unix <= clock_unix_seconds() &&
							  folder_is_locked(recording->folder));

	if (too_late || until_unix < info->first_unix) {
		buffer_clear(&recording->error);
		time_write(&recording->error, too_late ? since_unix : until_unix);
		buffer_add(&recording->error, " is outside the recording");
		return recording_add_span(recording, -ERANGE);
	}
	recording->since_unix = since_unix;
	recording->until_unix = until_unix;
	recording->number = 0;
	recording->stage = SEGMENT_LEFT;
	recording->past_until = false;
	return 0;
}

static void warn_of_pruning(const struct isotop_recording *recording, uint64_t number)
{
	CLEANUP(buffer_free) struct buffer message = { 0 };

	buffer_format(&message, "%s/%s was deleted before it could be read",
		      buffer_text(&recording->path), segment_name(number).text);
	warn(recording, &message);
}

/* Go to the next segment, and leave it at once if it has nothing of the times that are wanted. */
static int enter_segment(struct isotop_recording *recording)
{
	uint64_t left = recording->number;
	int error = folder_after(recording->folder, left, &recording->number);

	if (error)
		return error;
	recording->passed = 0;
	if (left && recording->number != left + 1 && !recording->past_until)
		warn_of_pruning(recording, left + 1);

	struct summary summary = summary_of(recording->folder, recording->number);

	recording->past_until = summary.snapshots && summary.head.time_unix > recording->until_unix;
	if (!recording->past_until &&
	    !(summary.finished && summary.last_unix < recording->since_unix))
		recording->stage = SEGMENT_UNOPENED;
	return 0;
}

/* The next wanted snapshot of the present segment. Errors are those of cursor.h. */
static int read_in_segment(struct isotop_recording *recording, struct isotop_snapshot **out)
{
	struct cursor *cursor = &recording->cursor;
	int error = 0;

	if (recording->stage == SEGMENT_UNOPENED)
		error = cursor_open(cursor, recording->folder, recording->number);
	if (error)
		return error;
	recording->stage = SEGMENT_OPEN;
	while (!(error = cursor_advance(cursor, recording->until_unix)) &&
	       (cursor->history.head.time_unix < recording->since_unix ||
		cursor->decoded <= recording->passed))
		continue;
	if (!error)
		error = cursor_snapshot(cursor, &recording->narrowing, out);
	if (!error)
		recording->passed = cursor->decoded;
	return error;
}

/* 0 if the present segment will not grow, -EAGAIN if it may, or why that cannot be told. */
static int check_final(const struct isotop_recording *recording)
{
	bool at_work = folder_is_locked(recording->folder);
	uint64_t later;
	int error = folder_after(recording->folder, recording->number, &later);

	if (error == -ENODATA)
		return at_work ? -EAGAIN : 0;
	return error;
}

/* A recorder continues only a segment that it has ended, so a missing end mark is then a cut. */
static bool lost_its_end(const struct isotop_recording *recording)
{
	if (recording->cursor.segment.mark.kind == MARK_END)
		return false;

	struct summary next = summary_of(recording->folder, recording->number + 1);

	return next.snapshots && next.head.start == START_CONTINUES;
}

/*
 * A segment that ends early is either being written, or cut. It may be finished between a read and
 * the look at the folder, so it is read once more after that look.
 */
static int read_or_leave(struct isotop_recording *recording, struct isotop_snapshot **out)
{
	int error = read_in_segment(recording, out);

	if (error == -ENODATA || error == -EINPROGRESS || error == -ENOENT) {
		/* If its first snapshot fails, a recorder deletes the file and makes it anew. */
		if (!recording->cursor.decoded)
			recording->stage = SEGMENT_UNOPENED;
		error = check_final(recording);
		if (error)
			return error;
		error = read_in_segment(recording, out);
	}
	if (!error)
		return 0;
	/* The history may be half changed, so the next call decodes the segment from its start. */
	if (error_is_exhaustion(error)) {
		recording->stage = SEGMENT_UNOPENED;
		return error;
	}
	recording->stage = SEGMENT_LEFT;
	recording->past_until = error == -ERANGE;
	if (error == -ENODATA && lost_its_end(recording))
		error = -EINPROGRESS;
	if (error == -ENOENT)
		warn_of_pruning(recording, recording->number);
	else if (error != -ENODATA && error != -ERANGE)
		recording_warn(recording, &recording->cursor, error);
	return -ENODATA;
}

int isotop_recording_next(struct isotop_recording *recording, struct isotop_snapshot **out)
{
	int error = recording->folder < 0 ? -EBADF : -ENODATA;

	while (error == -ENODATA) {
		if (recording->stage != SEGMENT_LEFT) {
			error = read_or_leave(recording, out);
			continue;
		}

		bool at_work = !recording->past_until && folder_is_locked(recording->folder);

		error = enter_segment(recording);
		if (error == -ENODATA && !at_work)
			return recording_fail(recording, error, "there is no further snapshot");
		error = error == -ENODATA ? -EAGAIN : error ? error : -ENODATA;
	}
	if (error == -EAGAIN)
		return recording_fail(recording, error, "there is no further snapshot yet");
	return error ? recording_fail_plainly(recording, error) : 0;
}
