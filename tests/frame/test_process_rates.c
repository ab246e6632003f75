/* CPU time, I/O and their rates, on every frame path. */
#include <sys/wait.h>

#include "os/clock.h"
#include "support/frame_paths.h"
#include "util/rate.h"

#define MEGABYTE (1 << 20)
#define TWO_TICKS 0.02

/* So that the next sample is far enough from the last for a rate. */
static void let_an_interval_pass(void)
{
	clock_sleep_until(isotop_now_ns() + RATE_SHORTEST_NS);
}

/* Take a sample, and note the times between which it read. */
static const struct isotop_process *timed(struct isotop_collector *collector, pid_t pid,
					  double *times)
{
	times[0] = seconds_from_ns(isotop_now_ns());

	const struct isotop_process *process = process_of(sample(collector), pid);

	times[1] = seconds_from_ns(isotop_now_ns());
	return process;
}

static void spin_on_request(struct child *self)
{
	child_pause(self);
	child_spin(0.2);
}

static void stopped_spinner_has_the_time_of_its_own_clock(void **state)
{
	struct child *child = child_start(spin_on_request, NULL);
	struct isotop_collector *collector = FRAME_COLLECTOR(NULL);
	double first[2];
	double second[2];
	struct timespec used;
	clockid_t clock;

	child_freeze(child);
	settled(collector);
	let_an_interval_pass();

	const struct isotop_process *before = timed(collector, child->pid, first);

	child_step(child);
	child_freeze(child);

	const struct isotop_process *after = timed(collector, child->pid, second);
	double slack = strstr(frame_path_setting(), "procfs") ? TWO_TICKS : 1e-8;
	double spent = 100 * (after->cpu_seconds - before->cpu_seconds);

	assert_ok(clock_getcpuclockid(child->pid, &clock));
	assert_ok(clock_gettime(clock, &used));

	double own = (double)used.tv_sec + seconds_from_ns(used.tv_nsec);

	assert_true(own >= 0.2);
	assert_between(after->cpu_seconds, own - slack, own + slack);
	assert_between(after->cpu_user_seconds + after->cpu_system_seconds, own - TWO_TICKS,
		       own + 1e-8);
	assert_between(before->cpu_percent, 0, 0);
	assert_between(after->cpu_percent, spent / (second[1] - first[0]),
		       spent / (second[0] - first[1]));
	assert_between(after->cpu_percent_smoothed / after->cpu_percent,
		       1 - exp(-(second[0] - first[1]) / 1.5),
		       1 - exp(-(second[1] - first[0]) / 1.5));

	let_an_interval_pass();

	const struct isotop_process *later = process_of(sample(collector), child->pid);

	assert_between(later->cpu_percent, 0, 0);
	assert_true(later->cpu_percent_smoothed > 0 &&
		    later->cpu_percent_smoothed < after->cpu_percent_smoothed);
}

static void spin_for_ever(struct child *self)
{
	child_pause(self);
	child_spin(3600);
}

static void samples_with_no_pause_show_no_spike(void **state)
{
	struct child *child = child_start(spin_for_ever, NULL);
	struct isotop_collector *collector = FRAME_COLLECTOR(NULL);
	const struct isotop_process *process = process_of(sample(collector), child->pid);

	assert_state(process->cpu_rate_state, "pending");
	assert_true(isnan(process->cpu_percent));
	child_resume(child);
	settled(collector);

	int64_t began_ns = isotop_now_ns();
	double percent = process_of(sample(collector), child->pid)->cpu_percent;
	int64_t changes = 0;

	for (int i = 0; i < 500; i++) {
		process = process_of(sample(collector), child->pid);
		changes += process->cpu_percent != percent;
		percent = process->cpu_percent;
		assert_true(isfinite(percent) && percent >= 0);
		/*
		 * The counter can gain two ticks within the shortest interval. Under emulation it
		 * also jumps by as long as the host kept the child's CPU waiting.
		 */
		if (!getenv("ISOTOP_VM"))
			assert_between(percent, 0, 141);
	}
	assert_true(changes <= 1 + (isotop_now_ns() - began_ns) / RATE_SHORTEST_NS);
}

static void write_a_megabyte(const char *path)
{
	static const char block[MEGABYTE / 16];
	int fd = open(path, O_WRONLY | O_CREAT | O_APPEND, 0600);

	for (int i = 0; i < 16; i++)
		require(write(fd, block, sizeof(block)) == sizeof(block));
	require(close(fd) == 0);
}

static void write_on_request(struct child *self)
{
	child_pause(self);
	write_a_megabyte(self->argument);
}

static void refresh_leaves_the_interval_of_a_rate_whole(void **state)
{
	struct child *child = child_start(write_on_request, (void *)scratch_path("out"));
	struct isotop_collector *collector = FRAME_COLLECTOR(NULL);
	double first[2];
	double second[2];

	settled(collector);
	let_an_interval_pass();

	const struct isotop_process *before = timed(collector, child->pid, first);

	child_step(child);
	child_freeze(child);
	let_an_interval_pass();
	assert_ok(isotop_collector_refresh(collector, PATIENCE_MS));
	let_an_interval_pass();

	const struct isotop_process *after = timed(collector, child->pid, second);

	assert_int_equal(after->syscall_write_bytes - before->syscall_write_bytes, MEGABYTE);
	assert_int_equal(after->write_calls - before->write_calls, 16);
	assert_between(after->syscall_write_rate, MEGABYTE / (second[1] - first[0]),
		       MEGABYTE / (second[0] - first[1]));
	assert_between(after->write_call_rate, 16 / (second[1] - first[0]),
		       16 / (second[0] - first[1]));
}

/* Its child writes a megabyte at once, and `values[0]` more just before it is reaped. */
static void raise_a_writer(struct child *self)
{
	pid_t pid = fork();

	if (pid == 0) {
		write_a_megabyte(self->argument);
		child_pause(self);
		for (int64_t i = 0; i < self->values[0]; i++)
			write_a_megabyte(self->argument);
		_exit(0);
	}
	require(waitpid(pid, NULL, 0) == pid);
}

static void reaped_io_shows_in_a_rate_only_once(void **state)
{
	for (int unseen = 0; unseen <= 1; unseen++) {
		struct child *parent = child_start(raise_a_writer, (void *)scratch_path("out"));
		struct isotop_collector *collector = FRAME_COLLECTOR(NULL);
		double first[2];
		double second[2];

		parent->values[0] = unseen;
		settled(collector);
		let_an_interval_pass();
		timed(collector, parent->pid, first);
		child_step(parent);
		child_await_sleep(parent);
		let_an_interval_pass();

		const struct isotop_process *after = timed(collector, parent->pid, second);

		assert_true(after->syscall_write_bytes >= (uint64_t)(1 + unseen) * MEGABYTE);
		assert_between(after->syscall_write_rate,
			       unseen * MEGABYTE / (second[1] - first[0]),
			       unseen * MEGABYTE / (second[0] - first[1]));
	}
}

static void work(struct child *self)
{
	child_spin(0.03);
	write_a_megabyte(self->argument);
}

static void reused_pid_inherits_no_rate(void **state)
{
	struct child *first = child_start(work, (void *)scratch_path("out"));
	struct isotop_collector *collector = FRAME_COLLECTOR(NULL);
	double earlier[2];
	double later[2];

	settled(collector);
	let_an_interval_pass();

	const struct isotop_process *before = timed(collector, first->pid, earlier);

	child_stop(first);
	child_start_as(first->pid, work, (void *)scratch_path("out"));
	let_an_interval_pass();

	const struct isotop_process *after = timed(collector, first->pid, later);

	assert_state(before->cpu_rate_state, "known");
	assert_true(after->start_ticks > before->start_ticks);
	assert_between(after->cpu_percent, 100 * after->cpu_seconds / (later[1] - earlier[0]),
		       100 * after->cpu_seconds / (later[0] - earlier[1]));
	assert_between(after->minor_fault_rate,
		       (double)after->minor_faults / (later[1] - earlier[0]),
		       (double)after->minor_faults / (later[0] - earlier[1]));
	assert_true(after->syscall_write_bytes >= MEGABYTE);
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(stopped_spinner_has_the_time_of_its_own_clock),
		TEST(samples_with_no_pause_show_no_spike),
		TEST(refresh_leaves_the_interval_of_a_rate_whole),
		TEST(reaped_io_shows_in_a_rate_only_once),
		TEST(reused_pid_inherits_no_rate),
	};

	sandbox_enter(arguments);
	return run_on_each_frame_path(tests, COUNT_OF(tests));
}
