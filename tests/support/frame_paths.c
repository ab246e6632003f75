#include "support/frame_paths.h"

static const char *const settings[] = { "frame_path=procfs", "frame_path=cpuclock",
					"frame_path=bpf" };
static size_t turn = COUNT_OF(settings);

const char *frame_path_setting(void)
{
	return turn < COUNT_OF(settings) ? settings[turn] : "frame_path=auto";
}

static void keep_message(void *data, enum isotop_log_level level, const char *message)
{
	snprintf(data, 256, "%s", message);
}

bool bpf_is_possible(void)
{
	struct isotop_options *options;
	struct isotop_collector *collector = NULL;
	char why[256] = "";

	require(isotop_options_new(&options) == 0 &&
		isotop_options_set(options, "frame_path", "bpf") == 0);
	isotop_options_set_log(options, keep_message, why);

	int error = isotop_collector_new(options, &collector);

	isotop_collector_free(collector);
	isotop_options_free(options);
	/* Where the machine has all that it takes, a program that does not load is our fault. */
	if (!error || strstr(why, "the BPF program"))
		return true;
	print_message("skipped: %s\n", why);
	return false;
}

static int run_from(size_t first, const struct CMUnitTest *tests, size_t count)
{
	int failures = 0;

	for (turn = first; turn < COUNT_OF(settings); turn++) {
		print_message("%s\n", settings[turn]);
		if (strstr(settings[turn], "bpf") && !bpf_is_possible())
			continue;
		failures += _cmocka_run_group_tests(settings[turn], tests, count, NULL, NULL);
	}
	return failures;
}

int run_on_each_frame_path(const struct CMUnitTest *tests, size_t count)
{
	return run_from(0, tests, count);
}

int run_with_and_without_bpf(const struct CMUnitTest *tests, size_t count)
{
	return run_from(1, tests, count);
}
