/* The descriptor walk, as `open_files` shows it: fd_count and its reading are the walk's. */
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "support/holding.h"
#include "support/main_thread.h"
#include "support/network.h"

static const struct isotop_open_files *list_of(const struct isotop_snapshot *snapshot,
					       const struct child *child)
{
	return isotop_snapshot_open_files(snapshot, index_of(snapshot, child->pid));
}

/* With gaps between their numbers. Each later step opens one more. */
static void hold_some(struct child *self)
{
	int count = *(const int *)self->argument;

	close_everything();
	for (int i = 0;; i++) {
		if (i >= count)
			child_pause(self);
		open_as(3 * i, "/dev/null", O_RDONLY);
	}
}

static struct child *start_holding(int count)
{
	return child_start(hold_some, &count);
}

static void budget_cuts_and_resumes_inside_a_process(void **state)
{
	struct child *child = start_holding(200);
	struct isotop_collector *collector = ONLY("open_files", "descriptors.budget=30",
						  test_format("scope.pids=%d", child->pid));
	struct isotop_snapshot *snapshot = refreshed(collector);
	const struct isotop_open_files *list = list_of(snapshot, child);

	assert_between(list->fd_count, 30, 60);
	assert_string_equal(status_of(snapshot, "open_files")->state, "partial");
	assert_contains(status_of(snapshot, "open_files")->reason, "descriptors.budget ran out");
	while (list->fd_count < 200) {
		uint32_t before = list->fd_count;

		assert_true(list->reading.partial && list->reading.resuming);
		assert_false(isotop_snapshot_is_complete(snapshot));
		list = list_of(snapshot = refreshed(collector), child);
		assert_int_equal(list->fd_count, LEAST(before + 30, 200));
	}
	assert_false(list->reading.partial || list->reading.resuming);

	/* A later pass takes as many cycles, and loses nothing meanwhile. */
	child_step(child);
	for (int cycle = 0; cycle < 15; cycle++) {
		list = list_of(refreshed(collector), child);
		assert_between(list->fd_count, 200, 201);
		assert_false(list->reading.resuming);
	}
	assert_int_equal(list->fd_count, 201);
}

static void hold_many_and_spin(struct child *self)
{
	close_everything();
	for (int fd = 0; fd < 300; fd++)
		open_as(fd, "/dev/null", O_RDONLY);
	for (child_pause(self);; usleep(200))
		child_spin(0.0002);
}

static void busy_processes_starve_no_other(void **state)
{
	struct isotop_collector *collector = ONLY("open_files", "descriptors.budget=20");
	struct child *busy[] = { child_start(hold_many_and_spin, NULL),
				 child_start(hold_many_and_spin, NULL) };
	struct child *quiet[8];

	for (size_t i = 0; i < COUNT_OF(quiet); i++)
		quiet[i] = start_holding(10);
	child_resume(busy[0]);
	child_resume(busy[1]);

	struct isotop_snapshot *snapshot = settled(collector);

	assert_int_equal(list_of(snapshot, busy[0])->fd_count, 300);
	assert_int_equal(list_of(snapshot, busy[1])->fd_count, 300);
	for (size_t i = 0; i < COUNT_OF(quiet); i++) {
		assert_int_equal(list_of(snapshot, quiet[i])->fd_count, 10);
		child_step(quiet[i]);
	}
	for (int cycle = 0; cycle < 60; cycle++)
		snapshot = refreshed(collector);
	for (size_t i = 0; i < COUNT_OF(quiet); i++)
		assert_int_equal(list_of(snapshot, quiet[i])->fd_count, 11);
}

static void list_is_reused_until_the_process_runs(void **state)
{
	struct child *child = start_holding(4);
	struct isotop_collector *collector = ONLY("open_files", NULL);
	struct isotop_collector *eager = ONLY("open_files", "descriptors.max_idle_age_ms=0");

	child_freeze(child);
	refreshed(collector);

	int64_t read_ns = list_of(refreshed(collector), child)->reading.time_ns;

	assert_int_equal(list_of(refreshed(collector), child)->reading.time_ns, read_ns);
	read_ns = list_of(refreshed(eager), child)->reading.time_ns;
	assert_true(list_of(refreshed(eager), child)->reading.time_ns > read_ns);
	child_step(child);
	assert_int_equal(list_of(refreshed(collector), child)->fd_count, 5);
}

static void descriptors_outlive_the_main_thread(void **state)
{
	int file = open(scratch_path("file"), O_RDWR | O_CREAT, 0644);
	int ends[2];

	require(fcntl(file, F_OFD_SETLK, &(struct flock){ .l_type = F_WRLCK }) == 0 &&
		pipe(ends) == 0);

	struct child *child = child_without_main_thread();

	close(file);
	close(ends[0]);
	close(ends[1]);

	struct isotop_snapshot *snapshot =
		settled(COLLECTOR("demand=pipes", test_format("scope.pids=%d", child->pid)));
	const struct isotop_file *row;

	for (size_t i = 0; (row = isotop_snapshot_file(snapshot, i)) && row->fd != file; i++)
		continue;
	require(row);
	assert_string_equal(row->path, scratch_path("file"));
	assert_int_equal(isotop_snapshot_lock_count(snapshot), 1);
	assert_int_equal(isotop_snapshot_lock(snapshot, 0)->fd, file);
	assert_int_equal(isotop_snapshot_pipe_count(snapshot), 1);
}

static void zombie_has_none_and_is_not_pending(void **state)
{
	struct child *child = start_holding(4);
	struct isotop_collector *collector = COLLECTOR("demand=pipes");

	assert_int_equal(list_of(refreshed(collector), child)->fd_count, 4);
	assert_ok(kill(child->pid, SIGKILL));
	assert_ok(waitid(P_PID, (id_t)child->pid, &(siginfo_t){ 0 }, WEXITED | WNOWAIT));
	assert_int_equal(list_of(settled(collector), child)->fd_count, 0);
}

static void hold_a_socket_last(struct child *self)
{
	struct stat status;

	close_everything();
	for (int fd = 0; fd < 100; fd++)
		open_as(fd, "/dev/null", O_RDONLY);
	require(fstat(socket(AF_UNIX, SOCK_STREAM, 0), &status) == 0);
	self->values[0] = (int64_t)status.st_ino;
}

static const struct isotop_socket *socket_of(const struct isotop_snapshot *snapshot, int64_t inode)
{
	const struct isotop_socket *row;

	for (size_t i = 0;
	     (row = isotop_snapshot_socket(snapshot, i)) && row->inode != (uint64_t)inode; i++)
		continue;
	require(row);
	return row;
}

static void owner_that_the_walk_has_yet_to_reach_is_pending(void **state)
{
	struct child *child = child_start(hold_a_socket_last, NULL);
	struct isotop_collector *collector = ONLY("sockets", "descriptors.budget=30");

	assert_state(socket_of(refreshed(collector), child->values[0])->owner_state, "pending");
	assert_int_equal(socket_of(settled(collector), child->values[0])->pid, child->pid);
}

static void process_that_has_gone_makes_no_owner_pending(void **state)
{
	int64_t inode = child_start(hold_a_socket_last, NULL)->values[0];
	const struct isotop_identity gone = { .pid = 30000 };
	struct isotop_background *background;
	struct isotop_snapshot *snapshot;
	struct isotop_extras *extras;

	assert_ok(isotop_background_new(
		OPTIONS(frame_path_setting(), "without=all", "demand=sockets"), &background));
	assert_ok(isotop_background_publish(background, &gone, 1, isotop_now_ns()));
	assert_ok(isotop_background_refresh(background, PATIENCE_MS));
	assert_ok(isotop_background_extras(background, &extras));
	assert_ok(isotop_merge(extras, NULL, 0, isotop_now_ns(), &snapshot));
	assert_state(socket_of(snapshot, inode)->owner_state, "none");
	isotop_snapshot_unref(snapshot);
	isotop_extras_unref(extras);
	assert_ok(isotop_background_free(background));
}

static void hold_many_then_one_below(struct child *self)
{
	close_everything();
	for (int fd = 1; fd <= 100; fd++)
		open_as(fd, "/dev/null", O_RDONLY);
	close(0);
	child_pause(self);
	open_as(0, "/dev/null", O_RDONLY);
}

static void list_that_changed_behind_the_cut_is_read_again(void **state)
{
	struct child *child = child_start(hold_many_then_one_below, NULL);
	struct isotop_collector *collector =
		ONLY("open_files", "descriptors.budget=20", "descriptors.max_idle_age_ms=86400000",
		     test_format("scope.pids=%d", child->pid));

	assert_true(list_of(refreshed(collector), child)->reading.resuming);
	child_step(child);
	child_freeze(child);
	wait_until(list_of(refreshed(collector), child)->fd_count == 101);
}

#define MANY_SOCKETS 100
#define REPLACED_FD 40

enum replacement { KEEP, BY_SOCKET, BY_FILE };

/* At each step, does what values[0] says to one socket, and leaves its inode in values[1]. */
static void hold_sockets_and_replace_one(struct child *self)
{
	int ends[2];

	close_everything();
	for (int i = 0; i < MANY_SOCKETS; i += 2)
		require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	for (;;) {
		self->values[1] = (int64_t)socket_inode(REPLACED_FD);
		child_pause(self);
		if (self->values[0] != KEEP)
			close(REPLACED_FD);
		if (self->values[0] == BY_SOCKET)
			require(socket(AF_UNIX, SOCK_DGRAM, 0) == REPLACED_FD);
		if (self->values[0] == BY_FILE)
			require(open(self->argument, O_RDWR | O_CREAT, 0600) == REPLACED_FD);
	}
}

static struct isotop_snapshot *after_step(struct isotop_collector *collector, struct child *child,
					  enum replacement replacement)
{
	child->values[0] = replacement;
	child_step(child);
	return refreshed(collector);
}

static void replaced_socket_among_steady_ones_shows_in_the_next_cycle(void **state)
{
	struct child *child =
		child_start(hold_sockets_and_replace_one, (void *)scratch_path("file"));
	struct isotop_collector *collector = ONLY("open_files,sockets", NULL);

	for (int i = 0; i < 5; i++)
		after_step(collector, child, KEEP);

	struct isotop_snapshot *snapshot = after_step(collector, child, BY_SOCKET);
	const struct isotop_socket *row = find_socket(snapshot, child->pid, child->values[1]);

	require(row);
	assert_int_equal(row->fd, REPLACED_FD);
	for (int i = 0; i < 5; i++)
		after_step(collector, child, KEEP);
	assert_int_equal(list_of(after_step(collector, child, BY_FILE), child)->open_files, 1);
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(budget_cuts_and_resumes_inside_a_process),
		TEST(busy_processes_starve_no_other),
		TEST(list_is_reused_until_the_process_runs),
		TEST(replaced_socket_among_steady_ones_shows_in_the_next_cycle),
		TEST(descriptors_outlive_the_main_thread),
		TEST(zombie_has_none_and_is_not_pending),
		TEST(owner_that_the_walk_has_yet_to_reach_is_pending),
		TEST(process_that_has_gone_makes_no_owner_pending),
		TEST(list_that_changed_behind_the_cut_is_read_again),
	};

	sandbox_enter(arguments);
	/* Whatever started us may have left locked files and pipes open. */
	closefrom(3);
	return run_with_and_without_bpf(tests, COUNT_OF(tests));
}
