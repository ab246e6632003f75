#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "os/file.h"
#include "support/holding.h"
#include "support/network.h"

static const struct isotop_open_files *part_of(const struct isotop_snapshot *snapshot, pid_t pid)
{
	return isotop_snapshot_open_files(snapshot, index_of(snapshot, pid));
}

static size_t count_files(const struct isotop_snapshot *snapshot, pid_t pid)
{
	size_t count = 0;

	for (size_t i = 0; i < isotop_snapshot_file_count(snapshot); i++)
		count += isotop_snapshot_file(snapshot, i)->pid == pid;
	return count;
}

static const struct isotop_file *file_of(const struct isotop_snapshot *snapshot, pid_t pid, int fd)
{
	for (size_t i = 0;; i++) {
		const struct isotop_file *file = isotop_snapshot_file(snapshot, i);

		require(file);
		if (file->pid == pid && file->fd == fd)
			return file;
	}
}

static void hold_a_mixture(struct child *self)
{
	int ends[2];

	close_everything();
	open_as(10, scratch_path("plain"), O_RDWR);
	open_as(11, scratch_path("gone"), O_RDWR);
	open_as(12, scratch_path("gone"), O_RDONLY);
	open_as(13, scratch_path("odd\n\xff (deleted)"), O_RDWR);
	open_as(14, "/dev/null", O_RDWR);
	require(ftruncate(10, 100) == 0 && ftruncate(11, INT64_C(5) << 30) == 0);
	require(unlink(scratch_path("gone")) == 0 && pipe(ends) == 0 && open("/", O_RDONLY) >= 0);
	require(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 77, 99 }) == 0);
}

static void known_files_are_reported_exactly(void **state)
{
	const char *plain = scratch_path("plain");
	pid_t pid = child_start(hold_a_mixture, NULL)->pid;
	struct isotop_snapshot *snapshot = refreshed(COLLECTOR("demand="));
	const struct isotop_open_files *part = part_of(snapshot, pid);
	struct stat status;

	assert_int_equal(part->fd_count, 8);
	assert_int_equal(part->fd_limit, 77);
	assert_int_equal(part->open_files, 3);
	assert_int_equal(part->deleted_bytes, INT64_C(5) << 30);
	assert_false(part->reading.partial);
	assert_int_equal(count_files(snapshot, pid), 4);

	assert_ok(stat(plain, &status));
	assert_string_equal(file_of(snapshot, pid, 10)->path, plain);
	assert_int_equal(file_of(snapshot, pid, 10)->size_bytes, 100);
	assert_int_equal(file_of(snapshot, pid, 10)->inode, status.st_ino);
	assert_int_equal(file_of(snapshot, pid, 10)->device, status.st_dev);
	assert_int_equal(file_of(snapshot, pid, 10)->deleted, 0);
	assert_string_equal(file_of(snapshot, pid, 12)->path, scratch_path("gone"));
	assert_int_equal(file_of(snapshot, pid, 12)->deleted, 1);
	assert_string_equal(file_of(snapshot, pid, 13)->path, scratch_path("odd\n\xff (deleted)"));
	assert_int_equal(file_of(snapshot, pid, 13)->deleted, 0);
}

static void hold_one(struct child *self)
{
	close_everything();
	open_as(3, self->argument, O_RDONLY);
}

static void files_of_a_sleeping_process_are_fresh(void **state)
{
	scratch_write("old/log", "1");

	struct child *child = child_start(hold_one, (void *)scratch_path("old/log"));
	struct isotop_collector *collector = ONLY("open_files", NULL);

	child_freeze(child);
	assert_int_equal(file_of(refreshed(collector), child->pid, 3)->size_bytes, 1);
	assert_ok(rename(scratch_path("old"), scratch_path("mid")));
	assert_string_equal(file_of(refreshed(collector), child->pid, 3)->path,
			    scratch_path("mid/log"));
	scratch_write("mid/log", "12345");
	assert_ok(rename(scratch_path("mid"), scratch_path("new")));

	const struct isotop_file *file = file_of(refreshed(collector), child->pid, 3);

	assert_int_equal(file->size_bytes, 5);
	assert_string_equal(file->path, scratch_path("new/log"));
	assert_ok(unlink(scratch_path("new/log")));
	assert_int_equal(part_of(refreshed(collector), child->pid)->deleted_bytes, 5);
}

#define MANY_FILES 600

static void hold_many_in_a_folder(struct child *self)
{
	close_everything();
	for (int fd = 0; fd < MANY_FILES; fd++)
		open_as(fd, scratch_path("old/%d", fd), O_RDONLY);
}

/* So many are looked at by name, where another file can take the place of one. */
static void changes_among_many_files_of_a_sleeper_show(void **state)
{
	scratch_write("old/other", "other");

	struct child *child = child_start(hold_many_in_a_folder, NULL);
	struct isotop_collector *collector = ONLY("open_files", NULL);

	child_freeze(child);
	refreshed(collector);
	refreshed(collector);
	scratch_write("old/590", "123");
	assert_int_equal(file_of(refreshed(collector), child->pid, 590)->size_bytes, 3);
	assert_ok(rename(scratch_path("old/other"), scratch_path("old/591")));

	struct isotop_snapshot *snapshot = refreshed(collector);

	assert_true(file_of(snapshot, child->pid, 591)->deleted);
	assert_int_equal(file_of(snapshot, child->pid, 591)->size_bytes, 0);
	assert_int_equal(part_of(snapshot, child->pid)->open_files, MANY_FILES);
	assert_ok(rename(scratch_path("old/592"), scratch_path("old/moved")));
	assert_string_equal(file_of(refreshed(collector), child->pid, 592)->path,
			    scratch_path("old/moved"));
}

static void shared_file_grows_for_every_holder(void **state)
{
	int fd = open(scratch_path("."), O_TMPFILE | O_RDWR, 0600);
	struct isotop_collector *collector = ONLY("open_files", NULL);
	struct child *holders[3];

	for (size_t i = 0; i < COUNT_OF(holders); i++)
		child_freeze(holders[i] = child_start(NULL, NULL));
	for (uint64_t size = 1; size <= 3; size++) {
		assert_int_equal(write(fd, "x", 1), 1);

		struct isotop_snapshot *snapshot = refreshed(collector);

		for (size_t i = 0; i < COUNT_OF(holders); i++) {
			assert_int_equal(file_of(snapshot, holders[i]->pid, fd)->size_bytes, size);
			assert_int_equal(part_of(snapshot, holders[i]->pid)->deleted_bytes, size);
		}
	}
	close(fd);
}

static void assert_allocation(struct isotop_collector *collector, pid_t pid, int fd)
{
	struct stat status;

	assert_ok(fstat(fd, &status));
	assert_int_equal(file_of(refreshed(collector), pid, fd)->allocated_bytes,
			 status.st_blocks * 512);
}

static void check_allocations_in(const char *folder)
{
	static const char page[4096] = "x";
	int fd = open(folder, O_TMPFILE | O_RDWR, 0600);
	struct child *child = child_start(NULL, NULL);
	struct isotop_collector *collector = ONLY("open_files", NULL);

	require(fd >= 0);
	child_freeze(child);
	assert_allocation(collector, child->pid, fd);
	require(ftruncate(fd, INT64_C(4) << 30) == 0 && write(fd, page, sizeof(page)) > 0);
	assert_allocation(collector, child->pid, fd);
	assert_ok(fsync(fd));
	assert_allocation(collector, child->pid, fd);
	/* Filling a hole changes neither the size nor the holder. */
	require(write(fd, page, sizeof(page)) > 0);
	assert_allocation(collector, child->pid, fd);
	close(fd);
}

static void allocation_is_that_of_stat_before_and_after_writeback(void **state)
{
	check_allocations_in(scratch_path("."));
	assert_ok(mkdir(scratch_path("memory"), 0755));
	assert_ok(mount("none", scratch_path("memory"), "tmpfs", 0, NULL));
	check_allocations_in(scratch_path("memory"));
	assert_ok(umount2(scratch_path("memory"), MNT_DETACH));
}

static void hold_files_of_an_overlay(struct child *self)
{
	close_everything();
	require(unshare(CLONE_NEWNS) == 0 && mount("none", self->argument, "tmpfs", 0, NULL) == 0);
	require(chdir(self->argument) == 0 && mkdir("low", 0755) == 0 && mkdir("up", 0755) == 0);
	require(mkdir("work", 0755) == 0 && mkdir("all", 0755) == 0);
	open_as(3, "low/log", O_RDWR);
	require(write(3, "12345", 5) == 5 && mkfifo("low/fifo", 0644) == 0);
	open_as(3, "low/log (deleted)", O_RDWR);
	require(mount("none", "all", "overlay", 0, "lowerdir=low,upperdir=up,workdir=work") == 0);
	open_as(3, "all/log", O_RDONLY);
	open_as(4, "all/log (deleted)", O_RDONLY);
	open_as(5, "all/linked", O_RDWR);
	open_as(6, "linked", O_RDONLY);
	open_as(7, "all/fifo", O_RDWR);
	require(link("all/linked", "all/other") == 0 && link("linked", "other") == 0);
	require(unlink("all/log") == 0 && unlink("all/linked") == 0 && unlink("linked") == 0);
	require(unlink("all/fifo") == 0 && syscall(SYS_flock, 3, LOCK_EX) == 0);
}

static void unlinked_lower_file_is_deleted_and_frees_nothing(void **state)
{
	skip_unless_root("to mount an overlay");

	pid_t pid = child_start(hold_files_of_an_overlay, (void *)scratch_path("."))->pid;
	struct isotop_snapshot *snapshot =
		refreshed(ONLY("open_files,file_locks,pipes", test_format("scope.pids=%d", pid)));

	assert_int_equal(file_of(snapshot, pid, 3)->deleted, 1);
	assert_string_equal(file_of(snapshot, pid, 3)->path, scratch_path("all/log"));
	assert_string_equal(file_of(snapshot, pid, 4)->path, scratch_path("all/log (deleted)"));
	for (int fd = 4; fd <= 6; fd++)
		assert_int_equal(file_of(snapshot, pid, fd)->deleted, 0);
	assert_int_equal(part_of(snapshot, pid)->deleted_bytes, 5);
	assert_int_equal(part_of(snapshot, pid)->deleted_allocated_bytes, 0);
	require(isotop_snapshot_lock(snapshot, 0) && isotop_snapshot_pipe(snapshot, 0));
	assert_string_equal(isotop_snapshot_lock(snapshot, 0)->path, scratch_path("all/log"));
	assert_string_equal(isotop_snapshot_pipe(snapshot, 0)->path, scratch_path("all/fifo"));
}

/* As gVisor does. */
static void refuse_no_automount(void)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_statx, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
		BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, AT_NO_AUTOMOUNT, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EINVAL),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { COUNT_OF(code), code };

	require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	require(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
}

static void look_with_a_lesser_statx(struct child *self)
{
	open_as(50, self->argument, O_RDWR);
	refuse_no_automount();
	require(strcmp(file_of(refreshed(COLLECTOR("frame_path=cpuclock")), getpid(), 50)->path,
		       self->argument) == 0);
	forbid_call(SYS_statx, EIO);

	const char *reason =
		status_of(refreshed(COLLECTOR("frame_path=cpuclock")), "open_files")->reason;

	require(strstr(reason, error_text(-EIO)) && !strstr(reason, "FUSE"));
	sampling_release();
}

static void refused_flag_costs_nothing_and_a_failure_names_its_cause(void **state)
{
	child_run(look_with_a_lesser_statx, (void *)scratch_path("file"));
}

static void hold_out_of_view(struct child *self)
{
	char name[201] = "";

	close_everything();
	require(unshare(CLONE_NEWNS) == 0 && mount("none", self->argument, "tmpfs", 0, NULL) == 0);
	require(chdir(self->argument) == 0);
	open_as(3, "same", O_RDWR);
	memset(name, 'd', sizeof(name) - 1);
	for (int depth = 0; depth < 25; depth++)
		require(mkdir(name, 0755) == 0 && chdir(name) == 0);
	open_as(4, "deep", O_RDWR);
	require(ftruncate(3, 33) == 0 && ftruncate(4, 44) == 0);
}

static void files_are_reached_through_the_link(void **state)
{
	scratch_write("mount/same", "ours");

	pid_t pid = child_start(hold_out_of_view, (void *)scratch_path("mount"))->pid;
	struct isotop_snapshot *snapshot = refreshed(ONLY("open_files", NULL));

	assert_int_equal(file_of(snapshot, pid, 3)->size_bytes, 33);
	assert_int_equal(file_of(snapshot, pid, 4)->size_bytes, 44);
	assert_state(file_of(snapshot, pid, 4)->path_state, "unreadable");
}

static void hold_a_hundred(struct child *self)
{
	close_everything();
	for (int fd = 0; fd < 100; fd++)
		open_as(fd, scratch_path("%d", fd), O_RDONLY);
}

static void budget_cuts_resumes_and_reaches_all(void **state)
{
	const char *small_path = scratch_path("small");
	pid_t large = child_start(hold_a_hundred, NULL)->pid;
	pid_t small = child_start(hold_one, (void *)small_path)->pid;
	struct isotop_collector *collector =
		ONLY("open_files", "open_files.budget=16", "open_files.idle_budget=16",
		     test_format("scope.pids=%d,%d", large, small));
	struct isotop_snapshot *snapshot;

	wait_until(count_files(snapshot = refreshed(collector), large) > 0);
	assert_between(count_files(snapshot, large), 1, 48);
	assert_true(part_of(snapshot, large)->reading.partial);
	assert_false(isotop_snapshot_is_complete(snapshot));
	assert_contains(status_of(snapshot, "open_files")->reason, "open_files.budget ran out");

	snapshot = settled(collector);
	assert_int_equal(count_files(snapshot, large), 100);
	assert_int_equal(part_of(snapshot, large)->open_files, 100);
	assert_int_equal(count_files(snapshot, small), 1);

	scratch_write("99", "grown");
	scratch_write("small", "grown");
	for (int cycle = 0; cycle < 20; cycle++)
		assert_int_equal(count_files(snapshot = refreshed(collector), large), 100);
	assert_int_equal(file_of(snapshot, large, 99)->size_bytes, 5);
	assert_int_equal(file_of(snapshot, small, 3)->size_bytes, 5);
}

static void sleepers_take_turns_and_do_not_delay_a_newcomer(void **state)
{
	const char *path = scratch_path("file");
	/* With BPF, a sleeper whose file has changed is walked again, and waits for no turn. */
	struct isotop_collector *collector =
		ONLY("open_files", "open_files.idle_budget=1", "frame_path=cpuclock");
	struct child *sleepers[4];

	for (size_t i = 0; i < COUNT_OF(sleepers); i++)
		child_freeze(sleepers[i] = child_start(hold_one, (void *)path));
	settled(collector);
	scratch_write("file", "grown");

	pid_t newcomer = child_start(hold_one, (void *)path)->pid;
	struct isotop_snapshot *snapshot = refreshed(collector);

	assert_int_equal(file_of(snapshot, newcomer, 3)->size_bytes, 5);
	assert_contains(status_of(snapshot, "open_files")->reason,
			"open_files.idle_budget ran out");
	for (size_t i = 0; i < COUNT_OF(sleepers); i++)
		wait_until(file_of(refreshed(collector), sleepers[i]->pid, 3)->size_bytes == 5);
}

static void sleepers_whose_files_stay_the_same_still_take_turns(void **state)
{
	const char *pids = "scope.pids=";
	pid_t sleepers[6];

	for (size_t i = 0; i < COUNT_OF(sleepers); i++) {
		struct child *child = child_start(hold_one, (void *)scratch_path("file%zu", i));

		child_freeze(child);
		sleepers[i] = child->pid;
		pids = test_format("%s%s%d", pids, i ? "," : "", child->pid);
	}

	struct isotop_collector *collector =
		ONLY("open_files", "open_files.idle_budget=2", "frame_path=cpuclock",
		     "descriptors.max_idle_age_ms=86400000", pids);

	settled(collector);
	scratch_write("file5", "grown");
	for (size_t cycle = 0; cycle < COUNT_OF(sleepers); cycle++)
		refreshed(collector);
	assert_int_equal(file_of(sample(collector), sleepers[5], 3)->size_bytes, 5);
}

static void reused_pid_inherits_no_file(void **state)
{
	struct child *child = child_start(hold_one, (void *)scratch_path("file"));
	struct isotop_collector *collector = ONLY("open_files", NULL);

	assert_int_equal(count_files(refreshed(collector), child->pid), 1);
	child = replace_child(child);

	struct isotop_snapshot *snapshot = sample(collector);

	assert_int_equal(count_files(snapshot, child->pid), 0);
	assert_state(part_of(snapshot, child->pid)->reading.state, "pending");
	assert_int_equal(part_of(refreshed(collector), child->pid)->fd_count, 0);
}

static void look_as_nobody(struct child *self)
{
	pid_t parent = getppid();

	child_become(65534);

	struct isotop_snapshot *snapshot = settled(ONLY("open_files", NULL));

	require(part_of(snapshot, parent)->reading.state == ISOTOP_STATE_UNREADABLE);
	require(part_of(snapshot, parent)->fd_count == UINT32_MAX);
	require(strstr(status_of(snapshot, "open_files")->reason, "CAP_SYS_PTRACE"));
}

static void look_twice_as_nobody(struct child *self)
{
	child_become(65534);

	struct isotop_collector *collector = ONLY("open_files", "descriptors.max_idle_age_ms=0");
	const struct isotop_reading *first = &part_of(refreshed(collector), getppid())->reading;

	require(first->state == ISOTOP_STATE_UNREADABLE);
	require(part_of(refreshed(collector), getppid())->reading.time_ns > first->time_ns);
}

static void refusal_is_dated_by_its_last_try(void **state)
{
	skip_unless_root("to become another user");
	child_run(look_twice_as_nobody, NULL);
}

static void another_users_files_are_unreadable(void **state)
{
	skip_unless_root("to become another user");
	child_run(look_as_nobody, NULL);
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(known_files_are_reported_exactly),
		TEST(files_of_a_sleeping_process_are_fresh),
		TEST(changes_among_many_files_of_a_sleeper_show),
		TEST(shared_file_grows_for_every_holder),
		TEST(allocation_is_that_of_stat_before_and_after_writeback),
		TEST(unlinked_lower_file_is_deleted_and_frees_nothing),
		TEST(refused_flag_costs_nothing_and_a_failure_names_its_cause),
		TEST(files_are_reached_through_the_link),
		TEST(budget_cuts_resumes_and_reaches_all),
		TEST(sleepers_take_turns_and_do_not_delay_a_newcomer),
		TEST(sleepers_whose_files_stay_the_same_still_take_turns),
		TEST(reused_pid_inherits_no_file),
		TEST(refusal_is_dated_by_its_last_try),
		TEST(another_users_files_are_unreadable),
	};

	sandbox_enter(arguments);
	return run_with_and_without_bpf(tests, COUNT_OF(tests));
}
