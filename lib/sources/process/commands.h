/* What `commands` shares with other sources, and its parser. */
#pragma once

#include <isotop/commands.h>

#include "os/cgroup.h"
#include "scan/scan.h"

/* Its cgroups from cgroup_pack(), if `commands` is on and has read them; or NULL. */
const char *commands_membership(const struct isotop_scan *scan, size_t process);

/* Copy a part of a cgroup's path into a column, and return its state. An empty name is none. */
uint8_t commands_set_name(struct isotop_scan *scan, struct cgroup_name name, const char **column);

/* The arguments are the first `length` bytes, with a NUL between one and the next. */
struct command_line {
	size_t length;
	size_t count;
	bool truncated;
};

/* Parse /proc/PID/cmdline, of which at most `limit` bytes are wanted. */
struct command_line command_line_parse(const char *bytes, size_t length, size_t limit);

/* A piece of one of the texts that program_name_find() was given. No NUL need follow it. */
struct program_name {
	const char *text;
	size_t length;
};

/* The whole of a process's name, from its executable's path and its parsed command line. */
struct program_name program_name_find(const char *name, const char *exe_path, const char *bytes,
				      struct command_line line);
