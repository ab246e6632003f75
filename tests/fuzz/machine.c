/*
 * The input is the files of a made-up machine, which is sampled with the sources that it demands.
 * A line "== NAME" starts a file. "== options" starts settings, "== nvml" the driver's answers, and
 * "== sample" takes a sample between two versions of the files.
 */
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include "fuzz.h"
#include "model/options.h"
#include "model/schema.h"
#include "os/clock.h"
#include "util/rate.h"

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

/* Only sources, budgets, limits and pids: the other options would lead away from the machine. */
static bool may_set(const struct isotop_schema *schema, const char *key)
{
	const struct isotop_option *option = schema_find_option(schema, key);

	return strcmp(key, "demand") == 0 || strcmp(key, "scope.pids") == 0 ||
	       strcmp(key, "scope.tree") == 0 || (option && option->maximum && strchr(key, '.'));
}

static void set_options(struct machine *machine, char *text)
{
	const struct isotop_schema *schema = isotop_options_schema(machine->options);

	for (const char *key, *value; (key = next_setting(&text, &value));) {
		if (may_set(schema, key))
			isotop_options_set(machine->options, key, value);
	}
}

static void set_path(struct machine *machine, const char *key, const char *name)
{
	CLEANUP(buffer_free) struct buffer path = { 0 };

	buffer_format(&path, "%s/%s", machine->root.text, name);
	check(isotop_options_set(machine->options, key, buffer_text(&path)) == 0);
}

/* Set once, as looking up the names is slow. */
static struct isotop_options *common_options(void)
{
	static struct isotop_options *original;
	struct isotop_options *copy;

	if (!original) {
		original = default_options();
		check(isotop_options_set(original, "period_ms", "3600000") == 0);
		check(isotop_options_set(original, "without", "all,journal,life_events") == 0);
	}
	check(options_copy(original, &copy) == 0);
	return copy;
}

static void start(struct machine *machine)
{
	hurry_begin();
	folder_make(&machine->root);
	machine->options = common_options();
	add_file(machine, (char[]){ "proc/uptime" }, "", 0);
	add_file(machine, (char[]){ "sys/empty" }, "", 0);
	set_path(machine, "proc_root", "proc");
	set_path(machine, "sys_root", "sys");
	set_path(machine, "locations.database", "geoip");
}

static void sample(struct machine *machine, bool is_last)
{
	struct isotop_snapshot *snapshot;

	if (!machine->collector && isotop_collector_new(machine->options, &machine->collector) < 0)
		return;
	/* Or else the rates of the last sample would only be repeated. */
	check(clock_sleep_until(isotop_now_ns() + RATE_SHORTEST_NS) == 0);
	check(isotop_collector_refresh(machine->collector, -1) == 0);
	check(isotop_collector_sample(machine->collector, &snapshot) == 0);
	if (is_last)
		check_writers(snapshot, NULL);
	machine->processes = isotop_snapshot_process_count(snapshot);
	isotop_snapshot_unref(snapshot);
}

static void finish(struct machine *machine)
{
	isotop_collector_free(machine->collector);
	isotop_options_free(machine->options);
	driver_load(NULL);
	folder_remove(&machine->root);
	hurry_end();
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
			sample(&machine, false);
		else if (text && strcmp(name, "options") == 0)
			set_options(&machine, text);
		else if (text && strcmp(name, "nvml") == 0)
			driver_load(text);
		else if (text)
			add_file(&machine, name, text, (size_t)(stop - text));
	}
	sample(&machine, true);
	finish(&machine);
	return machine.processes > 0;
}
