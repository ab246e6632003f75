/* The sources `delays` and `thread_detail`, which both add up the counters of threads. */
#include <pthread.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>

#include "sources/process/swap_wait.h"
#include "support/opens.h"
#include "support/written_proc.h"

#define SYSCTL "/proc/sys/kernel/task_delayacct"

static const struct isotop_delays *delays_of(const struct isotop_snapshot *snapshot, pid_t pid)
{
	return isotop_snapshot_delays(snapshot, index_of(snapshot, pid));
}

static void *spin(void *unused)
{
	for (struct timespec used = { 0 }; used.tv_nsec < 100 * NS_PER_MS && !used.tv_sec;)
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return NULL;
}

static void *spin_and_rest(void *finished)
{
	spin(NULL);
	sem_post(finished);
	child_rest();
}

static void spin_twice_on_one_cpu(struct child *self)
{
	static sem_t finished;
	cpu_set_t one = { 0 };
	pthread_t thread;

	CPU_SET((size_t)sched_getcpu(), &one);
	require(sched_setaffinity(0, sizeof(one), &one) == 0 && sem_init(&finished, 0, 0) == 0);
	child_pause(self);
	for (int i = 0; i < 2; i++)
		require(pthread_create(&thread, NULL, spin_and_rest, &finished) == 0);
	require(sem_wait(&finished) == 0 && sem_wait(&finished) == 0);
}

static void two_spinners_on_one_cpu_wait_for_each_other(void **state)
{
	struct child *child = child_start(spin_twice_on_one_cpu, NULL);
	struct isotop_collector *collector = COLLECTOR("without=all", "demand=delays,thread_detail",
						       test_format("scope.pids=%d", child->pid));
	const struct isotop_delays *before = delays_of(settled(collector), child->pid);

	child_step(child);
	child_freeze(child);

	struct isotop_snapshot *snapshot = refreshed(collector);
	const struct isotop_delays *after = delays_of(snapshot, child->pid);
	double sum = 0;

	for (size_t i = 0; i < isotop_snapshot_thread_count(snapshot); i++)
		sum += isotop_snapshot_thread_detail(snapshot, i)->cpu_wait_seconds;
	/* The one that finishes last has waited for all the 0.1 s of the other. */
	assert_true(after->cpu_wait_seconds - before->cpu_wait_seconds > 0.08);
	assert_between(after->cpu_wait_seconds, sum - 1e-6, sum + 1e-6);
	assert_true(after->cpu_wait_percent > 0);
}

static void *nap_and_rest(void *argument)
{
	struct child *self = argument;
	struct rusage usage;

	self->values[0] = gettid();
	for (int i = 0; i < 200; i++)
		usleep(10);
	require(getrusage(RUSAGE_THREAD, &usage) == 0);
	self->values[1] = usage.ru_nvcsw;
	child_pause(self);
	return NULL;
}

static void start_and_join_a_napper(struct child *self)
{
	pthread_t thread;

	require(pthread_create(&thread, NULL, nap_and_rest, self) == 0);
	require(pthread_join(thread, NULL) == 0);
}

static size_t thread_index(const struct isotop_snapshot *snapshot, int64_t tid)
{
	size_t i = 0;

	while (isotop_snapshot_thread(snapshot, i) &&
	       isotop_snapshot_thread(snapshot, i)->tid != tid)
		i++;
	require(i < isotop_snapshot_thread_count(snapshot));
	return i;
}

static void totals_keep_the_share_of_a_thread_that_has_ended(void **state)
{
	struct child *child = child_start(start_and_join_a_napper, NULL);
	struct isotop_collector *collector =
		COLLECTOR("without=all", "demand=delays,thread_detail");
	struct isotop_snapshot *before = settled(collector);
	const struct isotop_thread_detail *napper =
		isotop_snapshot_thread_detail(before, thread_index(before, child->values[0]));
	size_t threads = count_entries(test_format("/proc/%d/task", child->pid));

	assert_between(napper->voluntary_switches, (double)child->values[1],
		       (double)child->values[1] + 10);
	child_step(child);
	wait_until(count_entries(test_format("/proc/%d/task", child->pid)) < threads);

	struct isotop_snapshot *after = refreshed(collector);

	assert_true(isotop_snapshot_switch_totals(after, index_of(after, child->pid))
			    ->total_voluntary_switches > napper->voluntary_switches);
	assert_true(delays_of(after, child->pid)->cpu_wait_seconds >=
		    delays_of(before, child->pid)->cpu_wait_seconds);
}

static void scheduling_of_a_sleeper_stays_current(void **state)
{
	struct child *child = child_start(NULL, NULL);
	struct isotop_collector *collector = COLLECTOR("without=all", "demand=delays,thread_detail",
						       test_format("scope.pids=%d", child->pid));

	child_await_sleep(child);
	settled(collector);
	assert_ok(setpriority(PRIO_PROCESS, (id_t)child->pid, 19));
	assert_ok(syscall(SYS_ioprio_set, 1, child->pid, 2 << 13 | 6));

	struct isotop_snapshot *snapshot = refreshed(collector);

	assert_int_equal(isotop_snapshot_thread(snapshot, 0)->nice, 19);
	assert_int_equal(isotop_snapshot_thread(snapshot, 0)->priority, 39);
	assert_int_equal(isotop_snapshot_thread_detail(snapshot, 0)->io_priority, 6);
	assert_contains(isotop_snapshot_thread_detail(snapshot, 0)->wait_channel, "pause");
	assert_ok(syscall(SYS_sched_setscheduler, child->pid, SCHED_BATCH,
			  &(struct sched_param){ 0 }));
	assert_string_equal(isotop_snapshot_thread(refreshed(collector), 0)->policy, "batch");
}

static void process_that_has_not_run_costs_no_read(void **state)
{
	struct child *child = child_start(NULL, NULL);
	struct isotop_collector *collector =
		COLLECTOR("without=all", "demand=delays", test_format("scope.pids=%d", child->pid));

	child_freeze(child);
	opens_watch("task");
	settled(collector);

	size_t before = opens_seen();
	const struct isotop_delays *part = delays_of(refreshed(collector), child->pid);

	/* Each cycle opens the sysctl, whose name starts alike. */
	assert_true(before > 1);
	assert_int_equal(opens_seen(), before + 1);
	assert_between(part->cpu_wait_percent, 0, 0);
}

/* The sysctl is the machine's, so it is covered with a file in our own mount namespace. */
static struct isotop_snapshot *with_sysctl(const char *value)
{
	scratch_write("sysctl", "%s\n", value);
	assert_ok(mount(scratch_path("sysctl"), SYSCTL, NULL, MS_BIND, NULL));

	struct isotop_snapshot *snapshot = settled(COLLECTOR("without=all", "demand=delays"));

	assert_ok(umount(SYSCTL));
	return snapshot;
}

static void accounting_that_is_off_is_unsupported_and_names_the_sysctl(void **state)
{
	struct isotop_snapshot *snapshot = with_sysctl("0");
	const struct isotop_delays *own = delays_of(snapshot, getpid());

	assert_state(own->cpu_wait_state, "known");
	assert_state(own->io_wait_state, "unsupported");
	assert_state(own->swap_wait_rate_state, "unsupported");
	assert_contains(status_of(snapshot, "delays")->reason, "kernel.task_delayacct");
}

/* Older kernels answer only in the first network namespace, so this runs outside the sandbox. */
static void taskstats_tells_the_wait_for_swap(void **state)
{
	CLEANUP(swap_waits_close) struct swap_waits waits = { 0 };
	uint64_t wait_ns = UINT64_MAX;

	skip_unless_root("for CAP_NET_ADMIN");
	assert_ok(swap_waits_open(&waits));
	assert_ok(swap_waits_read(&waits, getpid(), &wait_ns));
	assert_int_equal(wait_ns, 0);
	assert_int_equal(swap_waits_read(&waits, INT32_MAX, &wait_ns), -ESRCH);
}

static void write_thread(int tid, const char *schedstat, int io_wait_ticks)
{
	scratch_write(test_format("7/task/%d/schedstat", tid), "%s\n", schedstat);
	scratch_write(test_format("7/task/%d/stat", tid),
		      "%d (a) S 1 1 1 0 -1 0 11 0 12 0 30 40 0 0 25 5 2 0 9 0 0 "
		      "0 0 0 0 0 0 0 0 0 0 0 0 0 17 1 0 3 %d\n",
		      tid, io_wait_ticks);
}

static void waits_of_all_threads_add_up(void **state)
{
	written_process(7, 1);
	scratch_write("sys/kernel/task_delayacct", "1\n");
	scratch_write("7/schedstat", "1 1500000000 1\n");
	write_thread(7, "1 1500000000 1", 100);
	write_thread(8, "1 500000000 1", 200);

	struct isotop_collector *collector = WRITTEN_COLLECTOR("demand=delays");
	const struct isotop_delays *part = delays_of(refreshed(collector), 7);
	double io_seconds = 300.0 / (double)sysconf(_SC_CLK_TCK);

	assert_between(part->cpu_wait_seconds, 2, 2);
	assert_between(part->io_wait_seconds, io_seconds, io_seconds);
	assert_state(part->swap_wait_state, "unsupported");
	write_thread(8, "garbage", 200);
	part = delays_of(refreshed(collector), 7);
	assert_state(part->cpu_wait_state, "unreadable");
	assert_between(part->io_wait_seconds, io_seconds, io_seconds);
}

static void absent_file_of_a_thread_costs_only_its_columns(void **state)
{
	written_process(7, 1);
	write_thread(7, "1 250000000 1", 0);
	scratch_write("7/task/7/status", "Name:\ta\n");
	scratch_write("7/task/7/io", "read_bytes: 4096\nwrite_bytes: 512\n");

	struct isotop_snapshot *snapshot = refreshed(WRITTEN_COLLECTOR("demand=thread_detail"));
	const struct isotop_thread_detail *part = isotop_snapshot_thread_detail(snapshot, 0);
	const struct isotop_thread *thread = isotop_snapshot_thread(snapshot, 0);

	assert_int_equal(thread->minor_faults, 11);
	assert_int_equal(thread->major_faults, 12);
	assert_between(thread->cpu_system_seconds / thread->cpu_user_seconds, 1.33, 1.34);
	assert_int_equal(part->read_bytes, 4096);
	assert_int_equal(part->write_bytes, 512);
	assert_between(part->cpu_wait_seconds, 0.25, 0.25);
	assert_state(part->switches_state, "unsupported");
	assert_state(part->wait_channel_state, "unsupported");
	assert_state(isotop_snapshot_switch_totals(snapshot, 0)->total_switches_state,
		     "unsupported");
}

static void budget_leaves_threads_pending_until_their_turn(void **state)
{
	written_process(7, 1);
	for (int tid = 7; tid < 12; tid++) {
		write_thread(tid, test_format("1 %d000000000 1", tid), 0);
		scratch_write(test_format("7/task/%d/status", tid),
			      "voluntary_ctxt_switches: 10\nnonvoluntary_ctxt_switches: 1\n");
	}

	struct isotop_snapshot *snapshot =
		settled(WRITTEN_COLLECTOR("demand=thread_detail", "thread_detail.budget=2"));

	assert_int_equal(isotop_snapshot_switch_totals(snapshot, 0)->total_voluntary_switches, 50);
	for (size_t i = 0; i < 5; i++)
		assert_between(isotop_snapshot_thread_detail(snapshot, i)->cpu_wait_seconds,
			       7.0 + (double)i, 7.0 + (double)i);
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(two_spinners_on_one_cpu_wait_for_each_other),
		TEST(totals_keep_the_share_of_a_thread_that_has_ended),
		TEST(scheduling_of_a_sleeper_stays_current),
		TEST(process_that_has_not_run_costs_no_read),
		TEST(accounting_that_is_off_is_unsupported_and_names_the_sysctl),
		TEST(waits_of_all_threads_add_up),
		TEST(absent_file_of_a_thread_costs_only_its_columns),
		TEST(budget_leaves_threads_pending_until_their_turn),
	};
	const struct CMUnitTest outside[] = { TEST(taskstats_tells_the_wait_for_swap) };

	if (!getenv("ISOTOP_SANDBOX") && cmocka_run_group_tests(outside, NULL, NULL) != 0)
		return 1;
	sandbox_enter(arguments);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
