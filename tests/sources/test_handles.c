/*
 * The source `handles` and the query key `holding`. test_handles_against_peers.py has the mounts.
 */
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "support/fuse.h"
#include "support/holding.h"
#include "support/main_thread.h"
#include "support/opens.h"
#include "support/written_proc.h"

static const struct isotop_handle *find(const struct isotop_snapshot *snapshot, pid_t pid,
					const char *kind, const char *path)
{
	const struct isotop_handle *handle;

	for (size_t i = 0; (handle = isotop_snapshot_handle(snapshot, i)); i++) {
		if (handle->pid == pid && strcmp(handle->kind, kind) == 0 &&
		    strcmp(handle->path, path) == 0)
			return handle;
	}
	return NULL;
}

static const struct isotop_handle *held(const struct isotop_snapshot *snapshot, pid_t pid,
					const char *kind, const char *path)
{
	const struct isotop_handle *handle = find(snapshot, pid, kind, path);

	if (!handle)
		print_error("no %s %s\n", kind, path);
	require(handle);
	return handle;
}

static const struct isotop_handle_list *list_of(const struct isotop_snapshot *snapshot, pid_t pid)
{
	return isotop_snapshot_handle_list(snapshot, index_of(snapshot, pid));
}

static void map(const char *path, size_t pages, int protection, int sharing)
{
	CLEANUP(close_fd) int fd = open(path, O_RDWR);

	require(mmap(NULL, pages * (size_t)getpagesize(), protection, sharing, fd, 0) !=
		MAP_FAILED);
}

static void hold_everything(struct child *self)
{
	close_everything();
	require(chdir(self->argument) == 0 && mkfifo("fifo", 0600) == 0);
	open_as(10, "log", O_WRONLY);
	require(lseek(10, 77, SEEK_SET) == 77);
	open_as(11, "fifo", O_RDWR);
	require(dup2(open(".", O_RDONLY), 12) == 12 && dup2(open("data", O_PATH), 13) == 13);
	open_as(14, "/dev/null", O_RDONLY);
	map("data", 2, PROT_READ | PROT_WRITE, MAP_PRIVATE);
	map("data", 3, PROT_READ, MAP_SHARED);
	map("two\nlines (deleted)", 1, PROT_READ | PROT_WRITE, MAP_SHARED);
	require(mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_SHARED, memfd_create("jit", 0), 0) !=
		MAP_FAILED);
	require(mmap(NULL, 1, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
}

static void each_kind_is_described(void **state)
{
	scratch_write("home/data", "x");
	scratch_write("home/two\nlines (deleted)", "x");

	const char *home = scratch_path("home");
	const char *data = scratch_path("home/data");
	pid_t pid = child_start(hold_everything, (void *)home)->pid;
	struct isotop_snapshot *snapshot = refreshed(ONLY("handles", NULL));
	const struct isotop_handle *log = held(snapshot, pid, "file", scratch_path("home/log"));
	const struct isotop_handle *mapping = held(snapshot, pid, "mapping", data);
	const struct isotop_handle *odd =
		held(snapshot, pid, "mapping", scratch_path("home/two\nlines (deleted)"));
	struct stat status;

	assert_ok(stat(data, &status));
	assert_int_equal(log->fd, 10);
	assert_int_equal(log->position_bytes, 77);
	assert_string_equal(log->mode, "w");
	assert_state(log->mapped_state, "none");
	assert_int_equal(mapping->mapped_bytes, 5 * getpagesize());
	assert_int_equal(mapping->inode, status.st_ino);
	assert_int_equal(mapping->device, status.st_dev);
	assert_string_equal(mapping->mode, "r");
	assert_state(mapping->fd_state, "none");
	assert_string_equal(odd->mode, "rw");
	assert_false(odd->deleted);
	assert_string_equal(held(snapshot, pid, "fifo", scratch_path("home/fifo"))->mode, "rw");
	assert_string_equal(held(snapshot, pid, "file", data)->mode, "path");
	assert_string_equal(held(snapshot, pid, "device", "/dev/null")->mode, "r");
	assert_string_equal(held(snapshot, pid, "root", "/")->mount_point, "/");
	held(snapshot, pid, "directory", home);
	held(snapshot, pid, "cwd", home);
	assert_state(held(snapshot, pid, "mapping", "/memfd:jit")->mount_state, "none");
	assert_null(find(snapshot, pid, "mapping", "/dev/zero"));
	assert_int_equal(list_of(snapshot, pid)->runs_deleted_code, 0);
	assert_false(list_of(snapshot, pid)->reading.partial);
}

static void hold_library(struct child *self)
{
	map(scratch_path("library"), 1, PROT_READ | PROT_EXEC, MAP_PRIVATE);
	open_as(10, scratch_path("log"), O_RDONLY);
}

static void sleeper_is_read_again_only_once_a_name_has_changed(void **state)
{
	const char *library = scratch_path("library");

	scratch_write("library", "old");
	scratch_write("update", "new");
	/* As in a package store, the old file keeps another name. */
	assert_ok(link(library, scratch_path("store")));

	struct child *children[] = { child_start(hold_library, NULL),
				     child_start(hold_library, NULL) };
	struct isotop_collector *collector = ONLY(
		"handles", test_format("scope.pids=%d,%d", children[0]->pid, children[1]->pid));

	child_freeze(children[0]);
	child_freeze(children[1]);
	assert_int_equal(list_of(settled(collector), children[0]->pid)->runs_deleted_code, 0);
	opens_watch("maps");
	refreshed(collector);
	assert_ok(rename(scratch_path("log"), scratch_path("log.1")));

	struct isotop_snapshot *snapshot = refreshed(collector);

	assert_int_equal(opens_seen(), 0);
	held(snapshot, children[1]->pid, "file", scratch_path("log.1"));
	assert_false(held(snapshot, children[1]->pid, "mapping", library)->deleted);
	assert_ok(rename(scratch_path("update"), library));
	snapshot = refreshed(collector);
	for (size_t i = 0; i < COUNT_OF(children); i++) {
		assert_int_equal(list_of(snapshot, children[i]->pid)->runs_deleted_code, 1);
		assert_true(held(snapshot, children[i]->pid, "mapping", library)->deleted);
	}
	refreshed(collector);
	assert_int_equal(opens_seen(), 2);
}

static void hold_many(struct child *self)
{
	close_everything();
	for (int fd = 0; fd < 30; fd++)
		open_as(fd, scratch_path("%d", fd), O_RDONLY);
}

static void budget_cuts_inside_a_process_and_loses_no_row(void **state)
{
	struct child *child = child_start(hold_many, NULL);

	child_freeze(child);

	const char *scope = test_format("scope.pids=%d", child->pid);
	struct isotop_collector *collector = ONLY("handles", scope, "handles.budget=7");
	size_t all = isotop_snapshot_handle_count(settled(ONLY("handles", scope)));

	assert_true(all > 33);
	assert_int_equal(isotop_snapshot_handle_count(settled(collector)), all);
	assert_int_equal(isotop_snapshot_handle_count(refreshed(collector)), all);
}

static void zombie_holds_nothing_and_a_thread_holds_for_its_process(void **state)
{
	pid_t zombie = child_zombie()->pid;
	pid_t headless = child_without_main_thread()->pid;
	struct isotop_snapshot *snapshot = refreshed(ONLY("handles", NULL));

	assert_null(find(snapshot, zombie, "root", "/"));
	assert_state(list_of(snapshot, zombie)->deleted_code_state, "none");
	held(snapshot, headless, "root", "/");
	assert_state(list_of(snapshot, headless)->deleted_code_state, "known");
}

static struct isotop_query *new_query(void)
{
	struct isotop_query *query;

	require(isotop_query_new(isotop_options_schema(OPTIONS(NULL)), &query) == 0);
	return query;
}

static size_t count_rows(const struct isotop_snapshot *snapshot, const struct isotop_query *query,
			 const char *table)
{
	struct isotop_selection *selection;

	require(isotop_snapshot_select(snapshot, query, table, &selection) == 0);

	size_t count = isotop_selection_row_count(selection);

	isotop_selection_free(selection);
	return count;
}

static void holding_keeps_the_rows_that_hold_the_file_by_any_name(void **state)
{
	scratch_write("library", "x");
	child_start(hold_library, NULL);
	child_start(NULL, NULL);
	assert_ok(link(scratch_path("log"), scratch_path("other name ")));

	struct isotop_snapshot *snapshot =
		settled(COLLECTOR(frame_path_setting(), "demand=handles,limits"));
	struct isotop_query *query = new_query();

	assert_int_equal(isotop_query_set(query, "holding", scratch_path("absent")), -EINVAL);
	assert_contains(isotop_query_error(query), "absent': No such file or directory");
	assert_int_equal(isotop_query_sources(query), 0);
	assert_ok(isotop_query_set(query, "holding", scratch_path("other name ")));
	assert_int_equal(isotop_query_sources(query), ISOTOP_SOURCE_HANDLES);
	assert_int_equal(count_rows(snapshot, query, "processes"), 1);
	assert_int_equal(count_rows(snapshot, query, "handles"), 1);
	assert_int_equal(count_rows(snapshot, query, "files"), 1);
	assert_int_equal(count_rows(snapshot, query, "limits"), 16);
	assert_ok(isotop_query_set(query, "holding", scratch_path("library")));
	assert_int_equal(count_rows(snapshot, query, "handles"), 2);
	isotop_query_free(query);
}

static void hold_file(struct child *self)
{
	require(open(self->argument, O_RDONLY) >= 0);
}

static void hung_mount_costs_nothing(void **state)
{
	const char *path = scratch_path("hung");

	scratch_write("hung", "x");

	struct child *daemon = fuse_cover(path);
	pid_t pid = child_start(hold_file, (void *)path)->pid;
	struct isotop_query *query = new_query();

	child_freeze(daemon);

	struct isotop_snapshot *snapshot = settled(ONLY("handles", NULL));

	assert_ok(isotop_query_set(query, "holding", path));
	assert_string_equal(held(snapshot, pid, "file", path)->mount_point, path);
	assert_string_equal(status_of(snapshot, "handles")->state, "active");
	assert_int_equal(count_rows(snapshot, query, "handles"), 1);
	isotop_query_free(query);
	fuse_release(daemon);
}

static void path_inside_a_dead_mount_is_refused_in_time(void **state)
{
	skip_unless_root("to open /dev/fuse");

	const char *point = scratch_path("dead");
	int device = open("/dev/fuse", O_RDWR | O_CLOEXEC);
	struct isotop_query *query = new_query();

	assert_ok(mkdir(point, 0755));
	assert_ok(mount("dead", point, "fuse", 0,
			test_format("fd=%d,rootmode=40000,user_id=0,group_id=0", device)));
	assert_ok(isotop_query_set(query, "holding", scratch_path("dead/")));
	assert_int_equal(isotop_query_set(query, "holding", scratch_path("dead/file")), -EINVAL);
	assert_contains(isotop_query_error(query), "name its mount point");
	isotop_query_free(query);
	close(device);
	wait_until(count_threads("isotop-path") == 0);
	assert_ok(umount2(point, MNT_DETACH));
}

static void malformed_mapping_costs_its_row(void **state)
{
	written_process(7, 1);
	assert_ok(mkdir(scratch_path("7/fd"), 0755));
	scratch_write("7/maps", "1000-3000 r-xp 00000000 08:01 41   /no/such/lib.so (deleted)\n"
				"3000-2000 r--p 00000000 08:01 42   /backwards\n"
				"4000-5000 rw-p 00000000 00:00 0\n"
				"5000-6000 r--p 00002000 08:01 41   /no/such/lib.so (deleted)\n");

	struct isotop_snapshot *snapshot = refreshed(WRITTEN_COLLECTOR("demand=handles"));
	const struct isotop_handle *library = held(snapshot, 7, "mapping", "/no/such/lib.so");

	assert_int_equal(isotop_snapshot_handle_count(snapshot), 1);
	assert_int_equal(library->mapped_bytes, 0x3000);
	assert_int_equal(library->device, 0x801);
	assert_int_equal(list_of(snapshot, 7)->runs_deleted_code, 1);
}

int main(int count, char **arguments)
{
	const struct CMUnitTest on_each_path[] = {
		TEST(each_kind_is_described),
		TEST(sleeper_is_read_again_only_once_a_name_has_changed),
		TEST(budget_cuts_inside_a_process_and_loses_no_row),
		TEST(zombie_holds_nothing_and_a_thread_holds_for_its_process),
		TEST(holding_keeps_the_rows_that_hold_the_file_by_any_name),
		TEST(hung_mount_costs_nothing),
	};
	const struct CMUnitTest tests[] = {
		TEST(path_inside_a_dead_mount_is_refused_in_time),
		TEST(malformed_mapping_costs_its_row),
	};

	sandbox_enter(arguments);
	return run_with_and_without_bpf(on_each_path, COUNT_OF(on_each_path)) +
	       cmocka_run_group_tests(tests, NULL, NULL);
}
