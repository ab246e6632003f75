/* A reader from the inside. It lists no segments, so its memory does not grow with their number. */
#pragma once

#include <isotop/recording.h>

#include "record/cursor.h"
#include "record/survey.h"

struct isotop_recording {
	struct buffer error;
	struct buffer path;
	int folder;
	struct isotop_schema *schema;
	isotop_log_fn log;
	void *log_data;
	struct narrowing narrowing;
	struct survey shown;  /* What isotop_recording_inspect() has handed out. */
	struct survey survey; /* For the reader's own use. */

	/* The place of isotop_recording_next(). */
	double since_unix;
	double until_unix;
	struct cursor cursor;
	uint64_t number; /* Of the segment that it is in or has left; 0 before the first. */
	enum { SEGMENT_LEFT, SEGMENT_UNOPENED, SEGMENT_OPEN } stage;
	uint32_t
		passed; /* How many of its snapshots are not to be given again if it is reopened. */
	bool past_until; /* That segment went on after `until_unix`. */
};

/* Set the error's sentence, and return the error. */
int recording_fail(struct isotop_recording *recording, int error, const char *format, ...)
	PRINTF_LIKE(3, 4);

/* The same for an errno that needs no other words. */
int recording_fail_plainly(struct isotop_recording *recording, int error);

/* Take `survey` anew. Fails if the recording is not open. */
int recording_survey(struct isotop_recording *recording);

/* End the error's sentence with the span that `survey` has, and return the error. */
int recording_add_span(struct isotop_recording *recording, int error);

/* Say what an error means for the rest of a cursor's segment. */
void recording_explain_loss(const struct isotop_recording *recording, const struct cursor *cursor,
			    int error, struct buffer *out);

/* Log the same. */
void recording_warn(const struct isotop_recording *recording, const struct cursor *cursor,
		    int error);
