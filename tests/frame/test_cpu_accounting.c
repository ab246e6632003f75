/* The CPU of processes that come and go adds up, and counts once, on every frame path. */
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "os/clock.h"
#include "os/file.h"
#include "support/frame_paths.h"
#include "util/text.h"

#define INTERVAL_NS (150 * NS_PER_MS)
#define TWO_TICKS 0.02

/* Samples, with the length of the interval that the last one's rates are about. */
struct meter {
	struct isotop_collector *collector;
	struct isotop_snapshot *snapshot;
	int64_t began_ns;
	int64_t ended_ns;
	double seconds; /* From the beginning of one sample to that of the next. */
	double least_seconds;
	double most_seconds;
};

static void measure(struct meter *meter)
{
	clock_sleep_until(meter->ended_ns + INTERVAL_NS);

	int64_t began_ns = isotop_now_ns();

	meter->snapshot = sample(meter->collector);
	meter->seconds = seconds_from_ns(began_ns - meter->began_ns);
	meter->least_seconds = seconds_from_ns(began_ns - meter->ended_ns);
	meter->ended_ns = isotop_now_ns();
	meter->most_seconds = seconds_from_ns(meter->ended_ns - meter->began_ns);
	meter->began_ns = began_ns;
}

static struct meter start_meter(void)
{
	struct meter meter = { FRAME_COLLECTOR(NULL) };

	measure(&meter);
	measure(&meter);
	return meter;
}

static void expect_seconds(const struct meter *meter, double percent, double least, double most)
{
	assert_between(percent, 100 * least / meter->most_seconds,
		       100 * most / meter->least_seconds);
}

static void spin_a_little(struct child *self)
{
	child_spin(0.05);
}

static void newborn_has_rates_in_its_first_sample(void **state)
{
	struct meter meter = start_meter();
	struct child *child = child_start(spin_a_little, NULL);

	child_freeze(child);
	measure(&meter);

	const struct isotop_process *process = process_of(meter.snapshot, child->pid);
	double faults = (double)process->minor_faults;

	assert_true(process->cpu_seconds >= 0.05 - TWO_TICKS);
	expect_seconds(&meter, process->cpu_percent, process->cpu_seconds, process->cpu_seconds);
	expect_seconds(&meter, 100 * process->minor_fault_rate, faults, faults);
	assert_state(process->syscall_io_rate_state, "known");
	assert_between(process->total_cpu_percent, process->cpu_percent, process->cpu_percent);
	measure(&meter);
	assert_between(process_of(meter.snapshot, child->pid)->cpu_percent, 0, 0);
}

static void process_that_enters_the_scope_is_no_newborn(void **state)
{
	struct child *child = child_start(spin_a_little, NULL);

	scratch_write("fs/cgroup/jobs/cgroup.procs", "\n");

	struct meter meter = { FRAME_COLLECTOR("scope.cgroup=/jobs",
					       test_format("sys_root=%s", scratch_path("."))) };

	clock_finish_tick_of(isotop_now_ns());
	measure(&meter);
	scratch_write("fs/cgroup/jobs/cgroup.procs", "%d\n", child->pid);
	measure(&meter);
	assert_state(process_of(meter.snapshot, child->pid)->cpu_rate_state, "pending");
	assert_state(process_of(meter.snapshot, child->pid)->children_cpu_rate_state, "pending");
}

/* Its child spins for 0.3 s at once, and for 0.1 s more just before it is reaped. */
static void raise_a_spinner(struct child *self)
{
	pid_t pid = fork();

	if (pid == 0) {
		child_spin(0.3);
		child_pause(self);
		child_spin(0.1);
		_exit(0);
	}
	require(waitpid(pid, NULL, 0) == pid);
}

static void reaper_shows_only_what_its_child_had_not(void **state)
{
	struct child *parent = child_start(raise_a_spinner, NULL);
	struct meter meter = start_meter();
	double shown = 0;

	for (size_t i = 0; i < isotop_snapshot_process_count(meter.snapshot); i++) {
		const struct isotop_process *process = isotop_snapshot_process(meter.snapshot, i);

		shown += process->ppid == parent->pid ? process->cpu_seconds : 0;
	}
	child_step(parent);
	measure(&meter);

	const struct isotop_process *reaper = process_of(meter.snapshot, parent->pid);
	double rest = reaper->children_cpu_seconds - shown;

	assert_true(shown >= 0.3 - TWO_TICKS && rest >= 0.1 - TWO_TICKS);
	expect_seconds(&meter, reaper->children_cpu_percent, rest - 1e-6, rest + 1e-6);
	measure(&meter);
	assert_between(process_of(meter.snapshot, parent->pid)->children_cpu_percent, 0, 0);
}

/* A subreaper, its child in values[0], a grandchild in [1], and a spinner below those in [2]. */
static void raise_three_generations(struct child *self)
{
	require(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
	for (int generation = 0; generation < 3; generation++) {
		if (fork() != 0) {
			while (wait(NULL) > 0)
				continue;
			child_rest();
		}
		self->values[generation] = getpid();
	}
	child_spin(0.3);
	sem_post(&self->paused);
	child_rest();
}

static void adopted_orphan_does_not_count_again(void **state)
{
	struct child *adopter = child_start(raise_three_generations, NULL);
	struct meter meter = start_meter();

	for (int generation = 1; generation < 3; generation++) {
		assert_ok(kill((pid_t)adopter->values[generation], SIGKILL));
		wait_until(kill((pid_t)adopter->values[generation], 0) < 0);
	}
	measure(&meter);
	kill((pid_t)adopter->values[0], SIGKILL);

	const struct isotop_process *process = process_of(meter.snapshot, adopter->pid);

	assert_true(process->children_cpu_seconds >= 0.3 - TWO_TICKS);
	expect_seconds(&meter, process->children_cpu_percent, 0, 0.15);
}

static void run_script(const char *script)
{
	pid_t pid = fork();
	int status = -1;

	if (pid == 0) {
		execlp("sh", "sh", "-c", script, NULL);
		_exit(127);
	}
	require(waitpid(pid, &status, 0) == pid && status == 0);
}

/* Two jobs at a time, each a driver with a compiler below it. Some outlive several samples. */
static void run_a_build(void)
{
	run_script("printf '%s\\n' 300 60000 2000 9000 100 25000 | xargs -P2 -I% "
		   "sh -c '(i=0; while [ $i -lt % ]; do i=$((i + 1)); done); /bin/true; :'");
}

static void run_a_shell_loop(void)
{
	run_script("i=0; while [ $i -lt 200 ]; do /bin/true; i=$((i + 1)); done");
}

static void run_a_pool(void)
{
	for (int job = 0; job < 6; job++) {
		if (job >= 2)
			require(wait(NULL) > 0);
		if (fork() == 0) {
			child_spin(job % 3 ? 0.03 : 0.25);
			_exit(0);
		}
	}
	while (wait(NULL) > 0)
		continue;
}

enum { MUST_STOP, HAS_STOPPED };

static void repeat_workload(struct child *self)
{
	void (*const *workload)(void) = self->argument;
	volatile int64_t *values = self->values;

	child_pause(self);
	while (!values[MUST_STOP])
		(*workload)();
	values[HAS_STOPPED] = true;
}

static const char *cgroup;

static double cgroup_seconds(void)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	uint64_t microseconds;

	assert_ok(file_read(AT_FDCWD, test_format("%s/cpu.stat", cgroup), &text));
	require(text_field(text.text, "usage_usec", &microseconds));
	return (double)microseconds / 1e6;
}

static void put_in_a_new_cgroup(pid_t pid)
{
	bool is_hybrid = access("/sys/fs/cgroup/unified", F_OK) == 0;

	cgroup = mkdtemp((char *)test_format("/sys/fs/cgroup/%sisotop-test-XXXXXX",
					     is_hybrid ? "unified/" : ""));
	require(cgroup);

	CLEANUP(close_fd) int members = open(test_format("%s/cgroup.procs", cgroup), O_WRONLY);

	require(dprintf(members, "%d", pid) > 0);
}

static int remove_cgroup(void **state)
{
	sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 });
	children_stop();
	if (cgroup)
		wait_until(rmdir(cgroup) == 0);
	cgroup = NULL;
	return test_teardown(state);
}

static double shown_seconds(const struct meter *meter)
{
	const struct isotop_process *process;
	double percent = 0;

	for (size_t i = 0; (process = isotop_snapshot_process(meter->snapshot, i)); i++) {
		if (process->pid != 1 && process->pid != getpid())
			percent += process->cpu_percent + process->children_cpu_percent;
	}
	return percent / 100 * meter->seconds;
}

/*
 * The workload is at rest at both ends, so the two sums cover the same work however slow the
 * machine is. The test runs in real time, so that it reads the rows right after the clock.
 */
static void expect_rows_to_add_up(void (*workload)(void))
{
	skip_unless_root("to make a cgroup");

	struct child *child = child_start(repeat_workload, &workload);
	volatile int64_t *values = child->values;

	put_in_a_new_cgroup(child->pid);

	struct meter meter = start_meter();
	double before = cgroup_seconds();
	double shown = 0;

	assert_ok(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
	child_resume(child);
	for (int samples = 0; !values[HAS_STOPPED]; samples++) {
		measure(&meter);
		shown += shown_seconds(&meter);
		values[MUST_STOP] = samples >= 8 && cgroup_seconds() - before >= 1.5;
	}
	measure(&meter);
	shown += shown_seconds(&meter);
	print_message("the rows show %.3f s of %.3f s\n", shown, cgroup_seconds() - before);
	assert_between(shown / (cgroup_seconds() - before), 0.95, 1.05);
}

static void parallel_build_adds_up_to_its_cgroup(void **state)
{
	expect_rows_to_add_up(run_a_build);
}

static void shell_loop_adds_up_to_its_cgroup(void **state)
{
	expect_rows_to_add_up(run_a_shell_loop);
}

static void recycling_pool_adds_up_to_its_cgroup(void **state)
{
	expect_rows_to_add_up(run_a_pool);
}

static void spin_on_request(struct child *self)
{
	child_pause(self);
	child_spin(0.3);
}

/* Other processes of the machine are out of view, so there is no upper limit to test. */
static void machine_is_at_least_as_busy_as_a_spinner_out_of_scope(void **state)
{
	struct child *child = child_start(spin_on_request, NULL);
	struct meter meter = { FRAME_COLLECTOR(test_format("scope.pids=%d", getpid())) };

	measure(&meter);
	assert_state(isotop_snapshot_system(meter.snapshot)->cpu_rate_state, "pending");
	child_step(child);
	measure(&meter);

	const struct isotop_system *system = isotop_snapshot_system(meter.snapshot);
	double own = process_of(meter.snapshot, getpid())->total_cpu_percent;

	assert_between(system->cpu_busy_percent, 100 * 0.2 / meter.most_seconds,
		       100.0 * (double)isotop_snapshot_cpu_count(meter.snapshot));
	assert_between(system->cpu_busy_percent - system->cpu_unattributed_percent, own - 1e-6,
		       own + 1e-6);
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(newborn_has_rates_in_its_first_sample),
		TEST(process_that_enters_the_scope_is_no_newborn),
		TEST(reaper_shows_only_what_its_child_had_not),
		TEST(adopted_orphan_does_not_count_again),
		cmocka_unit_test_teardown(parallel_build_adds_up_to_its_cgroup, remove_cgroup),
		cmocka_unit_test_teardown(shell_loop_adds_up_to_its_cgroup, remove_cgroup),
		cmocka_unit_test_teardown(recycling_pool_adds_up_to_its_cgroup, remove_cgroup),
		TEST(machine_is_at_least_as_busy_as_a_spinner_out_of_scope),
	};

	sandbox_enter(arguments);
	return run_on_each_frame_path(tests, COUNT_OF(tests));
}
