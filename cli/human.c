#include "human.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>
#include <wchar.h>
#include <wctype.h>

#include "fail.h"

/* The C library calls the marks that reorder a line printable. */
static bool is_inert(wchar_t letter)
{
	return iswprint((wint_t)letter) && !(letter >= 0x2028 && letter <= 0x202e) &&
	       !(letter >= 0x2066 && letter <= 0x2069);
}

size_t count_plain(const char *text)
{
	size_t count = 0;

	while (text[count] >= ' ' && text[count] <= '~')
		count++;
	return count;
}

void print_inert(FILE *out, const char *text)
{
	text += fwrite(text, 1, count_plain(text), out);
	for (size_t left = strlen(text); left;) {
		wchar_t letter;
		size_t length = mbrtowc(&letter, text, left, &(mbstate_t){ 0 });

		if (length <= left && is_inert(letter)) {
			fwrite(text, 1, length, out);
		} else {
			fprintf(out, "\\x%02x", (unsigned char)*text);
			length = 1;
		}
		text += length;
		left -= length;
	}
}

double value_as_double(const struct isotop_column *column, union isotop_value value)
{
	if (column->type == ISOTOP_TYPE_DOUBLE)
		return value.real;
	if (column->type == ISOTOP_TYPE_INT32 || column->type == ISOTOP_TYPE_INT64)
		return (double)value.integer;
	return (double)value.natural;
}

static void print_scaled(FILE *out, double number, double base, const char *prefixes)
{
	size_t power = 0;

	for (; number >= 999.5 && prefixes[power]; power++)
		number /= base;
	if (power)
		fprintf(out, "%.*f%c", number < 9.95, number, prefixes[power - 1]);
	else
		fprintf(out, "%.0f", number);
}

static void print_duration(FILE *out, double seconds)
{
	long long whole = seconds < 1e18 ? (long long)seconds : 0;

	if (seconds > 0 && seconds < 0.0009995)
		fprintf(out, "%.0fus", seconds * 1e6);
	else if (seconds > 0 && seconds < 0.9995)
		fprintf(out, "%.*fms", seconds < 0.00995, seconds * 1e3);
	else if (whole < 60)
		fprintf(out, "%.*fs", seconds != 0, seconds);
	else if (whole < 3600)
		fprintf(out, "%lldm%02llds", whole / 60, whole % 60);
	else if (whole < 86400)
		fprintf(out, "%lldh%02lldm", whole / 3600, whole / 60 % 60);
	else
		fprintf(out, "%lldd%02lldh", whole / 86400, whole / 3600 % 24);
}

static void print_time(FILE *out, double time_unix, bool with_date)
{
	char text[64];
	struct tm local;

	if (localtime_r(&(time_t){ (time_t)time_unix }, &local) &&
	    strftime(text, sizeof(text), with_date ? "%FT%T" : "%T", &local))
		fputs(text, out);
}

void print_time_of_day(FILE *out, double time_unix)
{
	print_time(out, time_unix, false);
	fprintf(out, ".%03lld", (long long)(time_unix * 1000) % 1000);
}

void print_moment(FILE *out, double time_unix)
{
	char text[64];
	struct tm local;

	if (localtime_r(&(time_t){ (time_t)time_unix }, &local) &&
	    strftime(text, sizeof(text), "%F %T %z", &local))
		fputs(text, out);
}

void print_value(FILE *out, const struct isotop_column *column, union isotop_value value)
{
	const char *unit = column->unit;
	double number = value_as_double(column, value);

	if (column->type == ISOTOP_TYPE_STRING)
		print_inert(out, value.text);
	else if (column->type == ISOTOP_TYPE_BOOL)
		fputs(value.natural ? "yes" : "no", out);
	else if (strcmp(unit, "bytes") == 0 || strcmp(unit, "bytes/s") == 0)
		print_scaled(out, number, 1024, "KMGTPE");
	else if (strcmp(unit, "hertz") == 0 || (strcmp(unit, "1/s") == 0 && number >= 10))
		print_scaled(out, number, 1000, "kMGT");
	else if (strcmp(unit, "seconds") == 0 || strcmp(unit, "seconds/s") == 0)
		print_duration(out, number);
	else if (strcmp(unit, "unix") == 0)
		print_time(out, number, true);
	else if (column->type == ISOTOP_TYPE_DOUBLE)
		fprintf(out, "%.*f", *unit ? 1 : 2, number);
	else if (number < 0)
		fprintf(out, "%" PRId64, value.integer);
	else
		fprintf(out, "%" PRIu64, value.natural);
}

void print_heading(FILE *out, const char *name)
{
	static const char *const endings[][2] = { { "_bytes", "" },
						  { "_percent", "%" },
						  { "_rate", "/s" },
						  { "_seconds", "" },
						  { "_unix", "" } };
	const char *ending = strrchr(name, '_');
	const char *mark = NULL;

	for (size_t i = 0; ending && i < COUNT_OF(endings); i++) {
		if (strcmp(ending, endings[i][0]) == 0)
			mark = endings[i][1];
	}
	for (; *name && !(mark && name == ending); name++)
		fputc(*name >= 'a' && *name <= 'z' ? *name - 'a' + 'A' : *name, out);
	fputs(mark ? mark : "", out);
}

const char *state_mark(enum isotop_state state)
{
	if (state == ISOTOP_STATE_PENDING)
		return "...";
	if (state == ISOTOP_STATE_UNREADABLE)
		return "?";
	return state == ISOTOP_STATE_NONE ? "-" : "n/a";
}
