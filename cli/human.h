/* Values as people read them. */
#pragma once

#include <stdio.h>

#include <isotop/isotop.h>

/* Print text from anywhere, with \xNN for each byte that the terminal would not just show. */
void print_inert(FILE *out, const char *text);

/* How many characters of printable ASCII a text starts with. Each is inert and one column wide. */
size_t count_plain(const char *text);

/* Print a known value in its column's unit: 1.5G, 2m03s. */
void print_value(FILE *out, const struct isotop_column *column, union isotop_value value);

/* Print a column's name without its unit: RSS for rss_bytes. */
void print_heading(FILE *out, const char *name);

/* The local time of day, to the millisecond. */
void print_time_of_day(FILE *out, double time_unix);

/* The local date and time with its zone, in a form that --at takes. */
void print_moment(FILE *out, double time_unix);

/* What stands for a value that is not known. */
const char *state_mark(enum isotop_state state);

double value_as_double(const struct isotop_column *column, union isotop_value value);
