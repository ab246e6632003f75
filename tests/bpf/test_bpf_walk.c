/* The BPF walk and its fingerprints. The tests of the walk's dependants run on it too. */
#include <pthread.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "bpf/fingerprints.h"
#include "support/holding.h"
#include "support/opens.h"

#define MANY 900
#define HIGH_FD 17000

static void hold_one(struct child *self)
{
	close_everything();
	open_as(3, self->argument, O_RDWR);
}

/* So many that they take the kernel several chunks. */
static void hold_every_kind(struct child *self)
{
	int ends[2];

	close_everything();
	require(pipe(ends) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	require(eventfd(0, 0) >= 0 && ftruncate(memfd_create("in memory", 0), 77) == 0);
	require(open("/", O_PATH) >= 0 && open("/proc/self/ns/net", O_RDONLY) >= 0);
	require(open("/dev/null", O_RDONLY) >= 0 && open("/proc/uptime", O_RDONLY) >= 0);
	for (int fd = 20; fd < 20 + MANY; fd++)
		open_as(fd, self->argument, O_RDWR);
}

static int refuse_descriptor_folders(const char *path)
{
	return strstr(path, "/fd") ? EIO : 0;
}

/* The list is read in each cycle, so that no row comes from a later look through /proc. */
static struct isotop_snapshot *walk(const char *frame_path, pid_t pid)
{
	return settled(COLLECTOR("without=all", "demand=open_files,pipes,sockets", frame_path,
				 "descriptors.max_idle_age_ms=0",
				 test_format("scope.pids=%d", pid)));
}

static void compare_table(const struct isotop_snapshot *links, const struct isotop_snapshot *bpf,
			  const char *name, size_t least)
{
	const struct isotop_table *table =
		isotop_schema_find_table(isotop_snapshot_schema(links), name);
	size_t count = isotop_snapshot_row_count(links, table);
	const struct isotop_column *column;

	require(count > 0 && count >= least);
	assert_int_equal(isotop_snapshot_row_count(bpf, table), count);
	for (size_t i = 0; (column = isotop_table_column(table, i / count)); i++) {
		union isotop_value a;
		union isotop_value b;

		assert_int_equal(isotop_snapshot_value(links, column, i % count, &a),
				 isotop_snapshot_value(bpf, column, i % count, &b));
		if (column->type == ISOTOP_TYPE_STRING ? strcmp(a.text, b.text) != 0 :
							 a.natural != b.natural)
			fail_msg("the walks differ on %s.%s", name, column->name);
	}
}

static void both_walks_give_the_same_rows(void **state)
{
	pid_t pid = child_start(hold_every_kind, (void *)scratch_path("a (deleted)"))->pid;
	struct isotop_snapshot *links = walk("frame_path=cpuclock", pid);
	struct isotop_snapshot *bpf = walk("frame_path=bpf", pid);

	compare_table(links, bpf, "files", MANY + 2);
	compare_table(links, bpf, "pipes", 1);
	compare_table(links, bpf, "sockets", 2);
	assert_int_equal(isotop_snapshot_open_files(bpf, 0)->fd_count, MANY + 10);
}

/* The program takes the folder's path from the file before, where that is right. */
static void hold_neighbours(struct child *self)
{
	char longest[256] = "";
	const char *const names[] = { "a",	 "longer",  "b",
				      "deleted", "c",	    memset(longest, 'n', 255),
				      "d",	 "in/e",    "f",
				      "bound",	 "bound",   "g",
				      "again/a", "again/b", "h" };

	close_everything();
	require(chdir(self->argument) == 0 && unshare(CLONE_NEWNS) == 0);
	require(mkdir("in", 0700) == 0 && mkdir("again", 0700) == 0);
	require(close(creat("bound", 0600)) == 0 && close(creat("source of it", 0600)) == 0);
	require(mount("source of it", "bound", NULL, MS_BIND, NULL) == 0);
	require(mount(".", "again", NULL, MS_BIND, NULL) == 0);
	for (size_t i = 0; i < COUNT_OF(names); i++)
		require(open(names[i], O_RDWR | O_CREAT, 0600) >= 0);
	require(unlink("deleted") == 0);
}

static void files_that_follow_each_other_have_their_own_paths(void **state)
{
	const char *folder = scratch_path("neighbours");

	require(mkdir(folder, 0700) == 0);

	pid_t pid = child_start(hold_neighbours, (void *)folder)->pid;

	compare_table(walk("frame_path=cpuclock", pid), walk("frame_path=bpf", pid), "files", 15);
}

static void *open_in_own_table(void *child)
{
	struct child *self = child;

	require(unshare(CLONE_FILES) == 0);
	open_as(4, self->argument, O_RDWR);
	child_pause(self);
	return NULL;
}

static void hold_one_and_another_in_a_thread(struct child *self)
{
	pthread_t thread;

	hold_one(self);
	require(pthread_create(&thread, NULL, open_in_own_table, self) == 0);
	pthread_join(thread, NULL);
}

static void hold_nothing(struct child *self)
{
	close_everything();
}

static void hold_every_kind_and_spin(struct child *self)
{
	hold_every_kind(self);
	child_pause(self);
	child_spin(0.1);
}

/* Only the first walk with no scope makes that pass. A busy process is read out of its turn. */
static void one_pass_over_all_tasks_gives_each_its_own(void **state)
{
	static const struct {
		pid_t pid;
		child_body body;
		uint32_t files; /* Less /proc/uptime, which only its link describes. */
	} crowd[] = {
		{ 1030, hold_every_kind, MANY + 1 },
		{ 1000, hold_one_and_another_in_a_thread, 1 },
		{ 1020, hold_nothing, 0 },
		{ 1040, hold_every_kind_and_spin, MANY + 1 },
		{ 1050, hold_one, 1 },
	};
	struct child *children[COUNT_OF(crowd)];

	for (size_t i = 0; i < COUNT_OF(crowd); i++)
		children[i] = child_start_as(crowd[i].pid, crowd[i].body,
					     (void *)scratch_path("%d", crowd[i].pid));

	struct isotop_collector *collector = COLLECTOR("without=all", "frame_path=bpf");

	settled(collector);
	child_step(children[3]);
	sample(collector);
	opens_hook(refuse_descriptor_folders);
	assert_ok(isotop_collector_set_demand(collector, ISOTOP_SOURCE_OPEN_FILES));

	struct isotop_snapshot *snapshot;

	/* The demand has started the first walk. A refresh could ask for a second. */
	wait_until(isotop_snapshot_file_count(snapshot = sample(collector)) > 0);
	for (size_t i = 0; i < COUNT_OF(crowd); i++) {
		const struct isotop_file *file;
		uint32_t count = 0;

		for (size_t j = 0; (file = isotop_snapshot_file(snapshot, j)); j++) {
			if (file->pid != crowd[i].pid)
				continue;
			count++;
			if (file->fd >= 20 || crowd[i].files == 1)
				assert_string_equal(strrchr(file->path, '/'),
						    test_format("/%d", file->pid));
		}
		assert_int_equal(count, crowd[i].files);
	}
}

static const struct isotop_file *file_of(const struct isotop_snapshot *snapshot, pid_t pid)
{
	const struct isotop_file *file;

	for (size_t i = 0; (file = isotop_snapshot_file(snapshot, i)) && file->pid != pid; i++)
		continue;
	require(file);
	return file;
}

static void hold_memory_file(struct child *self)
{
	close_everything();
	require(ftruncate(memfd_create("held", 0), 123) == 0);
}

static void file_is_described_without_proc(void **state)
{
	pid_t pid = child_start(hold_memory_file, NULL)->pid;

	opens_hook(refuse_descriptor_folders);

	const struct isotop_file *file = file_of(walk("frame_path=bpf", pid), pid);

	assert_string_equal(file->path, "/memfd:held");
	assert_int_equal(file->size_bytes, 123);
	assert_true(file->deleted);
}

static bool fingerprints_are_possible(void)
{
	struct utsname system;

	return uname(&system) == 0 && strverscmp(system.release, "6.2") >= 0;
}

static void every_change_to_a_sleepers_file_shows_in_the_next_cycle(void **state)
{
	const char *path = scratch_path("folder/file");
	struct isotop_collector *collector =
		ONLY("open_files", "frame_path=bpf", "descriptors.max_idle_age_ms=86400000");

	scratch_write("folder/file", "1");

	struct child *child = child_start(hold_one, (void *)path);
	struct rlimit limit = { 99, 99 };

	child_freeze(child);
	settled(collector);
	scratch_write("folder/file", "123");
	assert_int_equal(file_of(refreshed(collector), child->pid)->size_bytes, 3);
	assert_ok(rename(scratch_path("folder"), scratch_path("moved")));
	assert_string_equal(file_of(refreshed(collector), child->pid)->path,
			    scratch_path("moved/file"));
	assert_ok(unlink(scratch_path("moved/file")));
	assert_true(file_of(refreshed(collector), child->pid)->deleted);
	if (!fingerprints_are_possible())
		return;
	assert_ok(prlimit(child->pid, RLIMIT_NOFILE, &limit, NULL));

	struct isotop_snapshot *snapshot = refreshed(collector);

	assert_int_equal(
		isotop_snapshot_open_files(snapshot, index_of(snapshot, child->pid))->fd_limit, 99);
	/* And what has not changed is not read. */
	assert_int_equal(file_of(refreshed(collector), child->pid)->reading.time_ns,
			 file_of(snapshot, child->pid)->reading.time_ns);
}

/* Its table takes the program several runs, and its sizes almost half a batch. */
static void hold_a_large_table(struct child *self)
{
	const struct rlimit limit = { HIGH_FD + 1, HIGH_FD + 1 };

	require(setrlimit(RLIMIT_NOFILE, &limit) == 0);
	close_everything();
	for (int fd = 0; fd < MANY; fd++)
		open_as(fd, self->argument, O_RDWR);
	child_pause(self);
	open_as(HIGH_FD, self->argument, O_RDWR);
	child_pause(self);
	require(close(HIGH_FD) == 0);
}

static const struct isotop_open_files *files_part(const struct isotop_snapshot *snapshot,
						  const struct child *child)
{
	return isotop_snapshot_open_files(snapshot, index_of(snapshot, child->pid));
}

static void fingerprints_hold_across_runs_and_batches(void **state)
{
	struct isotop_collector *collector =
		ONLY("open_files", "frame_path=bpf", "descriptors.max_idle_age_ms=86400000");
	struct child *children[6];

	skip_unless_root("to raise the limit on descriptors");
	scratch_write("file", "1");
	for (size_t i = 0; i < COUNT_OF(children); i++) {
		children[i] = child_start(hold_a_large_table, (void *)scratch_path("file"));
		if (i % 2)
			child_step(children[i]);
		child_freeze(children[i]);
	}
	settled(collector);
	refreshed(collector);
	child_step(children[3]);
	child_freeze(children[3]);
	assert_int_equal(files_part(refreshed(collector), children[3])->fd_count, MANY);
	if (!fingerprints_are_possible())
		return;

	struct feature *feature;
	CLEANUP(buffer_free) struct buffer reason = { 0 };
	CLEANUP(fingerprints_free) struct fingerprints pass = { 0 };

	assert_ok(feature_load(FEATURE_FILE_FINGERPRINTS, &(struct load_settings){ 0 }, &feature,
			       &reason));
	fingerprints_read(feature, &pass);
	feature_free(feature);

	uint64_t low = fingerprints_find(&pass, children[0]->pid)->fingerprint;
	uint64_t high = fingerprints_find(&pass, children[1]->pid)->fingerprint;

	assert_true(low && high && low != high);
	for (size_t i = 0; i < COUNT_OF(children); i++) {
		const struct fingerprint_record *record =
			fingerprints_find(&pass, children[i]->pid);

		assert_int_equal(record->fingerprint, i == 1 || i == 5 ? high : low);
		assert_int_equal(record->size_count, MANY);
		assert_int_equal(fingerprint_sizes(record)[MANY - 1].fd, MANY - 1);
	}
}

static void count_fallbacks(void *count, enum isotop_log_level level, const char *message)
{
	*(atomic_int *)count += strstr(message, "the BPF program does not load") != NULL;
}

static void log_says_once_if_fingerprints_do_not_load(void **state)
{
	static atomic_int count;
	struct isotop_options *options =
		OPTIONS("without=all", "demand=commands", "frame_path=bpf");

	isotop_options_set_log(options, count_fallbacks, &count);

	struct isotop_collector *collector = collector_from(options);

	refreshed(collector);
	refreshed(collector);
	assert_int_equal(count, !fingerprints_are_possible());
}

static size_t count_programs(void)
{
	size_t count = 0;

	for (int fd = 0; fd < 256; fd++) {
		char link[64] = "";

		count +=
			readlink(test_format("/proc/self/fd/%d", fd), link, sizeof(link) - 1) > 0 &&
			strstr(link, "bpf-prog");
	}
	return count;
}

static void programs_are_loaded_ahead_only_for_sources_that_are_on(void **state)
{
	/* Each collector has the program of its frame. */
	COLLECTOR("without=all", "frame_path=bpf");
	assert_int_equal(count_programs(), 1);

	struct isotop_collector *collector = ONLY("open_files", "frame_path=bpf");

	assert_int_equal(count_programs(), 2 + 1 + fingerprints_are_possible());
	assert_ok(isotop_collector_set_demand(collector, 0));
	refreshed(collector);
	assert_int_equal(count_programs(), 2);
}

static void walk_loads_its_program_once_descriptors_are_to_be_had(void **state)
{
	pid_t pid = child_start(hold_memory_file, NULL)->pid;
	struct isotop_background *background;
	struct isotop_snapshot *snapshot;
	struct isotop_extras *extras;
	const struct isotop_identity identity = {
		.pid = pid,
		.start_ticks = process_of(settled(COLLECTOR("without=all")), pid)->start_ticks
	};
	struct rlimit usual;

	assert_ok(isotop_background_new(OPTIONS("without=all", "demand=open_files"), &background));
	assert_ok(getrlimit(RLIMIT_NOFILE, &usual));
	assert_ok(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, usual.rlim_max }));
	isotop_background_publish(background, &identity, 1, isotop_now_ns());
	isotop_background_refresh(background, PATIENCE_MS);
	assert_ok(setrlimit(RLIMIT_NOFILE, &usual));
	opens_hook(refuse_descriptor_folders);
	assert_ok(isotop_background_refresh(background, PATIENCE_MS));
	assert_ok(isotop_background_extras(background, &extras));
	assert_ok(isotop_merge(extras, &identity, 1, isotop_now_ns(), &snapshot));
	assert_int_equal(file_of(snapshot, pid)->size_bytes, 123);
	isotop_snapshot_unref(snapshot);
	isotop_extras_unref(extras);
	assert_ok(isotop_background_free(background));
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(both_walks_give_the_same_rows),
		TEST(files_that_follow_each_other_have_their_own_paths),
		TEST(one_pass_over_all_tasks_gives_each_its_own),
		TEST(file_is_described_without_proc),
		TEST(every_change_to_a_sleepers_file_shows_in_the_next_cycle),
		TEST(fingerprints_hold_across_runs_and_batches),
		TEST(log_says_once_if_fingerprints_do_not_load),
		TEST(programs_are_loaded_ahead_only_for_sources_that_are_on),
		TEST(walk_loads_its_program_once_descriptors_are_to_be_had),
	};

	sandbox_enter(arguments);
	return bpf_is_possible() ? cmocka_run_group_tests(tests, NULL, NULL) : SKIPPED_STATUS;
}
