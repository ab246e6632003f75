/* Finding the snapshot of a time, or the last. Times rise within a segment, but not across. */
#include <math.h>

#include "os/file.h"
#include "record/folder.h"
#include "record/recording.h"
#include "record/times.h"

/* Times are shown in whole seconds, so the first snapshot may be this much later than it seems. */
#define SLACK_SECONDS 1.0

struct search {
	double time_unix;
	size_t covering;	 /* How many segments were being written at that time. */
	struct summary earlier;	 /* The segment that covers the time, or ends last before it. */
	struct summary later;	 /* The segment that begins first after it. */
	double interval_seconds; /* Between the snapshots of `earlier`; 0 if that is not known. */
};

static bool continues(const struct summary *segment, const struct summary *next)
{
	return next->snapshots && next->head.start == START_CONTINUES && segment->finished &&
	       next->number == segment->number + 1;
}

/* A segment with one snapshot has only its distance from the segment before to go by. */
static double interval_of(const struct summary *before, const struct summary *segment)
{
	if (segment->snapshots > 1)
		return (segment->last_unix - segment->head.time_unix) / (segment->snapshots - 1);
	return continues(before, segment) ? segment->head.time_unix - before->last_unix : 0;
}

/* A segment covers the time until the next, if that continues it. */
static void consider(struct search *search, const struct summary *before,
		     const struct summary *segment, const struct summary *next)
{
	if (!segment->snapshots)
		return;
	if (search->time_unix < segment->head.time_unix) {
		if (!search->later.snapshots ||
		    segment->head.time_unix < search->later.head.time_unix)
			search->later = *segment;
	} else if (continues(segment, next) ? search->time_unix < next->head.time_unix :
					      search->time_unix <= segment->last_unix) {
		search->covering++;
		search->earlier = *segment;
	} else if (!search->covering && (!search->earlier.snapshots ||
					 segment->last_unix >= search->earlier.last_unix)) {
		search->earlier = *segment;
		search->interval_seconds = interval_of(before, segment);
	}
}

static int search_folder(int folder, struct search *search)
{
	struct summary before = { 0 };
	struct summary segment = { 0 };
	uint64_t number = 0;
	int error;

	while (!(error = folder_after(folder, number, &number))) {
		struct summary next = summary_of(folder, number);

		if (error_is_exhaustion(next.problem))
			return next.problem;
		consider(search, &before, &segment, &next);
		before = segment;
		segment = next;
	}
	consider(search, &before, &segment, &(struct summary){ 0 });
	return error == -ENODATA ? 0 : error;
}

/* The last snapshot of a segment stands for the time until another would have come. */
static const struct summary *choose(const struct search *search)
{
	const struct summary *earlier = &search->earlier;

	if (search->covering)
		return search->covering == 1 ? earlier : NULL;
	if (search->later.snapshots &&
	    search->later.head.time_unix - search->time_unix < SLACK_SECONDS)
		return &search->later;
	if (earlier->snapshots &&
	    search->time_unix - earlier->last_unix < search->interval_seconds + SLACK_SECONDS)
		return earlier;
	return NULL;
}

static int refuse_time(struct isotop_recording *recording, const struct search *search)
{
	struct buffer *message = &recording->error;
	int error = recording_survey(recording);

	if (error)
		return error;
	buffer_clear(message);
	time_write(message, search->time_unix);
	if (search->covering) {
		buffer_add(message, " is ambiguous, as the clock was set back and showed it twice: "
				    "ask for a range of times");
		return recording_add_span(recording, -EINVAL);
	}
	if (search->earlier.snapshots && search->later.snapshots) {
		buffer_add(message, " is in a gap from ");
		time_write(message, search->earlier.last_unix);
		buffer_add(message, " to ");
		time_write(message, search->later.head.time_unix);
	} else {
		buffer_add(message, " is outside the recording");
	}
	if (recording->survey.problem)
		buffer_format(message, "; %s", buffer_text(&recording->survey.explanation));
	return recording_add_span(recording, -ERANGE);
}

/* Go through up to so many snapshots of a segment. Returns what stopped it, or 0. */
static int replay_until(struct cursor *cursor, int folder, uint64_t number, uint32_t snapshots,
			double until_unix)
{
	int error = cursor_open(cursor, folder, number);

	while (!error && cursor->decoded < snapshots)
		error = cursor_advance(cursor, until_unix);
	return error;
}

int isotop_recording_at(struct isotop_recording *recording, double time_unix,
			struct isotop_snapshot **out)
{
	CLEANUP(cursor_free) struct cursor cursor = NO_CURSOR;
	struct search search = { time_unix };
	int error = recording->folder < 0 ? -EBADF : search_folder(recording->folder, &search);

	if (error)
		return recording_fail_plainly(recording, error);

	const struct summary *segment = choose(&search);

	if (!segment)
		return refuse_time(recording, &search);
	error = replay_until(&cursor, recording->folder, segment->number, segment->snapshots,
			     fmax(time_unix, segment->head.time_unix));
	if (!error || (error == -ERANGE && cursor.decoded))
		error = cursor_snapshot(&cursor, &recording->narrowing, out);
	if (!error || error_is_exhaustion(error))
		return error ? recording_fail_plainly(recording, error) : 0;
	if (error == -ENOENT)
		return refuse_time(recording, &(struct search){ time_unix });
	buffer_clear(&recording->error);
	recording_explain_loss(recording, &cursor, -EBADMSG, &recording->error);
	return -EBADMSG;
}

/* Damage spoils the history, so the snapshot before the damage is reached by a second replay. */
static int last_of_segment(struct isotop_recording *recording, struct cursor *cursor,
			   uint64_t number, bool may_grow, struct isotop_snapshot **out)
{
	int error = replay_until(cursor, recording->folder, number, UINT32_MAX, INFINITY);

	if (error_is_exhaustion(error))
		return error;
	if (error != -ENODATA && error != -ENOENT && !(error == -EINPROGRESS && may_grow))
		recording_warn(recording, cursor, error);
	if (!cursor->decoded)
		return -ENODATA;
	error = error == -ENODATA || error == -EINPROGRESS ?
			0 :
			replay_until(cursor, recording->folder, number, cursor->decoded, INFINITY);
	if (!error)
		error = cursor_snapshot(cursor, &recording->narrowing, out);
	if (!error || error_is_exhaustion(error))
		return error;
	cursor->decoded = 0;
	recording_warn(recording, cursor, error);
	return -ENODATA;
}

int isotop_recording_last(struct isotop_recording *recording, struct isotop_snapshot **out)
{
	CLEANUP(cursor_free) struct cursor cursor = NO_CURSOR;
	uint64_t number = UINT64_MAX;
	int error = recording->folder < 0 ? -EBADF : -ENODATA;

	for (bool newest = true; error == -ENODATA; newest = false) {
		error = folder_before(recording->folder, number, &number);
		if (error == -ENODATA)
			return recording_fail(recording, error,
					      "the recording '%s' has no snapshot that can be read",
					      buffer_text(&recording->path));
		if (!error)
			error = last_of_segment(recording, &cursor, number,
						newest && folder_is_locked(recording->folder), out);
	}
	return error ? recording_fail_plainly(recording, error) : 0;
}
