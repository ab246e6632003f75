#include "record/cursor.h"

#include "record/replay_schema.h"

static int adopt_description(struct cursor *cursor)
{
	if (cursor->schema && description_equals(&cursor->description, &cursor->content))
		return 0;
	schema_unref(cursor->schema);
	cursor->schema = NULL;

	int error = description_parse(&cursor->description, &cursor->content);

	if (!error)
		error = replay_schema_new(&cursor->description, 1, &cursor->schema);
	if (!error)
		replay_schema_fit(cursor->schema, &cursor->description);
	return error;
}

static int read_content(struct cursor *cursor)
{
	return segment_read(&cursor->segment, &cursor->compression, &cursor->frame,
			    &cursor->content);
}

int cursor_open(struct cursor *cursor, int folder, uint64_t number)
{
	segment_close(&cursor->segment);
	cursor->decoded = 0;

	int error = segment_open(&cursor->segment, folder, number);

	if (!error)
		error = read_content(cursor);
	if (!error)
		error = adopt_description(cursor);
	return error ? error : history_begin(&cursor->history, &cursor->description);
}

int cursor_advance(struct cursor *cursor, double until_unix)
{
	struct segment ahead = cursor->segment;
	int error = segment_next(&ahead);

	if (error)
		return error;
	if (ahead.mark.kind == MARK_SNAPSHOT && ahead.mark.time_unix > until_unix)
		return -ERANGE;
	cursor->segment = ahead;
	if (ahead.mark.kind == MARK_END)
		return -ENODATA;
	error = read_content(cursor);
	if (!error)
		error = history_decode(&cursor->history, &cursor->description, &cursor->content);
	if (error)
		return error;
	cursor->history.head.time_unix = ahead.mark.time_unix;
	cursor->decoded++;
	return 0;
}

int cursor_snapshot(const struct cursor *cursor, const struct narrowing *narrowing,
		    struct isotop_snapshot **out)
{
	return replay_snapshot(&cursor->history, &cursor->description, cursor->schema, narrowing,
			       out);
}

void cursor_free(struct cursor *cursor)
{
	segment_close(&cursor->segment);
	compression_free(&cursor->compression);
	buffer_free(&cursor->frame);
	buffer_free(&cursor->content);
	description_free(&cursor->description);
	schema_unref(cursor->schema);
	history_free(&cursor->history);
	*cursor = NO_CURSOR;
}
