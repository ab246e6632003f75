/* What sets the clock path apart from reading every file, and what must not. */
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "os/clock.h"
#include "support/opens.h"
#include "support/support.h"

#define NOBODY 65534

static void work_a_little(struct child *self)
{
	child_spin(0.03);
	require(nice(3) >= 0 && write(open("/dev/null", O_WRONLY), "abc", 3) == 3);
}

static void paths_agree_on_every_column_of_a_quiet_process(void **state)
{
	struct child *children[] = { child_start(NULL, NULL), child_start(work_a_little, NULL) };

	child_freeze(children[0]);
	child_freeze(children[1]);

	struct isotop_snapshot *files = settled(COLLECTOR("without=all", "frame_path=procfs"));
	struct isotop_snapshot *clock = settled(COLLECTOR("without=all", "frame_path=cpuclock"));
	const struct isotop_table *table =
		isotop_schema_find_table(isotop_snapshot_schema(files), "processes");
	const struct isotop_column *column;

	assert_string_equal(isotop_snapshot_sampler(files)->frame_path, "procfs");
	assert_string_equal(isotop_snapshot_sampler(clock)->frame_path, "cpuclock");
	for (size_t i = 0; (column = isotop_table_column(table, i / 2)); i++) {
		pid_t pid = children[i % 2]->pid;
		union isotop_value a;
		union isotop_value b;

		assert_int_equal(isotop_snapshot_value(files, column, index_of(files, pid), &a),
				 isotop_snapshot_value(clock, column, index_of(clock, pid), &b));
		if (column->type == ISOTOP_TYPE_STRING)
			assert_string_equal(a.text, b.text);
		else if (strcmp(column->name, "cpu_seconds") == 0)
			assert_between(b.real - a.real, 0, 0.02);
		else if (a.natural != b.natural)
			fail_msg("the paths differ on %s", column->name);
	}
}

static void idle_process_costs_no_open(void **state)
{
	struct child *child = child_start(child_pause, NULL);
	struct isotop_collector *collector =
		COLLECTOR("without=all", "frame_path=cpuclock", "max_idle_age_ms=86400000");

	child_freeze(child);

	int64_t read_ns = process_of(settled(collector), child->pid)->reading.time_ns;

	opens_watch(test_format("%d/", child->pid));
	assert_int_equal(process_of(sample(collector), child->pid)->reading.time_ns, read_ns);
	assert_int_equal(opens_seen(), 0);
	child_step(child);
	child_freeze(child);
	assert_true(process_of(sample(collector), child->pid)->reading.time_ns > read_ns);
}

static const char *refused_path;

static int refuse_one_path(const char *path)
{
	return strcmp(path, refused_path) == 0 ? EIO : 0;
}

/* A /proc/stat that stands still hides the forks of the rest of the machine. */
static void list_with_no_forks(struct child *self)
{
	const struct child *missed = self->argument;

	scratch_write("stat", "processes 1\n");
	require(unshare(CLONE_NEWNS) == 0 &&
		mount(scratch_path("stat"), "/proc/stat", NULL, MS_BIND, NULL) == 0);

	struct isotop_collector *collector =
		COLLECTOR("without=all", "frame_path=cpuclock", "max_idle_age_ms=500");

	refused_path = test_format("%d/stat", missed->pid);
	opens_hook(refuse_one_path);
	require(!has_process(sample(collector), missed->pid));
	opens_hook(NULL);
	clock_sleep_until(isotop_now_ns() + 500 * NS_PER_MS);
	require(has_process(sample(collector), missed->pid));
	opens_watch(".");
	clock_sleep_until(isotop_now_ns() + 500 * NS_PER_MS);
	sample(collector);
	require(opens_seen() == 0);
}

static void with_no_fork_only_a_process_that_was_left_out_calls_for_a_listing(void **state)
{
	child_run(list_with_no_forks, child_start(NULL, NULL));
}

static struct child *victim;

static void rename_itself(struct child *self)
{
	prctl(PR_SET_NAME, "newcomer");
}

static int replace_victim_before_stat(const char *path)
{
	pid_t pid = victim->pid;

	if (strcmp(path, test_format("%d/stat", pid)) == 0) {
		opens_hook(NULL);
		child_stop(victim);
		child_start_as(pid, rename_itself, NULL);
	}
	return 0;
}

static void pid_reused_between_the_clock_and_stat_inherits_nothing(void **state)
{
	struct isotop_collector *collector = COLLECTOR("without=all", "frame_path=cpuclock");

	victim = child_start(work_a_little, NULL);
	settled(collector);
	/* This moves its clock, so that its files are read. */
	child_freeze(victim);
	opens_hook(replace_victim_before_stat);

	const struct isotop_process *process = process_of(sample(collector), victim->pid);

	assert_string_equal(process->name, "newcomer");
	assert_between(process->cpu_seconds, 0, 0.029);
	assert_int_equal(process->syscall_write_bytes, 0);
	assert_false(process->syscall_write_rate > 0);
}

/* The child cannot run before this process, which has the only CPU in real time, gives it up. */
static const struct isotop_process *sample_unrun_child(struct isotop_collector *collector,
						       pid_t *pid)
{
	CLEANUP(close_fd) int last_pid = open("/proc/sys/kernel/ns_last_pid", O_WRONLY);

	require(dprintf(last_pid, "6999") > 0 && (*pid = fork()) >= 0);
	if (*pid == 0)
		child_rest();
	for (int64_t born_ns = isotop_now_ns(); isotop_now_ns() - born_ns < 25 * NS_PER_MS;)
		continue;
	return process_of(sample(collector), *pid);
}

/* False if the scheduler let a child run all the same. */
static bool reuse_with_both_clocks_at_zero(struct isotop_collector *collector)
{
	const struct isotop_process *seen[2];

	for (size_t i = 0; i < 2; i++) {
		pid_t pid;

		seen[i] = sample_unrun_child(collector, &pid);
		require(kill(pid, SIGKILL) == 0 && waitpid(pid, NULL, 0) == pid);
	}
	require(seen[1]->start_ticks > seen[0]->start_ticks);
	return seen[0]->pid == seen[1]->pid && seen[0]->cpu_seconds == 0 &&
	       seen[1]->cpu_seconds == 0;
}

static void keep_children_from_running(struct child *self)
{
	struct isotop_collector *collector =
		COLLECTOR("without=all", "frame_path=cpuclock", "max_idle_age_ms=86400000");
	cpu_set_t cpus;

	refreshed(collector);
	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	require(sched_setaffinity(0, sizeof(cpus), &cpus) == 0);
	require(sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK,
				   &(struct sched_param){ 1 }) == 0);
	wait_until(reuse_with_both_clocks_at_zero(collector));
}

static void pid_reused_during_its_first_read_inherits_nothing(void **state)
{
	struct isotop_collector *collector = COLLECTOR("without=all", "frame_path=procfs");

	victim = child_start(work_a_little, NULL);

	pid_t pid = victim->pid;

	opens_hook(replace_victim_before_stat);

	const struct isotop_process *process = process_of(sample(collector), pid);

	assert_string_equal(process->name, "newcomer");
	assert_int_equal(process->syscall_write_bytes, 0);
}

static void pid_reused_by_a_child_that_never_ran_is_a_new_process(void **state)
{
	skip_unless_root("to run in real time");
	child_run(keep_children_from_running, NULL);
}

static int refuse_pressure(const char *path)
{
	return strcmp(path, "pressure/io") == 0 ? EOPNOTSUPP : 0;
}

static void pressure_that_is_switched_off_is_missing(void **state)
{
	opens_hook(refuse_pressure);

	struct isotop_snapshot *snapshot = sample(COLLECTOR("without=all"));

	assert_state(isotop_snapshot_system(snapshot)->io_pressure_some_state, "unsupported");
	assert_true(has_name(isotop_snapshot_missing(snapshot), "io_pressure"));
}

static int injected;

static int fail_victim(const char *path)
{
	return strtol(path, NULL, 10) == victim->pid ? injected : 0;
}

static void running_out_is_no_exit(void **state)
{
	struct isotop_collector *collector = COLLECTOR("without=all", "frame_path=procfs");
	struct isotop_snapshot *snapshot;

	victim = child_start(NULL, NULL);
	settled(collector);
	opens_hook(fail_victim);
	injected = EMFILE;
	assert_int_equal(isotop_collector_sample(collector, &snapshot), -EMFILE);
	injected = ENOMEM;
	assert_int_equal(isotop_collector_sample(collector, &snapshot), -ENOMEM);
	injected = 0;
	assert_state(process_of(sample(collector), victim->pid)->cpu_rate_state, "known");
	injected = ESRCH;
	snapshot = sample(collector);
	assert_false(has_process(snapshot, victim->pid));
	assert_true(has_process(snapshot, getpid()));
}

static void look_at_root_as_nobody(struct child *self)
{
	child_become(NOBODY);

	struct isotop_collector *collector = COLLECTOR("without=all", "frame_path=procfs");
	struct isotop_snapshot *snapshot = settled(collector);
	const struct isotop_process *other = process_of(snapshot, getppid());

	require(other->io_state == ISOTOP_STATE_UNREADABLE && other->read_bytes == UINT64_MAX);
	require(other->io_rate_state == ISOTOP_STATE_UNREADABLE && isnan(other->write_rate));
	require(other->uid == 0 && other->cpu_rate_state == ISOTOP_STATE_KNOWN);
	require(process_of(snapshot, getpid())->io_state == ISOTOP_STATE_KNOWN);
	require(!isotop_snapshot_system(snapshot)->restricted);

	int64_t began_ns = isotop_now_ns();

	opens_watch(test_format("%d/io", getppid()));
	for (int i = 0; i < 50; i++)
		sample(collector);
	require(opens_seen() <= 1 + (size_t)((isotop_now_ns() - began_ns) / NS_PER_SECOND));
}

static void another_users_io_is_unreadable_and_seldom_retried(void **state)
{
	skip_unless_root("to be two users");
	child_run(look_at_root_as_nobody, NULL);
}

static void look_through_hidepid(struct child *self)
{
	require(unshare(CLONE_NEWNS) == 0 &&
		mount("proc", "/proc", "proc", 0, self->argument) == 0);
	require(!isotop_snapshot_system(sample(COLLECTOR("without=all")))->restricted);
	sampling_release();
	child_become(NOBODY);

	struct isotop_snapshot *snapshot = settled(COLLECTOR(NULL));

	require(isotop_snapshot_system(snapshot)->restricted);
	require(has_process(snapshot, getpid()) && !has_process(snapshot, getppid()));
}

static void hidepid_works_and_says_so(void **state)
{
	skip_unless_root("to be two users");
	child_run(look_through_hidepid, "hidepid=1");
	child_run(look_through_hidepid, "hidepid=2");
}

static void run_and_wait(void (*function)(void))
{
	int status = -1;
	pid_t pid = fork();

	if (pid == 0) {
		function();
		_exit(0);
	}
	require(waitpid(pid, &status, 0) == pid && status == 0);
}

/* In here, pid 1 is this process; in the proc root it is a shell that has hardly run. */
static void look_at_outer_proc(void)
{
	child_spin(0.3);

	struct isotop_snapshot *snapshot = sample(COLLECTOR("without=all"));

	require(getpid() == 1 &&
		strcmp(isotop_snapshot_sampler(snapshot)->frame_path, "procfs") == 0);
	require(strcmp(process_of(snapshot, 1)->name, "sh") == 0 &&
		process_of(snapshot, 1)->cpu_seconds < 0.3);
}

static void enter_pid_namespace(struct child *self)
{
	require(unshare(CLONE_NEWPID) == 0);
	run_and_wait(look_at_outer_proc);
}

static void proc_of_another_namespace_is_not_mixed_with_our_pids(void **state)
{
	child_run(enter_pid_namespace, NULL);
}

static uint64_t outer_start_ticks;
static pid_t timed_pid;

static void look_from_a_later_boot(void)
{
	struct isotop_snapshot *snapshot = settled(COLLECTOR("without=all", "demand=oom"));

	require(process_of(snapshot, timed_pid)->start_ticks ==
		outer_start_ticks + 100000 * (uint64_t)sysconf(_SC_CLK_TCK));
	require(isotop_snapshot_oom(snapshot, index_of(snapshot, getpid()))->reading.state ==
		ISOTOP_STATE_KNOWN);
	require(fabs(process_of(snapshot, getpid())->started_unix -
		     isotop_snapshot_time_unix(snapshot)) < 60);
	require(llabs(isotop_now_ns() - process_of(snapshot, getpid())->reading.time_ns) <
		INT64_C(1000000000000));
}

static void enter_time_namespace(struct child *self)
{
	require(unshare(CLONE_NEWTIME) == 0);
	require(dprintf(open("/proc/self/timens_offsets", O_WRONLY),
			"monotonic 5000 0\nboottime 100000 0\n") > 0);
	run_and_wait(look_from_a_later_boot);
}

static void time_namespace_shifts_start_ticks_and_nothing_else(void **state)
{
	struct isotop_collector *collector = COLLECTOR("without=all");

	timed_pid = getpid();
	outer_start_ticks = process_of(sample(collector), timed_pid)->start_ticks;
	collector_close(collector);
	child_run(enter_time_namespace, NULL);
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(paths_agree_on_every_column_of_a_quiet_process),
		TEST(idle_process_costs_no_open),
		TEST(with_no_fork_only_a_process_that_was_left_out_calls_for_a_listing),
		TEST(pid_reused_between_the_clock_and_stat_inherits_nothing),
		TEST(pid_reused_during_its_first_read_inherits_nothing),
		TEST(pid_reused_by_a_child_that_never_ran_is_a_new_process),
		TEST(pressure_that_is_switched_off_is_missing),
		TEST(running_out_is_no_exit),
		TEST(another_users_io_is_unreadable_and_seldom_retried),
		TEST(hidepid_works_and_says_so),
		TEST(proc_of_another_namespace_is_not_mixed_with_our_pids),
		TEST(time_namespace_shifts_start_ticks_and_nothing_else),
	};

	sandbox_enter(arguments);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
