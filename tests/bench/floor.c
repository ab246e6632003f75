/*
 * The system calls that a measure needs, with nothing parsed, and no descriptor held between
 * samples, as a library that leaves its host's descriptors alone must do.
 *
 * floor files INTERVAL_MS SAMPLES: the owner, `io` and `stat` of every process.
 * floor clocks INTERVAL_MS SAMPLES: every CPU clock, and the same of the processes that have run.
 * floor descriptors: one pass over every `stat` and link, each file's status, each pipe's
 * direction.
 */
#include <dirent.h>
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <unistd.h>

#include "timing.h"

#define MOST_PROCESSES 262144

struct process {
	char name[12];
	clockid_t clock;
	struct timespec used;
};

static struct process processes[MOST_PROCESSES];
static size_t process_count;
static int proc;

static void list_processes(void)
{
	DIR *folder = opendir("/proc");

	if (!folder)
		err(1, "/proc");
	for (struct dirent *entry; (entry = readdir(folder)) && process_count < MOST_PROCESSES;) {
		struct process *process = &processes[process_count];
		int pid = atoi(entry->d_name);

		snprintf(process->name, sizeof(process->name), "%d", pid);
		process_count += pid > 0 && clock_getcpuclockid(pid, &process->clock) == 0;
	}
	proc = dirfd(folder);
}

static int open_in(const struct process *process, const char *name)
{
	char path[32];

	strcpy(stpcpy(stpcpy(path, process->name), "/"), name); /* NOLINT: both are short. */
	return openat(proc, path, O_RDONLY);
}

static bool read_in(const struct process *process, const char *name)
{
	char text[4096];
	int fd = open_in(process, name);
	bool done = read(fd, text, sizeof(text)) > 0;

	close(fd);
	return done;
}

static bool read_files(const struct process *process)
{
	struct stat folder;

	return fstatat(proc, process->name, &folder, 0) == 0 && read_in(process, "io") &&
	       read_in(process, "stat");
}

static bool read_files_if_run(struct process *process)
{
	struct timespec before = process->used;

	return clock_gettime(process->clock, &process->used) == 0 &&
	       (memcmp(&before, &process->used, sizeof(before)) == 0 || read_files(process));
}

static size_t sample(bool by_clock)
{
	size_t seen = 0;

	for (size_t i = 0; i < process_count; i++)
		seen += by_clock ? read_files_if_run(&processes[i]) : read_files(&processes[i]);
	return seen;
}

static void time_samples(bool by_clock, double interval_ms, int samples)
{
	list_processes();

	size_t seen = sample(by_clock);
	struct pace pace = pace_start(interval_ms);

	while (pace.samples < samples) {
		pace_begin_sample(&pace);
		seen = sample(by_clock);
		pace_end_sample(&pace);
	}
	printf("{\"processes\": %zu, ", seen);
	pace_print(&pace);
	puts("}");
}

static bool read_descriptor(int links, const char *name)
{
	char link[PATH_MAX];
	struct statx file;
	struct stat end;

	if (readlinkat(links, name, link, sizeof(link)) <= 0)
		return false;
	if (link[0] == '/')
		return statx(links, name, AT_STATX_DONT_SYNC, STATX_SIZE | STATX_NLINK, &file) == 0;
	return link[0] != 'p' || fstatat(links, name, &end, AT_SYMLINK_NOFOLLOW) == 0;
}

static void time_descriptors(void)
{
	double began_ms = clock_ms(CLOCK_MONOTONIC);
	size_t seen = 0;

	list_processes();
	for (size_t i = 0; i < process_count; i++) {
		DIR *links = read_in(&processes[i], "stat") ?
				     fdopendir(open_in(&processes[i], "fd")) :
				     NULL;

		if (!links)
			continue;
		for (struct dirent *entry; (entry = readdir(links));)
			seen += entry->d_name[0] != '.' &&
				read_descriptor(dirfd(links), entry->d_name);
		closedir(links);
	}
	printf("{\"descriptors\": %zu, \"pass_ms\": %.2f}\n", seen,
	       clock_ms(CLOCK_MONOTONIC) - began_ms);
}

int main(int count, char **arguments)
{
	bool by_clock = count == 4 && strcmp(arguments[1], "clocks") == 0;

	if (by_clock || (count == 4 && strcmp(arguments[1], "files") == 0))
		time_samples(by_clock, atof(arguments[2]), atoi(arguments[3]));
	else if (count == 2 && strcmp(arguments[1], "descriptors") == 0)
		time_descriptors();
	else
		errx(2, "usage: floor files|clocks INTERVAL_MS SAMPLES | descriptors");
	return 0;
}
