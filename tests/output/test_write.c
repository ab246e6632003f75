#include <locale.h>

#include "output/write.h"
#include "support/support.h"

static const char *quoted(const char *text)
{
	CLEANUP(buffer_free) struct buffer out = { 0 };

	write_json_string(&out, text);
	return test_format("%s", out.text);
}

static const char *written(double number)
{
	CLEANUP(buffer_free) struct buffer out = { 0 };

	write_double(&out, number);
	return test_format("%s", out.text);
}

#define BAD REPLACEMENT_CHARACTER

static void any_bytes_give_valid_utf8(void **state)
{
	assert_string_equal(quoted("\xc3\xa9\xe6\x97\xa5\xf0\x9f\x98\x80"),
			    "\"\xc3\xa9\xe6\x97\xa5\xf0\x9f\x98\x80\"");
	assert_string_equal(quoted("cut\xe6\x97"), "\"cut" BAD BAD "\"");
	assert_string_equal(quoted("\xc0\xaf"), "\"" BAD BAD "\"");	    /* Too long a form. */
	assert_string_equal(quoted("\xed\xa0\x80"), "\"" BAD BAD BAD "\""); /* A surrogate. */
	assert_string_equal(quoted("\xf4\x90\x80\x80"),
			    "\"" BAD BAD BAD BAD "\""); /* Past the end. */
	assert_string_equal(quoted("\xc3\""), "\"" BAD "\\\"\"");
}

static void control_characters_are_escaped(void **state)
{
	assert_string_equal(quoted("\033\n\\\x7f\xc2\x9b\xe2\x80\xa8"),
			    "\"\\u001b\\u000a\\\\\\u007f\\u009b\\u2028\"");
}

static void check_numbers(void)
{
	assert_string_equal(written(0), "0.0");
	assert_string_equal(written(-1234567), "-1234567.0");
	assert_string_equal(written(-0.25), "-0.25");
	assert_string_equal(written(0.1 + 0.2), "0.30000000000000004");
	assert_string_equal(written(1.5e-7), "1.5e-07");
	assert_string_equal(written(1e300), "1e+300");
}

static void numbers_read_back_the_same(void **state)
{
	check_numbers();
}

/* Pashto's decimal point takes two bytes. */
static void numbers_ignore_the_locale(void **state)
{
	static const char *const names[] = { "de_DE", "ps_AF" };

	scratch_write("locales/keep", "%s", "");
	setenv("LOCPATH", scratch_path("locales"), 1);
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		assert_ok(system(
			test_format("localedef -f UTF-8 -i %s $LOCPATH/%s", names[i], names[i])));
		assert_non_null(setlocale(LC_NUMERIC, names[i]));
		assert_null(strchr(test_format("%.1f", 0.5), '.'));
		check_numbers();
	}
	setlocale(LC_NUMERIC, "C");
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(any_bytes_give_valid_utf8),
		TEST(control_characters_are_escaped),
		TEST(numbers_read_back_the_same),
		TEST(numbers_ignore_the_locale),
	};

	sandbox_enter(arguments);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
