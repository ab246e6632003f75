/* The pids and users that the flags name, and that do not exist. */
#include <pwd.h>
#include <string.h>

#include "fail.h"
#include "views.h"

#define SEPARATORS ", \t\r\n"

static bool has_process(const struct isotop_snapshot *snapshot, const char *pid)
{
	return isotop_snapshot_find_process(snapshot, (int32_t)strtol(pid, NULL, 10)) !=
	       ISOTOP_NO_PROCESS;
}

/* A number needs no name, a pattern names nobody, and the filter takes a name in any case. */
static bool has_user(const struct isotop_snapshot *snapshot, const char *name)
{
	if (!name[strspn(name, "0123456789")] || strchr(name, '*'))
		return true;
	for (size_t i = 0; i < isotop_snapshot_process_count(snapshot); i++) {
		if (strcasecmp(isotop_snapshot_command(snapshot, i)->user, name) == 0)
			return true;
	}
	return getpwnam(name) != NULL;
}

/* Returns whether anything in the list exists. */
static bool report_list(const struct isotop_snapshot *snapshot, const char *list,
			bool (*exists)(const struct isotop_snapshot *, const char *),
			const char *complaint)
{
	char *words = allocated(strdup(list));
	bool any = false;

	for (char *rest = words, *word; (word = strtok_r(rest, SEPARATORS, &rest));) {
		if (exists(snapshot, word))
			any = true;
		else
			warn("%s '%s'", complaint, word);
	}
	free(words);
	return any;
}

bool report_absent(const struct arguments *arguments, const struct isotop_snapshot *snapshot)
{
	bool hides = isotop_snapshot_system(snapshot)->restricted == 1;
	bool found = true;

	if (arguments->pids) {
		report_list(snapshot, arguments->pids, has_process,
			    hides ? "no process that hidepid lets this user see has the pid" :
				    "no process has the pid");
		/* The descendants of one that has just exited count too. */
		found = isotop_snapshot_process_count(snapshot) > 0;
	}
	if (arguments->users)
		found &= report_list(snapshot, arguments->users, has_user, "there is no user");
	return found;
}
