#include <ftw.h>
#include <sys/stat.h>

#include "os/procfs.h"
#include "support/support.h"
#include "util/arena.h"
#include "util/buffer.h"

static struct arena texts;
static const char *folder;

void sandbox_enter(char **arguments)
{
	if (getenv("ISOTOP_SANDBOX"))
		return;
	execl(SOURCE_ROOT "/tests/sandbox", "sandbox", arguments[0], arguments[1], NULL);
	perror(SOURCE_ROOT "/tests/sandbox");
	exit(1);
}

void skip_unless_root(const char *why)
{
	const char *sandbox = getenv("ISOTOP_SANDBOX");

	if (geteuid() == 0 && !(sandbox && strcmp(sandbox, "user") == 0))
		return;
	print_message("needs root: %s\n", why);
	skip();
}

__attribute__((format(printf, 1, 0))) static const char *keep(const char *format, va_list arguments)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };

	buffer_vformat(&text, format, arguments);
	return arena_copy(&texts, buffer_text(&text));
}

const char *test_format(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	const char *text = keep(format, arguments);

	va_end(arguments);
	return text;
}

const char *scratch_path(const char *format, ...)
{
	va_list arguments;

	if (!folder) {
		/* The guest's /var is on a share, where no path can be followed from the cache
		 * alone. */
		char name[32];

		snprintf(name, sizeof(name), "%s/isotop-test-XXXXXX",
			 getenv("ISOTOP_VM") ? "/scratch" : "/var/tmp");
		require(mkdtemp(name) && chmod(name, 0755) == 0);
		folder = arena_copy(&texts, name);
	}
	va_start(arguments, format);
	const char *name = keep(format, arguments);

	va_end(arguments);
	return test_format("%s/%s", folder, name);
}

void scratch_write_bytes(const char *name, const void *bytes, size_t length)
{
	char *path = (char *)scratch_path("%s", name);

	for (char *slash = path + strlen(folder); (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		require(mkdir(path, 0755) == 0 || errno == EEXIST);
		*slash = '/';
	}

	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);

	require(fd >= 0 && write(fd, bytes, length) == (ssize_t)length && close(fd) == 0);
}

void scratch_write(const char *name, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	const char *text = keep(format, arguments);

	va_end(arguments);
	scratch_write_bytes(name, text, strlen(text));
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	remove(path);
	return 0;
}

void scratch_remove(void)
{
	if (folder)
		nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
	folder = NULL;
	arena_free(&texts);
}

size_t count_entries(const char *path)
{
	CLEANUP(directory_close) struct directory listing;
	struct directory_entry entry;
	size_t count = 0;

	directory_open(&listing, AT_FDCWD, path);
	while (directory_next(&listing, &entry))
		count++;
	return count;
}

bool other_threads_sleep(void)
{
	CLEANUP(directory_close) struct directory tasks;
	CLEANUP(buffer_free) struct buffer stat = { 0 };
	struct directory_entry task;
	bool asleep = true;

	require(directory_open(&tasks, AT_FDCWD, "/proc/self/task") == 0);
	while (directory_next(&tasks, &task)) {
		if (task.number != getpid() &&
		    file_read(tasks.fd, proc_path(task.number, "stat").text, &stat) == 0)
			asleep &= strrchr(stat.text, ')')[2] == 'S';
	}
	return asleep;
}

size_t count_threads(const char *prefix)
{
	CLEANUP(directory_close) struct directory tasks;
	CLEANUP(buffer_free) struct buffer name = { 0 };
	struct directory_entry task;
	size_t count = 0;

	directory_open(&tasks, AT_FDCWD, "/proc/self/task");
	while (directory_next(&tasks, &task)) {
		if (file_read(tasks.fd, test_format("%s/comm", task.name), &name) == 0)
			count += strncmp(name.text, prefix, strlen(prefix)) == 0;
	}
	return count;
}
