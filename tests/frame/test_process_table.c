/* Who is listed, and with what, on every frame path. */
#include <pthread.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "os/clock.h"
#include "support/frame_paths.h"

#define MEGABYTE ((size_t)1 << 20)

static void take_name(struct child *self)
{
	require(prctl(PR_SET_NAME, self->argument) == 0);
}

static void odd_names_leave_every_field_right(void **state)
{
	static const char *const names[] = { "a) R 1 (b\n)", "", "cut \xe2\x82", "back\\slash" };
	struct child *children[COUNT_OF(names)];

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		children[i] = child_start(take_name, (void *)names[i]);
		child_await_sleep(children[i]);
	}

	struct isotop_snapshot *snapshot = sample(FRAME_COLLECTOR(NULL));

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		const struct isotop_process *process = process_of(snapshot, children[i]->pid);

		assert_string_equal(process->name, names[i]);
		assert_string_equal(process->state, "S");
		assert_int_equal(process->ppid, getpid());
	}
}

static void make_itself_known(struct child *self)
{
	int terminal = posix_openpt(O_RDWR | O_NOCTTY);
	char *memory = mmap(NULL, 64 * MEGABYTE, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	cpu_set_t cpus;
	int number;

	require(terminal >= 0 && unlockpt(terminal) == 0 &&
		ioctl(terminal, TIOCGPTN, &number) == 0);
	require(setsid() > 0 && open(ptsname(terminal), O_RDWR) >= 0);
	require(sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){ 0 }) == 0);
	require(setpriority(PRIO_PROCESS, 0, 17) == 0);
	self->values[0] = number;
	self->values[1] = sched_getcpu();
	CPU_ZERO(&cpus);
	CPU_SET(self->values[1], &cpus);
	require(sched_setaffinity(0, sizeof(cpus), &cpus) == 0 && memory != MAP_FAILED);
	child_pause(self);
	madvise(memory, 64 * MEGABYTE, MADV_NOHUGEPAGE);
	memset(memory, 1, 64 * MEGABYTE);
}

static void columns_show_what_the_child_did(void **state)
{
	double born_unix = clock_unix_seconds();
	struct child *child = child_start(make_itself_known, NULL);
	struct isotop_collector *collector = FRAME_COLLECTOR(NULL);
	const struct isotop_process *before = process_of(sample(collector), child->pid);
	double pages = 64.0 * MEGABYTE / getpagesize();

	child_step(child);
	child_await_sleep(child);

	const struct isotop_process *process = process_of(sample(collector), child->pid);

	assert_int_equal(process->session, child->pid);
	assert_int_equal(process->process_group, child->pid);
	assert_string_equal(process->terminal, test_format("pts/%d", (int)child->values[0]));
	assert_string_equal(process->policy, "batch");
	assert_int_equal(process->nice, 17);
	assert_int_equal(process->priority, 37);
	assert_int_equal(process->last_cpu, child->values[1]);
	assert_int_equal(process->uid, geteuid());
	assert_false(process->kernel_thread);
	assert_between(process->started_unix, born_unix - 1.1, clock_unix_seconds());
	/* A sanitizer touches some multiple of what the program does. */
	assert_between(process->rss_bytes - before->rss_bytes, 60.0 * MEGABYTE, 400.0 * MEGABYTE);
	assert_between(process->minor_faults - before->minor_faults, pages, 20 * pages);
	assert_true(process->virtual_bytes > process->rss_bytes);
}

static void exec_on_request(struct child *self)
{
	child_pause(self);
	execlp("sleep", "sleep", "999", NULL);
}

static void exec_keeps_the_identity_and_changes_the_name(void **state)
{
	struct child *child = child_start(exec_on_request, NULL);
	struct isotop_collector *collector = FRAME_COLLECTOR(NULL);
	const struct isotop_process *before = process_of(settled(collector), child->pid);

	child_resume(child);
	wait_until(strcmp(process_of(sample(collector), child->pid)->name, "sleep") == 0);

	const struct isotop_process *after = process_of(sample(collector), child->pid);

	assert_int_equal(after->start_ticks, before->start_ticks);
	assert_state(after->cpu_rate_state, "known");
}

static _Noreturn void *outlive_main_thread(void *unused)
{
	for (;;)
		pause();
}

static bool main_thread_has_ended(pid_t pid)
{
	char text[512] = "";
	CLEANUP(close_fd) int fd = open(test_format("/proc/%d/stat", pid), O_RDONLY);

	return read(fd, text, sizeof(text) - 1) > 0 && strstr(text, ") Z ");
}

static void end_main_thread(struct child *self)
{
	pthread_t thread;

	require(pthread_create(&thread, NULL, outlive_main_thread, NULL) == 0);
	child_pause(self);
	syscall(SYS_exit, 0);
}

static void process_outlives_its_main_thread(void **state)
{
	struct child *child = child_start(end_main_thread, NULL);
	struct isotop_collector *collector = FRAME_COLLECTOR(NULL);

	child_resume(child);
	wait_until(main_thread_has_ended(child->pid));

	const struct isotop_process *process = process_of(sample(collector), child->pid);

	assert_string_not_equal(process->state, "Z");
	assert_true(process->rss_bytes > 0);
	assert_true(process->thread_count >= 2);
}

static void zombie_and_pid_two_are_no_kernel_threads(void **state)
{
	struct child *child = child_start(NULL, NULL);
	struct isotop_collector *collector = FRAME_COLLECTOR(NULL);
	siginfo_t info;

	settled(collector);
	assert_ok(kill(child->pid, SIGKILL));
	assert_ok(waitid(P_PID, (id_t)child->pid, &info, WEXITED | WNOWAIT));
	wait_until(*process_of(sample(collector), child->pid)->state == 'Z');
	assert_false(process_of(sample(collector), child->pid)->kernel_thread);
	child_stop(child);
	assert_false(has_process(sample(collector), child->pid));

	child = child_start_as(2, NULL, NULL);
	assert_false(process_of(sample(collector), child->pid)->kernel_thread);
}

static void change_effective_user(struct child *self)
{
	require(setresuid(1001, 1002, 1003) == 0 && prctl(PR_GET_DUMPABLE) != 1);
}

static void changed_uid_is_the_real_owner(void **state)
{
	skip_unless_root("to change user");

	struct child *child = child_start(change_effective_user, NULL);

	assert_int_equal(process_of(sample(FRAME_COLLECTOR(NULL)), child->pid)->uid, 1002);
}

static void have_a_child(struct child *self)
{
	pid_t pid = fork();

	if (pid == 0)
		outlive_main_thread(NULL);
	self->values[0] = pid;
}

static void orphan_shows_its_new_parent_at_once(void **state)
{
	struct child *parent = child_start(have_a_child, NULL);
	const struct child orphan = { .pid = (pid_t)parent->values[0] };
	struct isotop_collector *collector = FRAME_COLLECTOR("max_idle_age_ms=86400000");

	child_await_sleep(&orphan);
	assert_int_equal(process_of(settled(collector), orphan.pid)->ppid, parent->pid);
	child_stop(parent);
	assert_int_equal(process_of(sample(collector), orphan.pid)->ppid, 1);
	kill(orphan.pid, SIGKILL);
}

static void idle_row_that_has_not_changed_gets_a_new_date(void **state)
{
	struct child *child = child_start(NULL, NULL);
	struct isotop_collector *collector = FRAME_COLLECTOR("max_idle_age_ms=20");

	child_await_sleep(child);

	struct isotop_snapshot *first = settled(collector);

	for (int i = 0; i < 5; i++) {
		int64_t began_ns = isotop_now_ns();
		struct isotop_snapshot *snapshot;

		wait_until(isotop_now_ns() - began_ns > 20 * NS_PER_MS);
		assert_ok(isotop_collector_sample(collector, &snapshot));

		const struct isotop_process row = *process_of(snapshot, child->pid);

		/* The next sample then writes into the same rows. */
		isotop_snapshot_unref(snapshot);
		assert_true(row.reading.time_ns > began_ns);
		assert_int_equal(row.virtual_bytes, process_of(first, child->pid)->virtual_bytes);
	}
}

static void invalidated_sleeper_is_still_read_every_time(void **state)
{
	struct child *child = child_start(NULL, NULL);
	struct isotop_collector *collector = FRAME_COLLECTOR("max_idle_age_ms=0");

	child_await_sleep(child);
	settled(collector);
	assert_ok(isotop_collector_invalidate(collector, child->pid));
	for (int i = 0; i < 4; i++) {
		int64_t began_ns = isotop_now_ns();

		assert_true(process_of(sample(collector), child->pid)->reading.time_ns >= began_ns);
	}
}

static void idle_row_is_read_again_within_its_maximum_age(void **state)
{
	struct child *child = child_start(NULL, NULL);
	struct isotop_collector *collector = FRAME_COLLECTOR("max_idle_age_ms=100");

	child_await_sleep(child);
	settled(collector);
	assert_ok(setpriority(PRIO_PROCESS, (id_t)child->pid, 19));

	int64_t changed_ns = isotop_now_ns();

	wait_until(isotop_now_ns() - changed_ns > 100 * NS_PER_MS);

	const struct isotop_process *process = process_of(sample(collector), child->pid);

	assert_int_equal(process->nice, 19);
	assert_true(process->reading.time_ns > changed_ns);
}

static void new_child_is_in_the_next_sample(void **state)
{
	struct isotop_collector *collector = FRAME_COLLECTOR("max_idle_age_ms=86400000");

	for (int i = 0; i < 20; i++) {
		sample(collector);

		struct child *child = child_start(NULL, NULL);

		assert_true(has_process(sample(collector), child->pid));
	}
}

static void rename_on_request(struct child *self)
{
	for (int round = 0;; round++) {
		require(prctl(PR_SET_NAME, test_format("round %d", round)) == 0);
		child_pause(self);
	}
}

/* The rows of a released snapshot serve a later sample. */
static void held_snapshot_keeps_its_rows_while_others_come_and_go(void **state)
{
	struct child *early = child_start(NULL, NULL);
	struct child *child = child_start(rename_on_request, NULL);
	struct child *late = child_start(take_name, "late");
	struct isotop_collector *collector = FRAME_COLLECTOR("max_idle_age_ms=86400000");
	struct isotop_snapshot *held = settled(collector);
	struct isotop_snapshot *snapshot;

	for (int round = 1; round < 6; round++) {
		child_step(child);
		child_await_sleep(child);
		if (round == 3)
			child_stop(early);
		assert_ok(isotop_collector_sample(collector, &snapshot));
		assert_string_equal(process_of(snapshot, child->pid)->name,
				    test_format("round %d", round));
		assert_string_equal(process_of(snapshot, late->pid)->name, "late");
		assert_int_equal(has_process(snapshot, early->pid), round < 3);
		isotop_snapshot_unref(snapshot);
	}
	collector_close(collector);
	assert_string_equal(process_of(held, child->pid)->name, "round 0");
}

static void fork_without_rest(struct child *self)
{
	child_pause(self);
	for (;;) {
		pid_t pid = fork();

		if (pid == 0)
			_exit(0);
		waitpid(pid, NULL, 0);
		self->values[0]++;
	}
}

static void processes_that_vanish_cost_only_themselves(void **state)
{
	struct child *forker = child_start(fork_without_rest, NULL);
	struct isotop_collector *collector = FRAME_COLLECTOR(NULL);

	child_resume(forker);
	while (*(volatile int64_t *)forker->values < 300) {
		struct isotop_snapshot *snapshot;

		assert_ok(isotop_collector_sample(collector, &snapshot));
		assert_state(process_of(snapshot, forker->pid)->io_state, "known");
		isotop_snapshot_unref(snapshot);
	}
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(odd_names_leave_every_field_right),
		TEST(columns_show_what_the_child_did),
		TEST(exec_keeps_the_identity_and_changes_the_name),
		TEST(process_outlives_its_main_thread),
		TEST(zombie_and_pid_two_are_no_kernel_threads),
		TEST(changed_uid_is_the_real_owner),
		TEST(orphan_shows_its_new_parent_at_once),
		TEST(idle_row_that_has_not_changed_gets_a_new_date),
		TEST(invalidated_sleeper_is_still_read_every_time),
		TEST(idle_row_is_read_again_within_its_maximum_age),
		TEST(new_child_is_in_the_next_sample),
		TEST(held_snapshot_keeps_its_rows_while_others_come_and_go),
		TEST(processes_that_vanish_cost_only_themselves),
	};

	sandbox_enter(arguments);
	return run_on_each_frame_path(tests, COUNT_OF(tests));
}
