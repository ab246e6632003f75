/* The lines around the tables: the machine above them, and below them what they lack. */
#pragma once

#include <stdio.h>

#include "arguments.h"

#define REMEDY_COUNT 6

/* What drawing the tables has come across. */
struct tally {
	unsigned marks;		/* A bit for each state shown; that of known is for lower bounds. */
	uint64_t shown_sources; /* Of the columns that are shown. */
	uint64_t wanting_sources; /* Of the tables that are shown, and of the cells with a mark. */
	const char *mendable[REMEDY_COUNT]; /* For each remedy, a column that lacks it; or NULL. */
	size_t rows_left_off;
	size_t columns_left_off;
};

/* The bit of the source of a table or part, or 0. */
uint64_t source_bit(const struct isotop_table *table);

/* Note a cell that is not known, or with the state known, one that is a lower bound. */
void tally_cell(struct tally *tally, const struct isotop_column *column, enum isotop_state state);

void print_machine(FILE *out, const struct isotop_snapshot *snapshot);

void print_status(FILE *out, const struct arguments *arguments,
		  const struct isotop_snapshot *snapshot, const struct tally *tally);

/* For an output with no status line: warn on stderr if rows may be lacking. */
void warn_of_gaps(const struct arguments *arguments, const struct isotop_snapshot *snapshot,
		  const struct tally *tally);
