/* Times and limits as people type them. */
#include <time.h>

#include "record/keep.h"
#include "record/times.h"
#include "support/support.h"

#define MARCH_1_14_05 1772370300.0 /* In 2026, one hour east of Greenwich. */
#define NOW (MARCH_1_14_05 + 86400)

static void times_are_taken_as_people_type_them(void **state)
{
	static const char *const spellings[] = {
		"14:05",
		" 14:05:00\r\n",
		"2:05 pm",
		"2:05PM",
		"13:05Z",
		"13:05 UTC",
		"2026-03-01 14:05",
		"2026-3-1  14:05",
		"2026/03/01 14:05:00",
		"2026-03-01T14:05",
		"2026-03-01t13:05:00z",
		"2026-03-01T13:05:00,000Z",
		"2026-03-01T14:05:00.0+01:00",
		"2026-03-01 14:05:00 +0100",
		"2026-03-01T08:05-05",
		"2026-03-01T18:35+05:30",
		"20260301T130500Z",
		"1772370300",
		"@1772370300.000",
		"Yesterday 14:05",
		"-1d",
		"-24H",
		"-23h60m",
		"-0.5d 12h",
		"1440 minutes ago",
		"now-86400s",
	};

	for (size_t i = 0; i < COUNT_OF(spellings); i++) {
		double found = 0;

		if (time_parse(spellings[i], NOW, MARCH_1_14_05 - 3600, NOW - 3600, &found) ||
		    found != MARCH_1_14_05)
			fail_msg("'%s' gave %f", spellings[i], found);
	}
}

static void what_is_no_time_or_could_be_two_is_refused(void **state)
{
	static const char *const cases[][2] = {
		{ "", "not a time" },
		{ "01/03/2026 14:05", "not a time" },
		{ "25:00", "not a time" },
		{ "-5", "not a time" },
		{ "5m", "not a time" },
		{ "14:05 CET", "not a time" },
		{ "2026-02-30 14:05", "does not exist" },
		{ "2026-03-29 02:30", "does not exist" },
		{ "2026-10-25 02:30", "add the zone" },
		{ "14:05", "add the date" },
	};
	double found;

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		const char *problem =
			time_parse(cases[i][0], NOW, MARCH_1_14_05, NOW + 300 * 86400, &found);

		assert_contains(problem ? problem : cases[i][0], cases[i][1]);
	}
}

static void limits_are_times_or_sizes(void **state)
{
	static const struct {
		const char *text;
		struct keep keep;
	} good[] = {
		{ "7d", { 604800, INFINITY } },	    { " 7 Days ", { 604800, INFINITY } },
		{ "30m", { 1800, INFINITY } },	    { "30M", { INFINITY, 30 << 20 } },
		{ "30mb", { INFINITY, 30 << 20 } }, { "1.5 GiB", { INFINITY, 3 << 29 } },
		{ "1g, 1h30m", { 5400, 1 << 30 } },
	};
	static const char *const bad[] = { "", "7", "0d", "-7d", "1,5G", "7d,8d", "2X", "1 month" };
	struct keep keep;

	for (size_t i = 0; i < COUNT_OF(good); i++) {
		if (!keep_parse(good[i].text, &keep) || keep.seconds != good[i].keep.seconds ||
		    keep.bytes != good[i].keep.bytes)
			fail_msg("'%s' was misread", good[i].text);
	}
	for (size_t i = 0; i < COUNT_OF(bad); i++)
		assert_false(keep_parse(bad[i], &keep));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(times_are_taken_as_people_type_them),
		TEST(what_is_no_time_or_could_be_two_is_refused),
		TEST(limits_are_times_or_sizes),
	};

	setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
	tzset();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
