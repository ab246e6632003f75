#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>

#include "os/file.h"
#include "sources/descriptors/lock_line.h"
#include "support/holding.h"
#include "support/opens.h"

/* A command for fcntl(), or 0 for flock(). */
struct request {
	int command;
	short type;
	off_t start;
	off_t length;
};

static const struct request exclusive_flock = { 0, F_WRLCK };

static void take(const struct request *request)
{
	struct flock range = { .l_type = request->type,
			       .l_start = request->start,
			       .l_len = request->length };

	if (request->command == F_SETLEASE)
		require(signal(SIGIO, SIG_IGN) != SIG_ERR &&
			fcntl(5, F_SETLEASE, request->type) == 0);
	else if (request->command)
		require(fcntl(5, request->command, &range) == 0);
	else
		require(syscall(SYS_flock, 5, request->type == F_WRLCK ? LOCK_EX : LOCK_SH) == 0);
}

static void open_and_take(struct child *self)
{
	const struct request *request = self->argument;

	close_everything();
	child_pause(self);
	open_as(5, scratch_path("file"), request->type == F_WRLCK ? O_RDWR : O_RDONLY);
	require(dup2(5, 6) == 6);
	take(request);
}

static struct child *holder(struct request request)
{
	scratch_path("file");

	struct child *child = child_start(open_and_take, &request);

	child_step(child);
	return child;
}

static size_t count_waiters(void)
{
	CLEANUP(buffer_free) struct buffer table = { 0 };
	size_t count = 0;

	require(file_read(AT_FDCWD, "/proc/locks", &table) == 0);

	/* The table also has the OFD locks of other pid namespaces. */
	struct stat status;

	require(stat(scratch_path("file"), &status) == 0);
	for (char *rest = table.text, *line; (line = strsep(&rest, "\n"));)
		count += strstr(line, "->") &&
			 (strstr(line, test_format(":%lu ", (unsigned long)status.st_ino)) ||
			  strstr(line, "BREAKER"));
	return count;
}

static struct child *waiter(struct request request)
{
	size_t before = count_waiters();
	struct child *child = child_start(open_and_take, &request);

	child_resume(child);
	wait_until(count_waiters() > before);
	return child;
}

static const struct isotop_file_locks *part_of(const struct isotop_snapshot *snapshot, pid_t pid)
{
	return isotop_snapshot_file_locks(snapshot, index_of(snapshot, pid));
}

/* The rows of one process, or for INT32_MIN those of none, about the test's file. */
static const char *rows_of(const struct isotop_snapshot *snapshot, pid_t pid)
{
	const struct isotop_lock *lock;
	const char *text = "";
	struct stat status;

	require(stat(scratch_path("file"), &status) == 0);
	for (size_t i = 0; (lock = isotop_snapshot_lock(snapshot, i)); i++) {
		if (lock->pid != pid || lock->inode != status.st_ino)
			continue;
		require(lock->path_state != ISOTOP_STATE_KNOWN ||
			strcmp(lock->path, scratch_path("file")) == 0);
		text = test_format("%s[%s %s %s %lld..%lld%s]", text,
				   lock->waiting ? "wants" : "holds", lock->kind, lock->mode,
				   (long long)lock->range_start, (long long)lock->range_end,
				   *lock->path ? "" : " no path");
	}
	return text;
}

static void posix_ranges_and_their_waiter(void **state)
{
	pid_t writer = holder((struct request){ F_SETLKW, F_WRLCK, 10, 10 })->pid;
	pid_t reader = holder((struct request){ F_SETLKW, F_RDLCK, 100, 0 })->pid;
	pid_t blocked = waiter((struct request){ F_SETLKW, F_WRLCK, 200, 1 })->pid;
	struct isotop_snapshot *snapshot = refreshed(COLLECTOR("demand="));

	assert_string_equal(rows_of(snapshot, writer), "[holds posix write 10..19]");
	assert_string_equal(rows_of(snapshot, reader), "[holds posix read 100..-1]");
	assert_string_equal(rows_of(snapshot, blocked), "[wants posix write 200..200]");
	assert_string_equal(rows_of(snapshot, INT32_MIN), "");
	assert_int_equal(part_of(snapshot, writer)->locks_held, 1);
	assert_state(part_of(snapshot, writer)->blocked_on_state, "none");
	assert_int_equal(part_of(snapshot, blocked)->locks_held, 0);
	assert_int_equal(part_of(snapshot, blocked)->blocked_on, reader);
	assert_int_equal(part_of(snapshot, blocked)->blocked_on_start_ticks,
			 process_of(snapshot, reader)->start_ticks);
}

static void queue_of_flocks_waits_for_the_holder(void **state)
{
	struct child *first = holder(exclusive_flock);
	pid_t queue[] = { waiter(exclusive_flock)->pid, waiter(exclusive_flock)->pid };
	struct isotop_collector *collector = ONLY("file_locks", NULL);
	struct isotop_snapshot *snapshot = refreshed(collector);

	assert_string_equal(rows_of(snapshot, first->pid), "[holds flock write 0..-1]");
	for (size_t i = 0; i < COUNT_OF(queue); i++) {
		assert_string_equal(rows_of(snapshot, queue[i]), "[wants flock write 0..-1]");
		assert_int_equal(part_of(snapshot, queue[i])->blocked_on, first->pid);
	}

	/* No cycle runs from here on, so only the join can clear these. */
	first = replace_child(first);
	snapshot = sample(collector);
	assert_state(part_of(snapshot, queue[0])->blocked_on_state, "none");
	assert_string_equal(rows_of(snapshot, first->pid), "");
	assert_state(part_of(snapshot, first->pid)->locks_held_state, "pending");
}

static void ofd_lock_has_a_holder_though_the_table_names_none(void **state)
{
	pid_t pid = holder((struct request){ F_OFD_SETLKW, F_WRLCK, 0, 8 })->pid;
	pid_t blocked = waiter((struct request){ F_SETLKW, F_RDLCK, 0, 1 })->pid;

	waiter((struct request){ F_OFD_SETLKW, F_RDLCK, 4, 1 });

	struct isotop_snapshot *snapshot = refreshed(ONLY("file_locks", NULL));

	assert_string_equal(rows_of(snapshot, pid), "[holds ofd write 0..7]");
	assert_int_equal(part_of(snapshot, blocked)->blocked_on, pid);
	assert_string_equal(rows_of(snapshot, INT32_MIN), "[wants ofd read 4..4]");

	snapshot = refreshed(ONLY("file_locks", test_format("scope.pids=%d", blocked)));
	assert_int_equal(isotop_snapshot_lock_count(snapshot), 1);
	assert_int_equal(part_of(snapshot, blocked)->blocked_on, -1);
}

static void lease_and_its_breaker(void **state)
{
	scratch_write("file", "text");

	pid_t pid = holder((struct request){ F_SETLEASE, F_RDLCK })->pid;
	struct isotop_collector *collector = ONLY("file_locks", NULL);

	assert_string_equal(rows_of(refreshed(collector), pid), "[holds lease read 0..-1]");

	pid_t breaker = waiter(exclusive_flock)->pid;
	struct isotop_snapshot *snapshot = refreshed(collector);

	assert_string_equal(rows_of(snapshot, pid), "[holds lease unlock 0..-1]");
	assert_string_equal(rows_of(snapshot, breaker), "[wants lease write 0..-1]");
	assert_int_equal(part_of(snapshot, breaker)->blocked_on, pid);
}

/* What `exec 5>file; flock 5` does in a shell. */
static void lock_through_a_helper(struct child *self)
{
	close_everything();
	open_as(5, self->argument, O_RDWR);

	pid_t helper = fork();

	if (helper == 0)
		_exit((int)syscall(SYS_flock, 5, LOCK_EX));
	require(helper > 0 && waitpid(helper, NULL, 0) == helper);
}

static void flock_outlives_its_taker(void **state)
{
	struct child *shell = child_start(lock_through_a_helper, (void *)scratch_path("file"));
	struct isotop_collector *collector = ONLY("file_locks", NULL);

	assert_string_equal(rows_of(refreshed(collector), shell->pid), "[holds flock write 0..-1]");

	/* In the sandbox the table now shows neither the lock nor who waits for it. */
	struct child *blocked = child_start(open_and_take, (void *)&exclusive_flock);

	child_resume(blocked);
	wait_until(part_of(refreshed(collector), blocked->pid)->blocked_on == shell->pid);
	refreshed(collector);
	assert_string_equal(rows_of(refreshed(collector), blocked->pid),
			    "[wants flock write 0..-1]");
	child_stop(shell);
	child_await(blocked);
	assert_string_equal(rows_of(refreshed(collector), blocked->pid),
			    "[holds flock write 0..-1]");
}

/* In the first pid namespace the table keeps the pid of a taker that has exited. */
static void open_and_later_lock_through_a_helper(struct child *self)
{
	close_everything();
	open_as(3, self->argument, O_RDWR);
	child_pause(self);
	child_pause(self);

	pid_t helper = fork();

	if (helper == 0)
		_exit(syscall(SYS_flock, 3, LOCK_EX) != 0);
	require(waitpid(helper, NULL, 0) == helper);
}

static void lock_whose_taker_came_and_went_between_cycles_is_found(void **state)
{
	struct child *shell =
		child_start(open_and_later_lock_through_a_helper, (void *)scratch_path("file"));
	struct isotop_collector *collector = ONLY("file_locks", NULL);

	refreshed(collector);
	child_step(shell);
	assert_int_equal(part_of(refreshed(collector), shell->pid)->locks_held, 0);
	child_step(shell);
	assert_string_equal(rows_of(refreshed(collector), shell->pid), "[holds flock write 0..-1]");
}

static void pid_of_a_gone_taker_is_not_given_to_a_stranger(void **state)
{
	pid_t stranger = child_start(NULL, NULL)->pid;

	scratch_write("locks", "1: FLOCK  ADVISORY  WRITE %d 00:01:5 0 EOF\n", stranger);
	assert_ok(mount(scratch_path("locks"), "/proc/locks", NULL, MS_BIND, NULL));

	struct isotop_snapshot *snapshot = refreshed(ONLY("file_locks", NULL));
	const struct isotop_lock *lock =
		isotop_snapshot_lock(snapshot, isotop_snapshot_lock_count(snapshot) - 1);

	assert_ok(umount2("/proc/locks", MNT_DETACH));
	assert_int_equal(part_of(snapshot, stranger)->locks_held, 0);
	assert_state(lock->owner_state, "none");
	assert_int_equal(lock->taker_pid, stranger);
}

static void sleeping_heir_gains_and_loses_a_lock(void **state)
{
	int fd = open(scratch_path("file"), O_RDWR | O_CREAT, 0644);
	struct child *heir = child_start(NULL, NULL);
	struct isotop_collector *collector = ONLY("file_locks", NULL);

	child_freeze(heir);
	refreshed(collector);
	assert_int_equal(part_of(refreshed(collector), heir->pid)->locks_held, 0);
	assert_ok(syscall(SYS_flock, fd, LOCK_SH));

	struct isotop_snapshot *snapshot = refreshed(collector);

	assert_string_equal(rows_of(snapshot, heir->pid), "[holds flock read 0..-1]");
	assert_string_equal(rows_of(snapshot, getpid()), "[holds flock read 0..-1]");
	assert_ok(syscall(SYS_flock, fd, LOCK_UN));
	assert_int_equal(part_of(refreshed(collector), heir->pid)->locks_held, 0);
	close(fd);
}

static void hold_many_and_lock_the_last(struct child *self)
{
	close_everything();
	for (int fd = 0; fd < 60; fd++)
		open_as(fd, scratch_path(fd == 59 ? "file" : "other"), O_RDWR);
	require(syscall(SYS_flock, 59, LOCK_EX) == 0);
}

static void budget_resumes_until_the_lock_is_found(void **state)
{
	scratch_path("file");

	pid_t pid = child_start(hold_many_and_lock_the_last, NULL)->pid;
	struct isotop_collector *collector =
		ONLY("file_locks", "file_locks.budget=8", test_format("scope.pids=%d", pid));
	struct isotop_snapshot *snapshot = refreshed(collector);

	assert_true(part_of(snapshot, pid)->reading.partial);
	assert_contains(status_of(snapshot, "file_locks")->reason, "file_locks.budget ran out");
	assert_string_equal(rows_of(settled(collector), pid), "[holds flock write 0..-1]");
	for (int cycle = 0; cycle < 10; cycle++)
		assert_int_equal(part_of(refreshed(collector), pid)->locks_held, 1);
}

static void duplicates_on_both_sides_of_a_cut_are_one_lock(void **state)
{
	pid_t pid = holder(exclusive_flock)->pid;
	struct isotop_collector *collector =
		ONLY("file_locks", "file_locks.budget=1", test_format("scope.pids=%d", pid));

	assert_string_equal(rows_of(settled(collector), pid), "[holds flock write 0..-1]");
	for (int cycle = 0; cycle < 4; cycle++)
		assert_int_equal(part_of(refreshed(collector), pid)->locks_held, 1);
}

static void whole_table_spares_the_fdinfo_of_unlocked_files(void **state)
{
	pretend_first_namespace();

	pid_t pid = child_start(hold_many_and_lock_the_last, NULL)->pid;

	opens_watch("58");
	assert_string_equal(
		rows_of(refreshed(ONLY("file_locks", test_format("scope.pids=%d", pid))), pid),
		"[holds flock write 0..-1]");
	assert_int_equal(opens_seen(), 0);
}

static void look_as_nobody(struct child *self)
{
	const pid_t *pids = self->argument;

	child_become(65534);

	struct isotop_snapshot *snapshot = settled(ONLY("file_locks", NULL));

	require(part_of(snapshot, pids[0])->locks_held_state == ISOTOP_STATE_UNREADABLE);
	require(!strcmp(rows_of(snapshot, pids[0]), "[holds posix write 0..-1 no path]"));
	require(part_of(snapshot, pids[1])->blocked_on == pids[0]);
	require(!strcmp(rows_of(snapshot, INT32_MIN), "[holds flock write 0..-1 no path]"));
	require(part_of(snapshot, pids[3])->blocked_on == -1);
}

static void another_users_locks_come_from_the_table(void **state)
{
	const struct request whole = { F_SETLKW, F_WRLCK };
	pid_t pids[4];

	skip_unless_root("to become another user");
	pids[0] = holder(whole)->pid;
	pids[1] = waiter(whole)->pid;
	pids[2] = holder(exclusive_flock)->pid;
	pids[3] = waiter(exclusive_flock)->pid;
	child_run(look_as_nobody, pids);
}

static void cut_table_says_so_and_loses_no_holder(void **state)
{
	pretend_first_namespace();

	pid_t pid = child_start(hold_many_and_lock_the_last, NULL)->pid;
	struct isotop_snapshot *snapshot =
		refreshed(ONLY("file_locks", "file_locks.max_table_bytes=10"));

	assert_string_equal(rows_of(snapshot, pid), "[holds flock write 0..-1]");
	assert_contains(status_of(snapshot, "file_locks")->reason, "file_locks.max_table_bytes");
}

static void kernel_without_the_table_is_missing(void **state)
{
	scratch_write("uptime", "1.00 1.00\n");

	struct isotop_snapshot *snapshot =
		refreshed(ONLY("file_locks", test_format("proc_root=%s", scratch_path("."))));

	assert_true(has_name(isotop_snapshot_missing(snapshot), "file_locks"));
	assert_contains(status_of(snapshot, "file_locks")->reason, "/proc/locks");
}

static void lines_are_parsed_or_refused(void **state)
{
	struct isotop_lock lock = { 0 };

	assert_true(lock_line_parse(
		"12:    -> DELEG  ACTIVE    READ -40 103:1a:18446744073709551615 5 9\n", &lock));
	assert_true(lock.waiting);
	assert_string_equal(lock.kind, "delegation");
	assert_state(lock.taker_state, "none");
	assert_int_equal(lock.device, makedev(0x103, 0x1a));
	assert_int_equal(lock.inode, UINT64_MAX);
	assert_int_equal(lock.range_end, 9);
	assert_false(lock_line_parse("1: UNKNOWN UNKNOWN  READ 1 00:01:2 0 EOF", &lock));
	assert_false(lock_line_parse("1: POSIX  ADVISORY  READ 1 00:01:2 0\n7", &lock));
	assert_false(lock_line_parse("", &lock));
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(posix_ranges_and_their_waiter),
		TEST(queue_of_flocks_waits_for_the_holder),
		TEST(ofd_lock_has_a_holder_though_the_table_names_none),
		TEST(lease_and_its_breaker),
		TEST(flock_outlives_its_taker),
		TEST(pid_of_a_gone_taker_is_not_given_to_a_stranger),
		TEST(sleeping_heir_gains_and_loses_a_lock),
		TEST(budget_resumes_until_the_lock_is_found),
		TEST(duplicates_on_both_sides_of_a_cut_are_one_lock),
		TEST(whole_table_spares_the_fdinfo_of_unlocked_files),
		TEST(another_users_locks_come_from_the_table),
		TEST(lock_whose_taker_came_and_went_between_cycles_is_found),
		TEST(cut_table_says_so_and_loses_no_holder),
		TEST(kernel_without_the_table_is_missing),
		TEST(lines_are_parsed_or_refused),
	};

	sandbox_enter(arguments);
	return run_with_and_without_bpf(tests, COUNT_OF(tests));
}
