/*
 * The reader of recordings. An input that starts as a segment does is one. Checksums would stop
 * nearly all changes to that, so any other is the content of frames, with a line "--" between them:
 * a description, and then snapshots. They are given valid marks and checksums here.
 */
#include <stdio.h>

#include "fuzz.h"
#include "record/segment.h"

#define SEPARATOR "\n--\n"
#define MOST_WRITTEN_ROWS 200

static void wrap_frames(struct input input, struct buffer *segment)
{
	CLEANUP(compression_free) struct compression compression = { 0 };
	char *end = input.text + input.length;
	uint32_t frames = 0;

	for (char *next = input.text; next < end && frames < 16; frames++) {
		char *stop = memmem(next, (size_t)(end - next), SEPARATOR, strlen(SEPARATOR));
		const struct buffer content = { next, (size_t)((stop ? stop : end) - next) };
		const struct mark mark = { .kind = frames ? MARK_SNAPSHOT : MARK_DESCRIPTION,
					   .index = frames ? frames - 1 : 0,
					   .time_unix = frames ? frames : 1 };

		check(segment_put(segment, &compression, mark, &content) == 0);
		next = stop ? stop + strlen(SEPARATOR) : end;
	}
}

static void use_snapshot(struct isotop_snapshot *snapshot)
{
	const struct isotop_table *table;
	size_t rows = 0;

	for (size_t i = 0; (table = isotop_schema_table(isotop_snapshot_schema(snapshot), i)); i++)
		rows += isotop_snapshot_row_count(snapshot, table);
	if (rows <= MOST_WRITTEN_ROWS)
		check_writers(snapshot, NULL);
	isotop_snapshot_unref(snapshot);
}

static bool read_all(const char *path)
{
	const struct isotop_recording_info *info;
	struct isotop_recording *recording;
	struct isotop_snapshot *snapshot;
	uint64_t count = 0;

	check(isotop_recording_new(&recording) == 0);
	if (isotop_recording_open(recording, path) == 0) {
		check(isotop_recording_inspect(recording, &info) == 0);
		for (; isotop_recording_next(recording, &snapshot) == 0; count++)
			use_snapshot(snapshot);
		check(isotop_recording_set(recording, "scope.tree", "1") == 0);
		if (isotop_recording_at(recording, info->first_unix, &snapshot) == 0)
			isotop_snapshot_unref(snapshot);
		if (isotop_recording_last(recording, &snapshot) == 0)
			isotop_snapshot_unref(snapshot);
		count = count == info->snapshots ? count : 0;
	}
	isotop_recording_free(recording);
	return count > 0;
}

bool fuzz_recording(struct input input)
{
	CLEANUP(buffer_free) struct buffer segment = { 0 };
	CLEANUP(buffer_free) struct buffer path = { 0 };
	CLEANUP(folder_remove) struct buffer folder = { 0 };

	if (strncmp(input.text, "Y*M", 3) == 0)
		buffer_append(&segment, input.bytes, input.length);
	else
		wrap_frames(input, &segment);
	folder_make(&folder);
	buffer_format(&path, "%s/0000000001.isotop", folder.text);

	FILE *file = fopen(path.text, "we");

	check(file && fwrite(buffer_text(&segment), 1, segment.length, file) == segment.length);
	check(fclose(file) == 0);
	return read_all(folder.text);
}
