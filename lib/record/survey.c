#include "record/survey.h"

#include <math.h>

#include "os/file.h"
#include "record/folder.h"
#include "record/segment.h"

#define MOST_GAPS 1000
#define MOST_LISTED 1024

/* The walk through the segments, from the oldest. */
struct walk {
	struct survey *survey;
	struct compression compression;
	struct buffer frame;
	struct buffer content;
	struct summary before; /* The last segment that had snapshots. */
	bool lost;	       /* Some segment since that one could not be read. */
	bool rebooted;
};

static int list_name(struct survey *survey, struct vector *names, const char *name)
{
	if (names->count == MOST_LISTED || vector_has_string(names, name))
		return 0;
	return vector_append(names, &(const char *){ arena_copy(&survey->arena, name) });
}

static int list_names(struct survey *survey, const struct description *description)
{
	int error = 0;

	for (size_t i = 0; !error && i < description->source_count; i++)
		error = list_name(survey, &survey->sources, description->sources[i].name);
	for (size_t i = 0; !error && i < description->table_count; i++) {
		if (!description->tables[i].declared.extends)
			error = list_name(survey, &survey->tables,
					  description->tables[i].declared.name);
	}
	return error;
}

/* Put the segment's description first, in place of an equal one or of the oldest. */
static int note_description(struct walk *walk, const struct segment *segment)
{
	struct survey *survey = walk->survey;
	struct description *kept = survey->descriptions;
	struct description fresh = { 0 };
	size_t place = 0;
	int error = segment_read(segment, &walk->compression, &walk->frame, &walk->content);

	if (!error)
		error = description_parse(&fresh, &walk->content);
	if (error)
		return error;
	walk->rebooted = survey->description_count && strcmp(kept->boot_id, fresh.boot_id) != 0;
	while (place < LEAST(survey->description_count, SURVEY_DESCRIPTIONS - 1) &&
	       !description_equals(&kept[place], &walk->content))
		place++;
	survey->description_count = GREATEST(survey->description_count, place + 1);
	description_free(&kept[place]);
	memmove(kept + 1, kept, place * sizeof(*kept));
	*kept = fresh;
	return list_names(survey, kept);
}

static const char *gap_cause(const struct walk *walk, const struct summary *summary)
{
	static const char *const causes[] = { [START_RECORDER] = "restart",
					      [START_PAUSE] = "pause",
					      [START_CLOCK_STEP] = "clock step" };

	if (!walk->before.snapshots)
		return NULL;
	if (walk->lost || walk->before.problem == -EBADMSG)
		return "damage";
	if (walk->rebooted)
		return "reboot";
	if (summary->head.start == START_CONTINUES &&
	    (!walk->before.finished || summary->number != walk->before.number + 1))
		return "damage";
	return causes[summary->head.start];
}

static int note_gap(struct walk *walk, const struct summary *summary)
{
	struct survey *survey = walk->survey;
	struct isotop_gap gap = { walk->before.last_unix, summary->head.time_unix,
				  gap_cause(walk, summary) };

	if (!gap.cause || survey->info.gaps++ >= MOST_GAPS)
		return 0;
	gap.segment = arena_copy(&survey->arena, segment_name(summary->number).text);
	return vector_append(&survey->gaps, &gap);
}

static int visit(struct walk *walk, int folder, uint64_t number)
{
	CLEANUP(segment_close) struct segment segment = NO_SEGMENT;
	struct summary summary = segment_summarize(&segment, folder, number);
	struct survey *survey = walk->survey;
	int error = summary.snapshots ? 0 : summary.problem;

	walk->rebooted = false;
	if (summary.snapshots &&
	    (!survey->description_count ||
	     summary.head.description_hash != walk->before.head.description_hash))
		error = note_description(walk, &segment);
	if (error_is_exhaustion(error) || error == -ENOENT)
		return error == -ENOENT ? 0 : error;
	survey->info.segments++;
	survey->info.bytes += summary.bytes;
	if (error && error != -EINPROGRESS) {
		walk->lost = true;
		survey->problem = error;
		buffer_clear(&survey->explanation);
		buffer_format(&survey->explanation, "%s ", segment_name(number).text);
		segment_explain(&segment, error, &survey->explanation);
	}
	if (error || !summary.snapshots)
		return 0;
	survey->info.snapshots += summary.snapshots;
	survey->info.first_unix = fmin(survey->info.first_unix, summary.head.time_unix);
	survey->info.last_unix = fmax(survey->info.last_unix, summary.last_unix);
	error = note_gap(walk, &summary);
	walk->before = summary;
	walk->lost = false;
	return error;
}

int survey_take(struct survey *survey, int folder)
{
	struct walk walk = { survey };
	uint64_t number = 0;
	int error;

	survey_free(survey);
	survey->info.first_unix = survey->info.last_unix = NAN;
	survey->gaps = VECTOR(struct isotop_gap);
	survey->tables = survey->sources = VECTOR(const char *);
	while (!(error = folder_after(folder, number, &number)) &&
	       !(error = visit(&walk, folder, number)))
		continue;
	compression_free(&walk.compression);
	buffer_free(&walk.frame);
	buffer_free(&walk.content);
	if (error != -ENODATA)
		return error;
	if (!vector_push(&survey->tables) || survey->arena.failed)
		return -ENOMEM;
	survey->tables.count--;
	survey->info.tables = survey->tables.items;
	survey->info.host = survey->description_count ? survey->descriptions->host : "";
	return 0;
}

void survey_free(struct survey *survey)
{
	for (size_t i = 0; i < survey->description_count; i++)
		description_free(&survey->descriptions[i]);
	arena_free(&survey->arena);
	vector_free(&survey->gaps);
	vector_free(&survey->tables);
	vector_free(&survey->sources);
	buffer_free(&survey->explanation);
	memset(survey, 0, sizeof(*survey));
}
