#include "fuzz.h"

#include <stdio.h>

#include "core/options.h"

const struct named_target fuzz_targets[] = {
	{ "proc_text", fuzz_proc_text },
	{ "proc_net", fuzz_proc_net },
	{ "sock_diag", fuzz_sock_diag },
	{ "task_messages", fuzz_task_messages },
	{ "journal", fuzz_journal },
	{ "geoip", fuzz_geoip },
	{ "options", fuzz_options },
	{ "query", fuzz_query },
	{ "writers", fuzz_writers },
	{ "machine", fuzz_machine },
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

const char *next_setting(char **text, const char **value)
{
	char *line = *text && **text ? strsep(text, "\n") : NULL;
	const char *key = strsep(&line, "=");

	*value = line;
	return key;
}
