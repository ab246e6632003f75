#include "fuzz.h"

#include <ftw.h>
#include <stdio.h>

#include "model/options.h"

const struct named_target fuzz_targets[] = {
	{ "proc_text", fuzz_proc_text },
	{ "own_proc", fuzz_own_proc },
	{ "process_files", fuzz_process_files },
	{ "swap_wait", fuzz_swap_wait },
	{ "proc_net", fuzz_proc_net },
	{ "sock_diag", fuzz_sock_diag },
	{ "task_messages", fuzz_task_messages },
	{ "task_feeds", fuzz_task_feeds },
	{ "nvml", fuzz_nvml },
	{ "journal", fuzz_journal },
	{ "geoip", fuzz_geoip },
	{ "options", fuzz_options },
	{ "query", fuzz_query },
	{ "arguments", fuzz_arguments },
	{ "writers", fuzz_writers },
	{ "machine", fuzz_machine },
	{ "diskstats", fuzz_diskstats },
	{ "mountinfo", fuzz_mountinfo },
	{ "rtnetlink", fuzz_rtnetlink },
	{ "power_supply", fuzz_power_supply },
	{ "engines", fuzz_engines },
	{ "system_files", fuzz_system_files },
	{ "recording", fuzz_recording },
	{ 0 },
};

void fuzz_fail(const char *what, const char *file, int line)
{
	fprintf(stderr, "%s:%d: failed: %s\n", file, line, what);
	abort();
}

bool fuzz_run(fuzz_target *target, const void *bytes, size_t length)
{
	CLEANUP(free_pointer) char *exact = malloc(GREATEST(length, 1));
	CLEANUP(free_pointer) char *text = calloc(length + 1, 1);

	check(exact && text);
	memcpy(exact, bytes, length);
	memcpy(text, bytes, length);
	return target((struct input){ exact, text, length });
}

struct isotop_options *default_options(void)
{
	static struct isotop_options *original;
	struct isotop_options *copy;

	check(original || isotop_options_new(&original) == 0);
	check(options_copy(original, &copy) == 0);
	return copy;
}

bool may_name_a_file(const char *text)
{
	return strcasestr(text, "_root") || strcasestr(text, "-root") || strcasestr(text, "hold");
}

void folder_make(struct buffer *path)
{
	const char *temporary = getenv("TMPDIR");

	buffer_format(path, "%s/isotop-fuzz-XXXXXX", temporary ? temporary : "/tmp");
	check(path->text && mkdtemp(path->text));
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	return remove(path);
}

void folder_remove(struct buffer *path)
{
	check(nftw(path->text, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) == 0);
	buffer_free(path);
}

const char *next_setting(char **text, const char **value)
{
	char *line = *text && **text ? strsep(text, "\n") : NULL;
	const char *key = strsep(&line, "=");

	*value = line;
	return key;
}
