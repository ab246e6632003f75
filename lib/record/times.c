#include "record/times.h"

#include <math.h>
#include <time.h>

#include "util/text.h"

#define DAY_SECONDS 86400
#define BLANKS " \t\r\n"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

#define NOT_A_TIME \
	"is not a time like 14:05, '2026-03-01 14:05', 2026-03-01T14:05:00Z, 1772373900 or -5m"

static const struct unit {
	const char *names;
	double seconds;
} units[] = {
	{ "s sec secs second seconds", 1 },  { "m min mins minute minutes", 60 },
	{ "h hr hrs hour hours", 3600 },     { "d day days", DAY_SECONDS },
	{ "w week weeks", 7 * DAY_SECONDS },
};

/* Step over the next word if it is one of these, in any case. */
static bool take_word(const char **cursor, const char *names)
{
	const char *word = *cursor + strspn(*cursor, BLANKS);
	size_t length = strspn(word, LETTERS);
	size_t name_length;

	for (const char *name; (name = text_list_item(&names, &name_length));) {
		size_t same = 0;

		while (same < length && same < name_length && (word[same] | 0x20) == name[same])
			same++;
		if (same == length && same == name_length) {
			*cursor = word + length;
			return true;
		}
	}
	return false;
}

bool take_duration(const char **cursor, double *seconds)
{
	const char *start = *cursor;
	double number;

	*seconds = 0;
	for (const char *rest = start; text_decimal(&rest, &number); *cursor = rest) {
		const struct unit *unit = units;

		while (unit < units + COUNT_OF(units) && !take_word(&rest, unit->names))
			unit++;
		if (unit == units + COUNT_OF(units))
			break;
		*seconds += number * unit->seconds;
	}
	return *cursor != start;
}

static bool at_end(const char *text)
{
	return !text[strspn(text, BLANKS)];
}

/* Step over the first of these forms of strptime(3) that fits. */
static bool take_form(const char **cursor, const char *const *forms, struct tm *fields)
{
	for (; *forms; forms++) {
		struct tm tried = *fields;
		const char *end = strptime(*cursor, *forms, &tried);

		if (end) {
			*cursor = end;
			*fields = tried;
			return true;
		}
	}
	return false;
}

/* A time by the calendar, as it was typed. */
struct typed_time {
	struct tm fields;
	double fraction;
	bool has_date;
	bool has_zone;
	int zone_seconds; /* East of Greenwich. */
};

static void take_date(const char **cursor, double now_unix, struct typed_time *typed)
{
	static const char *const forms[] = { "%Y-%m-%d", "%Y/%m/%d", "%Y%m%dT", NULL };
	bool yesterday = take_word(cursor, "yesterday");
	struct tm day;

	if (!yesterday && !take_word(cursor, "today")) {
		typed->has_date = take_form(cursor, forms, &typed->fields);
		if (typed->has_date && **cursor && strchr("Tt_,", **cursor))
			++*cursor;
		return;
	}
	localtime_r(&(time_t){ (time_t)now_unix }, &day);
	typed->fields = (struct tm){ .tm_year = day.tm_year,
				     .tm_mon = day.tm_mon,
				     .tm_mday = day.tm_mday - yesterday };
	timegm(&typed->fields); /* Carries day 0 into the month before. */
	typed->has_date = true;
}

static bool take_clock(const char **cursor, struct typed_time *typed)
{
	static const char *const forms[] = { " %I:%M:%S %p", " %I:%M %p", " %I %p",
					     " %H:%M:%S",    " %H:%M",	  NULL };
	static const char *const compact[] = { "%H%M%S", NULL };
	bool is_compact = typed->has_date && strspn(*cursor, "0123456789") == 6;

	if (!take_form(cursor, is_compact ? compact : forms, &typed->fields))
		return false;
	if ((**cursor == '.' || **cursor == ',') && strspn(*cursor + 1, "0123456789")) {
		double worth = 1;

		for (++*cursor; **cursor >= '0' && **cursor <= '9'; ++*cursor) {
			worth /= 10;
			typed->fraction += worth * (**cursor - '0');
		}
	}
	return true;
}

/* Not every strptime has %z. */
static void take_zone(const char **cursor, struct typed_time *typed)
{
	static const char *const forms[] = { "%H:%M", "%H%M", "%H", NULL };
	struct tm offset = { 0 };

	typed->has_zone = take_word(cursor, "z utc gmt");

	const char *sign = *cursor + strspn(*cursor, BLANKS);
	const char *rest = sign + 1;

	if ((*sign == '+' || *sign == '-') && take_form(&rest, forms, &offset)) {
		typed->zone_seconds =
			(*sign == '-' ? -60 : 60) * (60 * offset.tm_hour + offset.tm_min);
		typed->has_zone = true;
		*cursor = rest;
	}
}

/* The moments that a typed time can mean. */
struct meanings {
	double first_unix;
	double last_unix;
	size_t count;
	size_t in_span;
	double nearest;
	double distance;
};

/* The span is shown in whole seconds, and those are in it. */
static void offer(struct meanings *meanings, double time_unix)
{
	double distance = fmax(0, fmax(floor(meanings->first_unix) - time_unix,
				       time_unix - ceil(meanings->last_unix)));

	meanings->in_span += distance == 0;
	if (meanings->count++ == 0 || distance < meanings->distance) {
		meanings->nearest = time_unix;
		meanings->distance = distance;
	}
}

/*
 * The C library moves a time that does not exist, so one that comes back changed is no meaning.
 * When summer time ends, an hour has two.
 */
static void offer_day(struct meanings *meanings, const struct typed_time *typed)
{
	for (int summer = 0; summer <= !typed->has_zone; summer++) {
		const struct tm *wanted = &typed->fields;
		struct tm fields = *wanted;

		fields.tm_isdst = summer;

		time_t seconds = typed->has_zone ? timegm(&fields) : mktime(&fields);

		if (fields.tm_isdst == summer && fields.tm_mday == wanted->tm_mday &&
		    fields.tm_hour == wanted->tm_hour && fields.tm_min == wanted->tm_min)
			offer(meanings, (double)seconds - typed->zone_seconds + typed->fraction);
	}
}

/* Every zone's date is within a day of Greenwich's, and a week has any time more than once. */
static void offer_each_day(struct meanings *meanings, struct typed_time typed)
{
	for (int day = -1; day < 7; day++) {
		struct tm date;

		gmtime_r(&(time_t){ (time_t)meanings->first_unix + (time_t)day * DAY_SECONDS },
			 &date);
		typed.fields.tm_year = date.tm_year;
		typed.fields.tm_mon = date.tm_mon;
		typed.fields.tm_mday = date.tm_mday;
		offer_day(meanings, &typed);
	}
}

static const char *parse_calendar(const char *text, double now_unix, struct meanings meanings,
				  double *out)
{
	struct typed_time typed = { 0 };

	take_date(&text, now_unix, &typed);

	bool has_clock = take_clock(&text, &typed);

	take_zone(&text, &typed);
	if (!at_end(text) || !(has_clock || typed.has_date))
		return NOT_A_TIME;
	if (typed.has_date)
		offer_day(&meanings, &typed);
	else
		offer_each_day(&meanings, typed);
	if (meanings.count == 0)
		return "does not exist: there is no such day, or summer time skips it";
	if (meanings.in_span > 1)
		return typed.has_date ? "is ambiguous, as summer time ends then: add the zone" :
					"is ambiguous, as it comes more than once: add the date";
	*out = meanings.nearest;
	return NULL;
}

static bool parse_relative(const char *text, double now_unix, double *out)
{
	bool minus = text_skip(&text, "-");
	double seconds = 0;

	if (!minus && take_word(&text, "now")) {
		if (text_skip(&text, "-") && !take_duration(&text, &seconds))
			return false;
	} else if (!take_duration(&text, &seconds) || minus == take_word(&text, "ago")) {
		return false;
	}
	*out = now_unix - seconds;
	return at_end(text);
}

/* The digits go through strtod, so that a time from JSON is the very same double. */
static bool parse_seconds(const char *text, double *out)
{
	CLEANUP(buffer_free) struct buffer scaled = { 0 };

	text_skip(&text, "@");

	size_t whole = strspn(text, "0123456789");
	const char *decimals = text + whole + (text[whole] == '.');
	size_t count = strspn(decimals, "0123456789");

	if (!whole || !at_end(decimals + count))
		return false;
	/* With no point, which the host's locale may spell otherwise. */
	buffer_format(&scaled, "%.*s%.*se-%zu", (int)whole, text, (int)count, decimals, count);
	*out = strtod(buffer_text(&scaled), NULL);
	return !scaled.failed;
}

const char *time_parse(const char *text, double now_unix, double first_unix, double last_unix,
		       double *out)
{
	text += strspn(text, BLANKS);
	if (parse_relative(text, now_unix, out) || parse_seconds(text, out))
		return NULL;
	return parse_calendar(text, now_unix, (struct meanings){ first_unix, last_unix }, out);
}

void time_write(struct buffer *out, double time_unix)
{
	char text[64];
	struct tm local;

	if (fabs(time_unix) < 1e15 && localtime_r(&(time_t){ (time_t)floor(time_unix) }, &local) &&
	    strftime(text, sizeof(text), "%Y-%m-%d %H:%M:%S %z", &local))
		buffer_add(out, text);
	else
		buffer_add(out, "a time beyond the calendar");
}
