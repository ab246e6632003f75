#include "support/frame_paths.h"

static const char *const settings[] = { "frame_path=procfs", "frame_path=cpuclock" };
static size_t turn;

const char *frame_path_setting(void)
{
	return settings[turn];
}

int run_on_each_frame_path(const struct CMUnitTest *tests, size_t count)
{
	int failures = 0;

	for (turn = 0; turn < COUNT_OF(settings); turn++) {
		print_message("%s\n", settings[turn]);
		failures += _cmocka_run_group_tests(settings[turn], tests, count, NULL, NULL);
	}
	return failures;
}
