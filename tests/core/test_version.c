#include "support/support.h"

/* The library's version is the one in meson.build. */
static void headers_have_the_version_of_the_library(void **state)
{
	assert_string_equal(test_format("%d.%d.%d", ISOTOP_VERSION_MAJOR, ISOTOP_VERSION_MINOR,
					ISOTOP_VERSION_PATCH),
			    isotop_version());
}

static void at_least_holds_up_to_this_release(void **state)
{
	assert_true(ISOTOP_VERSION_AT_LEAST(ISOTOP_VERSION_MAJOR, ISOTOP_VERSION_MINOR));
	assert_true(ISOTOP_VERSION_AT_LEAST(ISOTOP_VERSION_MAJOR - 1, ISOTOP_VERSION_MINOR + 1));
	assert_false(ISOTOP_VERSION_AT_LEAST(ISOTOP_VERSION_MAJOR, ISOTOP_VERSION_MINOR + 1));
	assert_false(ISOTOP_VERSION_AT_LEAST(ISOTOP_VERSION_MAJOR + 1, 0));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(headers_have_the_version_of_the_library),
		TEST(at_least_holds_up_to_this_release),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
