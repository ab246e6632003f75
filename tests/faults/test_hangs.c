/* Reads that hang in the kernel, behind a FUSE daemon that is stopped. */
#include <dlfcn.h>

#include "faults/marked.h"
#include "os/file.h"
#include "support/fuse.h"

static bool is_stalled(const struct isotop_snapshot *snapshot, const char *source)
{
	return strcmp(status_of(snapshot, source)->state, "stalled") == 0;
}

/* A process that starts now gets its command, socket and file. */
static bool finds(struct isotop_collector *collector, const struct child *newcomer)
{
	struct sightings seen = { 0 };

	check_marks(refreshed(collector), newcomer->pid, &seen);
	return seen.commands == 1 && seen.sockets == 1 && seen.files == 1;
}

static void assert_all_else_stays_fresh(struct isotop_collector *collector)
{
	for (int i = 0; i < 3; i++) {
		struct child *newcomer = child_start(mark_child, NULL);

		wait_until(finds(collector, newcomer));
		child_stop(newcomer);
	}
}

static void hold_open(struct child *self)
{
	require(open(self->argument, O_RDONLY) >= 0);
}

static void open_file_of_a_stopped_daemon_hangs_no_source(void **state)
{
	scratch_write("file", "\n");

	struct child *daemon = fuse_cover(scratch_path("file"));
	struct child *holder = child_start(hold_open, daemon->argument);
	struct isotop_collector *collector = COLLECTOR("demand=all", "deadline_ms=86400000");

	child_freeze(daemon);

	struct isotop_snapshot *snapshot = settled(collector);
	const struct isotop_file *file;
	size_t found = 0;

	for (size_t i = 0; (file = isotop_snapshot_file(snapshot, i)); i++)
		found += file->pid == holder->pid && file->size_bytes == FUSE_FILE_BYTES;
	assert_int_equal(found, 1);
	assert_all_else_stays_fresh(collector);
	fuse_release(daemon);
}

static void hung_file_stalls_its_source_alone_until_it_answers(void **state)
{
	struct isotop_collector *collector = COLLECTOR("demand=softirqs", "deadline_ms=1000");
	struct isotop_snapshot *snapshot = refreshed(collector);
	const struct isotop_table *table =
		isotop_schema_find_table(isotop_snapshot_schema(snapshot), "softirqs");
	size_t rows = isotop_snapshot_row_count(snapshot, table);
	struct child *daemon = fuse_cover("/proc/softirqs");

	child_freeze(daemon);
	snapshot = refreshed(collector);
	assert_true(is_stalled(snapshot, "softirqs"));
	assert_contains(isotop_snapshot_sampler(snapshot)->status, "softirqs");
	assert_true(rows > 0 && isotop_snapshot_row_count(snapshot, table) == rows);
	assert_all_else_stays_fresh(collector);
	wait_until(count_threads("isotop-scan") == 2);

	fuse_release(daemon);
	wait_until(!isotop_snapshot_sampler(snapshot = refreshed(collector))->stalled);
	assert_string_equal(status_of(snapshot, "softirqs")->state, "active");
	wait_until(count_threads("isotop-scan") == 1);
}

static void hung_command_line_costs_only_its_process(void **state)
{
	struct child *victim = child_start(NULL, NULL);
	struct child *daemon = fuse_cover(test_format("/proc/%d/cmdline", victim->pid));
	struct isotop_collector *collector = COLLECTOR(NULL);

	child_freeze(daemon);

	struct isotop_snapshot *snapshot = refreshed(collector);

	assert_contains(status_of(snapshot, "commands")->reason,
			test_format("pid %d", victim->pid));
	assert_state(
		isotop_snapshot_command(snapshot, index_of(snapshot, victim->pid))->command_state,
		"unreadable");
	assert_all_else_stays_fresh(collector);
	wait_until(count_threads("isotop-commands") == 2);

	fuse_release(daemon);
	wait_until(strstr(
		isotop_snapshot_command(refreshed(collector), index_of(snapshot, victim->pid))
			->command,
		"test_hangs"));
}

static void use_and_unload(struct child *self)
{
	void *library = dlopen(BUILD_ROOT "/lib/libisotop.so.1", RTLD_NOW | RTLD_LOCAL);
	__typeof__(isotop_collector_new) *make;
	__typeof__(isotop_collector_set_demand) *demand;
	__typeof__(isotop_collector_refresh) *refresh;
	__typeof__(isotop_collector_free) *release;
	struct isotop_collector *collector;

	require(library);
	*(void **)&make = dlsym(library, "isotop_collector_new");
	*(void **)&demand = dlsym(library, "isotop_collector_set_demand");
	*(void **)&refresh = dlsym(library, "isotop_collector_refresh");
	*(void **)&release = dlsym(library, "isotop_collector_free");
	require(make(NULL, &collector) == 0 && demand(collector, ISOTOP_SOURCE_SOFTIRQS) == 0);
	require(refresh(collector, 0) == -ETIMEDOUT);
	child_pause(self);
	require(release(collector) == 0 && dlclose(library) == 0);
	wait_until(count_threads("isotop-") == 1);
	child_pause(self);
	wait_until(count_threads("isotop-") == 0);
}

static bool has_thread_in_fuse(pid_t pid)
{
	CLEANUP(directory_close) struct directory tasks;
	CLEANUP(buffer_free) struct buffer channel = { 0 };
	struct directory_entry task;

	directory_open(&tasks, AT_FDCWD, test_format("/proc/%d/task", pid));
	while (directory_next(&tasks, &task)) {
		file_read(tasks.fd, test_format("%s/wchan", task.name), &channel);
		if (strstr(buffer_text(&channel), "request") ||
		    strstr(buffer_text(&channel), "fuse"))
			return true;
	}
	return false;
}

static void free_and_dlclose_survive_a_read_that_returns_later(void **state)
{
	struct child *daemon = fuse_cover("/proc/softirqs");

	child_freeze(daemon);

	struct child *host = child_start(use_and_unload, NULL);

	wait_until(has_thread_in_fuse(host->pid));
	child_step(host);
	fuse_release(daemon);
	child_step(host);
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(open_file_of_a_stopped_daemon_hangs_no_source),
		TEST(hung_file_stalls_its_source_alone_until_it_answers),
		TEST(hung_command_line_costs_only_its_process),
		TEST(free_and_dlclose_survive_a_read_that_returns_later),
	};

	sandbox_enter(arguments);
	marks_init(arguments);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
