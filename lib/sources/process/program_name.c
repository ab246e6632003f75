/*
 * The kernel names a process after the file that it was started by, and keeps 15 bytes of that
 * name. A name of just that length is completed from the first place that has a file name with the
 * same beginning: argument 0, which knows of a symbolic link; the executable, which outlasts a
 * rewritten title; or the next few arguments, where an interpreter is given its script.
 */
#include "sources/process/commands.h"

#define KEPT_NAME_BYTES 15

/* The kernel follows up to five interpreters, and each can bring an option. */
#define LAST_SCRIPT_POSITION 10

static struct program_name file_name_in(const char *path, size_t length, const char *name)
{
	const char *slash = memrchr(path, '/', length);
	const char *start = slash ? slash + 1 : path;

	length -= (size_t)(start - path);
	/* The marks of a login shell, and of a daemon that systemd must leave running. */
	if (length && *start != *name && (*start == '-' || *start == '@')) {
		start++;
		length--;
	}
	if (length < KEPT_NAME_BYTES || memcmp(start, name, KEPT_NAME_BYTES) != 0)
		return (struct program_name){ 0 };
	return (struct program_name){ start, length };
}

/*
 * A lone argument can be a title, as "NAME: idle" or "/bin/NAME --type=x". The name then ends at a
 * space, unless the executable shows that the space belongs to the name.
 */
static struct program_name name_in_title(const char *title, const char *end, const char *name,
					 struct program_name exe)
{
	for (const char *start = title;
	     (start = memmem(start, (size_t)(end - start), name, KEPT_NAME_BYTES)); start++) {
		bool is_exe = exe.length && exe.length <= (size_t)(end - start) &&
			      memcmp(start, exe.text, exe.length) == 0;
		const char *known = start + (is_exe ? exe.length : KEPT_NAME_BYTES);
		const char *stop = known;

		if (start > title && !strchr(start == title + 1 ? "/-@" : "/", start[-1]))
			continue;
		while (stop < end && *stop != ' ' && *stop != '/')
			stop++;
		if (stop < end && *stop == '/')
			continue;
		if (stop < end && stop > known && stop[-1] == ':')
			stop--;
		return (struct program_name){ start, (size_t)(stop - start) };
	}
	return (struct program_name){ 0 };
}

struct program_name program_name_find(const char *name, const char *exe_path, const char *bytes,
				      struct command_line line)
{
	const struct program_name cut = { name, strlen(name) };

	if (cut.length != KEPT_NAME_BYTES)
		return cut;

	struct program_name exe = file_name_in(exe_path, strlen(exe_path), name);

	for (size_t position = 0, start = 0;
	     position < line.count && position <= LAST_SCRIPT_POSITION; position++) {
		const char *argument = bytes + start;
		size_t length = strnlen(argument, line.length - start);
		struct program_name found =
			line.count == 1 ? name_in_title(argument, argument + length, name, exe) :
					  file_name_in(argument, length, name);

		if (found.length &&
		    !(line.truncated && found.text + found.length == bytes + line.length))
			return found;
		if (exe.length)
			break;
		start += length + 1;
	}
	return exe.length ? exe : cut;
}
