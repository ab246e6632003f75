/* What a whole recording holds, found from the marks and descriptions of its segments. */
#pragma once

#include <isotop/recording.h>

#include "record/description.h"

/* The newest so many kinds of description give a recording's schema its hosts' sources. */
#define SURVEY_DESCRIPTIONS 16

/* All zero is empty. */
struct survey {
	struct isotop_recording_info info;
	struct arena arena;
	struct vector gaps;
	struct vector tables; /* Names, with a NULL after the last. */
	struct vector sources;
	struct description descriptions[SURVEY_DESCRIPTIONS]; /* The newest first. */
	size_t description_count;
	int problem;		   /* Of the newest segment that could not be opened. */
	struct buffer explanation; /* Of that problem, after the segment's name. */
};

/* Replace the survey with one of this folder. */
int survey_take(struct survey *survey, int folder);
void survey_free(struct survey *survey);
