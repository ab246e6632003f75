/*
 * The input is the files of a made-up machine, which is sampled with every source that reads files.
 * A line "== NAME" starts a file. "== options" starts settings, and "== sample" takes a sample
 * between two versions of the files.
 */
#include <fcntl.h>
#include <fnmatch.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

#include "core/schema.h"
#include "fuzz.h"

#define MARK "\n== "
#define LONGEST_NAME 200
#define MOST_SAMPLES 3

struct machine {
	struct buffer root;
	struct isotop_options *options;
	struct isotop_collector *collector;
	size_t samples;
	size_t processes; /* In the last sample. */
};

static bool is_link(const char *name)
{
	static const char *const links[] = { "proc/*/fd/*", "proc/*/exe", "proc/*/cwd",
					     "proc/*/ns/net" };

	for (size_t i = 0; i < COUNT_OF(links); i++) {
		if (fnmatch(links[i], name, FNM_PATHNAME) == 0)
			return true;
	}
	return false;
}

/* Make the folders above a file, through no link. Leaves `name` at the file's own name. */
static int open_parent(const struct machine *machine, char **name)
{
	int folder = open(machine->root.text, O_DIRECTORY | O_CLOEXEC);

	while (folder >= 0 && strchr(*name, '/')) {
		CLEANUP(close_fd) int above = folder;
		const char *step = strsep(name, "/");

		mkdirat(above, step, 0700);
		folder = openat(above, step, O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	}
	return folder;
}

/* A link stays in the machine's folder, but for a GPU, which the library knows by its path. */
static void add_link(const struct machine *machine, int folder, const char *name, const char *text)
{
	CLEANUP(buffer_free) struct buffer target = { 0 };
	bool moved = *text == '/' && fnmatch("/dev/dri/renderD9??", text, FNM_PATHNAME) != 0;

	buffer_format(&target, "%s%s", moved ? machine->root.text : "", text);
	if (!strstr(text, "..") && symlinkat(buffer_text(&target), folder, name) < 0)
		check(errno != ENOSPC);
}

static void add_file(const struct machine *machine, char *name, const char *text, size_t length)
{
	bool linked = is_link(name);
	bool inside = !strstr(name, "..") && strlen(name) <= LONGEST_NAME;
	CLEANUP(close_fd) int folder = inside ? open_parent(machine, &name) : -1;

	if (folder < 0)
		return;
	unlinkat(folder, name, 0);
	if (linked) {
		add_link(machine, folder, name, text);
		return;
	}

	CLEANUP(close_fd) int file = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL, 0600);

	check(file < 0 || write(file, text, length) == (ssize_t)length);
}

/* Only budgets, limits and pids: the other options would lead away from the machine. */
static void set_options(struct machine *machine, char *text)
{
	const struct isotop_schema *schema = isotop_options_schema(machine->options);

	for (const char *key, *value; (key = next_setting(&text, &value));) {
		const struct isotop_option *option = schema_find_option(schema, key);

		if (option && strchr(key, '.') &&
		    (option->maximum || strcmp(key, "scope.pids") == 0 ||
		     strcmp(key, "scope.tree") == 0))
			isotop_options_set(machine->options, key, value);
	}
}

static void set_path(struct machine *machine, const char *key, const char *name)
{
	CLEANUP(buffer_free) struct buffer path = { 0 };

	buffer_format(&path, "%s/%s", machine->root.text, name);
	check(isotop_options_set(machine->options, key, buffer_text(&path)) == 0);
}

static void start(struct machine *machine)
{
	const char *temporary = getenv("TMPDIR");

	buffer_format(&machine->root, "%s/isotop-fuzz-XXXXXX", temporary ? temporary : "/tmp");
	check(machine->root.text && mkdtemp(machine->root.text));
	machine->options = default_options();
	add_file(machine, (char[]){ "proc/uptime" }, "", 0);
	add_file(machine, (char[]){ "sys/empty" }, "", 0);
	set_path(machine, "proc_root", "proc");
	set_path(machine, "sys_root", "sys");
	set_path(machine, "locations.database", "geoip");
	check(isotop_options_set(machine->options, "gpu_memory.nvml_library", "libabsent.so") == 0);
	check(isotop_options_set(machine->options, "demand", "all") == 0);
	check(isotop_options_set(machine->options, "without", "journal,life_events") == 0);
}

static void sample(struct machine *machine)
{
	struct isotop_snapshot *snapshot;

	if (!machine->collector && isotop_collector_new(machine->options, &machine->collector) < 0)
		return;
	check(isotop_collector_refresh(machine->collector, -1) == 0);
	check(isotop_collector_sample(machine->collector, &snapshot) == 0);
	check_writers(snapshot, NULL);
	machine->processes = isotop_snapshot_process_count(snapshot);
	isotop_snapshot_unref(snapshot);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	return remove(path);
}

bool fuzz_machine(struct input input)
{
	struct machine machine = { 0 };
	char *end = input.text + input.length;

	start(&machine);
	for (char *mark = memmem(input.text, input.length, MARK, strlen(MARK)); mark;) {
		char *name = mark + strlen(MARK);

		mark = memmem(name, (size_t)(end - name), MARK, strlen(MARK));

		char *stop = mark ? mark : end;
		char *text = memchr(name, '\n', (size_t)(stop - name));

		*stop = '\0';
		if (text)
			*text++ = '\0';
		if (strcmp(name, "sample") == 0 && ++machine.samples < MOST_SAMPLES)
			sample(&machine);
		else if (text && strcmp(name, "options") == 0)
			set_options(&machine, text);
		else if (text)
			add_file(&machine, name, text, (size_t)(stop - text));
	}
	sample(&machine);
	isotop_collector_free(machine.collector);
	isotop_options_free(machine.options);
	check(nftw(machine.root.text, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) == 0);
	buffer_free(&machine.root);
	return machine.processes > 0;
}
