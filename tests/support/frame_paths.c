#include "support/frame_paths.h"

static const char *setting = "frame_path=auto";

const char *frame_path_setting(void)
{
	return setting;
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

static int run_on(const char *path, const struct CMUnitTest *tests, size_t count)
{
	setting = path;
	print_message("%s\n", setting);
	return _cmocka_run_group_tests(setting, tests, count, NULL, NULL);
}

int run_on_each_frame_path(const struct CMUnitTest *tests, size_t count)
{
	int failures = run_on("frame_path=procfs", tests, count);

	failures += run_on("frame_path=cpuclock", tests, count);
	return failures + (bpf_is_possible() ? run_on("frame_path=bpf", tests, count) : 0);
}

/* By `auto`, as some of these tests become another user or bring their own proc root. */
int run_with_and_without_bpf(const struct CMUnitTest *tests, size_t count)
{
	int failures = run_on("frame_path=cpuclock", tests, count);

	return failures + (bpf_is_possible() ? run_on("frame_path=auto", tests, count) : 0);
}
