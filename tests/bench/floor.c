/*
 * The system calls that a measure needs, with nothing parsed, and no descriptor held between
 * samples, as a library that leaves its host's descriptors alone must do.
 *
 * floor files INTERVAL_MS SAMPLES: the machine's files, and the owner, `io` and `stat` of every
 * process.
 *
 * floor clocks INTERVAL_MS SAMPLES: every CPU clock, the same files and `statm` of the processes
 * that have run, and `stat` of the others every two seconds.
 *
 * floor cycles INTERVAL_MS SAMPLES: as `clocks`, and in every other sample what the default sources
 * ask again to keep their documented ages. That leaves out the locks that only `fdinfo`
 * shows, the files of cgroups, the sockets of other network namespaces and the links of sockets.
 *
 * floor descriptors: one sample, and one pass over every link, each file's status, each pipe's
 * direction and the Unix sockets.
 */
#include <dirent.h>
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <search.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <unistd.h>

#include "timing.h"

#define MOST_PROCESSES 262144
#define MOST_DESCRIPTORS (1 << 20)
#define IDLE_AGE_MS 2000   /* The default of max_idle_age_ms. */
#define CYCLES_PER_LIST 15 /* descriptors.max_idle_age_ms, in periods. */
#define IDLE_BUDGET 65536  /* The default of open_files.idle_budget. */

struct process {
	char name[12];
	clockid_t clock;
	struct timespec used;
	bool has_run;	       /* Since the last cycle. */
	bool is_fresh;	       /* It has been read since its last turn. */
	bool stands_for_netns; /* It is the first in its network namespace. */
	size_t first_fd;       /* In `descriptors`. */
	size_t fd_count;
};

/* One that is not a socket. */
struct descriptor {
	char name[12];
	bool is_first;	 /* Of those of one regular file. */
	char *file_name; /* If that is in the folder `files`, where it is cheaper to look up. */
};

static struct process processes[MOST_PROCESSES];
static size_t process_count;
static int proc;
static struct descriptor descriptors[MOST_DESCRIPTORS];
static int files = -1;
static size_t socket_count; /* Of the last cycle. */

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

	if (clock_gettime(process->clock, &process->used) < 0)
		return false;
	if (memcmp(&before, &process->used, sizeof(before)) == 0)
		return true;
	process->has_run = process->is_fresh = true;
	return read_in(process, "statm") && read_files(process);
}

/* Others can renice a sleeper. They take turns, so that each is read once in the age. */
static void read_aged(void)
{
	static size_t done;
	size_t due = (size_t)(clock_ms(CLOCK_MONOTONIC) / IDLE_AGE_MS * (double)process_count);

	for (done = done ? done : due; process_count && done < due; done++) {
		if (!processes[done % process_count].is_fresh)
			read_in(&processes[done % process_count], "stat");
		processes[done % process_count].is_fresh = false;
	}
}

static size_t sample(bool by_clock)
{
	size_t seen = 0;

	for (size_t i = 0; i < process_count; i++)
		seen += by_clock ? read_files_if_run(&processes[i]) : read_files(&processes[i]);
	if (by_clock)
		read_aged();
	read_machine_files(proc);
	return seen;
}

static int compare_files(const void *one, const void *other)
{
	return memcmp(one, other, 2 * sizeof(uint64_t));
}

static bool is_first_sight(const struct stat *file)
{
	static void *known;
	uint64_t *key = calloc(2, sizeof(*key));

	if (!key)
		err(1, "calloc");
	key[0] = file->st_dev;
	key[1] = file->st_ino;
	return *(void **)tsearch(key, &known, compare_files) == key;
}

/* The first file on a tmpfs that has a name shows the folder of the crowd's files. */
static void note_file(struct descriptor *descriptor, const struct stat *file, char *path)
{
	static char *folder;
	char *slash = strrchr(path, '/');

	descriptor->is_first = is_first_sight(file);
	if (!file->st_nlink || strncmp(path, "/dev/shm/", strlen("/dev/shm/")) != 0)
		return;
	*slash = '\0';
	if (!folder && (folder = strdup(path)))
		files = open(folder, O_PATH);
	if (folder && strcmp(path, folder) == 0)
		descriptor->file_name = strdup(slash + 1);
}

static void list_descriptors(struct process *process)
{
	static size_t count;
	DIR *links = fdopendir(open_in(process, "fd"));
	int netns = open_in(process, "ns/net");
	struct stat status;

	process->stands_for_netns = fstat(netns, &status) == 0 && is_first_sight(&status);
	close(netns);
	process->first_fd = count;
	for (struct dirent *entry; links && count < MOST_DESCRIPTORS && (entry = readdir(links));) {
		char path[PATH_MAX] = "";
		struct stat file;

		if (readlinkat(dirfd(links), entry->d_name, path, sizeof(path) - 1) <= 0 ||
		    fstatat(dirfd(links), entry->d_name, &file, 0) < 0 || S_ISSOCK(file.st_mode))
			continue;
		snprintf(descriptors[count].name, sizeof(descriptors->name), "%.11s",
			 entry->d_name);
		if (S_ISREG(file.st_mode))
			note_file(&descriptors[count], &file, path);
		count++;
	}
	process->fd_count = count - process->first_fd;
	if (links)
		closedir(links);
}

/*
 * Others can move a process and write its files. If it has run, its links and its command line may
 * differ. The counts of a namespace's sockets are the cheapest sign of a new listener there.
 */
static size_t revisit(struct process *process, bool is_old, size_t budget)
{
	size_t looked_at = 0;
	bool reads_links = process->has_run || is_old;
	int links = -1;

	read_in(process, "cgroup");
	if (reads_links)
		read_in(process, "cmdline");
	if (process->stands_for_netns) {
		read_in(process, "net/sockstat");
		read_in(process, "net/sockstat6");
	}
	for (size_t i = 0; i < process->fd_count; i++) {
		const struct descriptor *next = &descriptors[process->first_fd + i];
		bool looks = next->is_first && (process->has_run || looked_at < budget);
		char link[PATH_MAX];
		struct statx file;

		if (links < 0 && (reads_links || (looks && !next->file_name)))
			links = open_in(process, "fd");
		if (reads_links && readlinkat(links, next->name, link, sizeof(link)) < 0)
			continue;
		looked_at +=
			looks && statx(next->file_name ? files : links,
				       next->file_name ? next->file_name : next->name,
				       AT_STATX_DONT_SYNC, STATX_SIZE | STATX_NLINK, &file) == 0;
	}
	if (links >= 0)
		close(links);
	process->has_run = false;
	return looked_at;
}

static void dump_sockets(const void *request, size_t size)
{
	static _Alignas(8) char reply[32768];
	int diag = socket(AF_NETLINK, SOCK_RAW, NETLINK_SOCK_DIAG);
	struct nlmsghdr header = { NLMSG_LENGTH(size), SOCK_DIAG_BY_FAMILY,
				   NLM_F_REQUEST | NLM_F_DUMP };

	memcpy(mempcpy(reply, &header, sizeof(header)), request, size);
	if (send(diag, reply, header.nlmsg_len, 0) < 0)
		err(1, "sock_diag");
	for (bool done = false; !done;) {
		ssize_t left = recv(diag, reply, sizeof(reply), 0);

		for (struct nlmsghdr *next = (void *)reply; !done && NLMSG_OK(next, left);
		     next = NLMSG_NEXT(next, left)) {
			if (next->nlmsg_type == NLMSG_ERROR)
				errx(1, "sock_diag has refused a dump");
			done = next->nlmsg_type == NLMSG_DONE;
			socket_count += !done;
		}
		if (left < 0)
			err(1, "sock_diag");
	}
	close(diag);
}

static void dump_unix_sockets(void)
{
	const struct unix_diag_req request = { AF_UNIX, .udiag_states = UINT32_MAX,
					       .udiag_show = UDIAG_SHOW_PEER | UDIAG_SHOW_RQLEN };

	dump_sockets(&request, sizeof(request));
}

/* Returns how many files it has looked at. */
static size_t cycle(void)
{
	const struct inet_diag_req_v2 tcp = { AF_INET, IPPROTO_TCP, 1 << (INET_DIAG_INFO - 1),
					      .idiag_states =
						      1 << TCP_ESTABLISHED | 1 << TCP_LISTEN };
	size_t looked_at = 0;

	for (size_t i = 0; i < process_count; i++)
		looked_at += revisit(&processes[i], i % CYCLES_PER_LIST == 0,
				     looked_at < IDLE_BUDGET ? IDLE_BUDGET - looked_at : 0);
	read_in(&(struct process){ .name = "." }, "locks");
	/* A crowd has one kind, and the kernel's counters would tell which. */
	socket_count = 0;
	dump_unix_sockets();
	if (socket_count < process_count)
		dump_sockets(&tcp, sizeof(tcp));
	return looked_at;
}

static void time_samples(bool by_clock, bool has_cycles, double interval_ms, int samples)
{
	list_processes();
	for (size_t i = 0; has_cycles && i < process_count; i++)
		list_descriptors(&processes[i]);

	size_t seen = sample(by_clock);
	size_t file_count = has_cycles ? cycle() : 0;
	struct pace pace = pace_start(interval_ms);

	while (pace.samples < samples) {
		pace_begin_sample(&pace);
		seen = sample(by_clock);
		if (has_cycles && pace.samples % 2)
			file_count = cycle();
		pace_end_sample(&pace);
	}
	printf("{\"processes\": %zu, \"files\": %zu, \"sockets\": %zu, ", seen, file_count,
	       socket_count);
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
		DIR *links =
			read_files(&processes[i]) ? fdopendir(open_in(&processes[i], "fd")) : NULL;

		if (!links)
			continue;
		for (struct dirent *entry; (entry = readdir(links));)
			seen += entry->d_name[0] != '.' &&
				read_descriptor(dirfd(links), entry->d_name);
		closedir(links);
	}
	dump_unix_sockets();
	printf("{\"descriptors\": %zu, \"pass_ms\": %.2f}\n", seen,
	       clock_ms(CLOCK_MONOTONIC) - began_ms);
}

int main(int count, char **arguments)
{
	bool has_cycles = count == 4 && strcmp(arguments[1], "cycles") == 0;
	bool by_clock = has_cycles || (count == 4 && strcmp(arguments[1], "clocks") == 0);

	if (by_clock || (count == 4 && strcmp(arguments[1], "files") == 0))
		time_samples(by_clock, has_cycles, atof(arguments[2]), atoi(arguments[3]));
	else if (count == 2 && strcmp(arguments[1], "descriptors") == 0)
		time_descriptors();
	else
		errx(2, "usage: floor files|clocks|cycles INTERVAL_MS SAMPLES | descriptors");
	return 0;
}
