/* What this machine cannot produce, in a made-up proc and sys root. */
#include <sys/sysinfo.h>

#include "os/clock.h"
#include "os/proc_stat.h"
#include "support/support.h"
#include "util/buffer.h"
#include "util/rate.h"

#define TAIL "S 1 5 5 0 -1 4 10 0 2 0 30 20 7 3 20 0 1 0 900 8192 3"

static struct isotop_collector *fixture_collector(void)
{
	scratch_write("proc/uptime", "12.50 20.00\n");
	scratch_write("sys/kernel", "\n");
	return COLLECTOR("without=all", test_format("proc_root=%s", scratch_path("proc")),
			 test_format("sys_root=%s", scratch_path("sys")));
}

static struct isotop_snapshot *sample_later(struct isotop_collector *collector)
{
	clock_sleep_until(isotop_now_ns() + RATE_SHORTEST_NS);
	return sample(collector);
}

static void stat_with_signs_wide_numbers_and_no_tail_is_parsed(void **state)
{
	struct proc_stat stat;

	assert_true(proc_stat_parse(
		"77 (gone) X 0 -1 -1 0 -1 4 0 0 0 0 0 0 0 0 20 0 0 0 900 0 0 18446744073709551615",
		&stat));
	assert_string_equal(stat.name, "gone");
	assert_int_equal(stat.state, 'X');
	assert_int_equal(stat.process_group, -1);
	assert_int_equal(stat.start_ticks, 900);
	assert_int_equal(stat.last_cpu, -1);
}

static void kernel_worker_keeps_its_long_name(void **state)
{
	const char *name = "kworker/u256:17-a_very_long_workqueue_name_that_goes_to_60_b";

	scratch_write("proc/9/stat",
		      "9 (%s) I 2 0 0 0 -1 69238880 0 0 0 0 0 0 0 0 0 -20 1 0 4 0 0\n", name);

	const struct isotop_process *process = process_of(sample(fixture_collector()), 9);

	assert_int_equal(strlen(name), 60);
	assert_string_equal(process->name, name);
	assert_true(process->kernel_thread);
	assert_int_equal(process->nice, -20);
	assert_state(process->scheduling_state, "unsupported");
	assert_state(process->terminal_state, "none");
}

static void malformed_files_cost_a_process_or_a_value(void **state)
{
	static const char *const broken[] = {
		"",
		"1 (",
		"2 (a)",
		"3 ) (",
		"4 (a) S 1 2",
		"5 (a) S 1 5 5 0 -1 4 x 0 2 0 30 20 7 3 20 0 1 0 900 8192 3",
		"6 (a) S 1 5 5 0 -1 4 1 0 2 0 30 20 7 3 20 0 1 0 99999999999999999999999 8192 3"
	};

	for (size_t i = 0; i < COUNT_OF(broken); i++)
		scratch_write(test_format("proc/%zu/stat", i + 1), "%s", broken[i]);
	scratch_write("proc/50/stat", "50 (good) " TAIL "\n");
	scratch_write("proc/50/io",
		      "rchar: 1\nwchar: many\nsyscr: 3\nsyscw: 4\nread_bytes: 5\nwrite_bytes: 6\n");
	scratch_write("proc/50/status", "Name:\tgood\nUid:\t7\t8\t9\t9\n");
	scratch_write("proc/meminfo", "MemTotal: 4 kB\nMemFree: 1 kB\nMemAvailable: lots\n");
	scratch_write("proc/loadavg", "0.5 high\n");
	scratch_write("proc/stat", "cpu0 a b\ncpu1 1 2 3 4\nbtime soon\n");

	struct isotop_snapshot *snapshot = sample(fixture_collector());
	const struct isotop_system *system = isotop_snapshot_system(snapshot);
	const struct isotop_process *process = process_of(snapshot, 50);

	assert_int_equal(isotop_snapshot_process_count(snapshot), 1);
	assert_int_equal(process->uid, 8);
	assert_int_equal(process->rss_bytes, 3 * (uint64_t)getpagesize());
	assert_between(process->cpu_seconds, 0.5, 0.5);
	assert_between(process->children_cpu_seconds, 0.1, 0.1);
	assert_int_equal(process->write_bytes, 6);
	assert_state(process->syscall_io_state, "unreadable");
	assert_state(process->started_state, "unreadable");
	assert_int_equal(system->memory_total_bytes, 4096);
	assert_state(system->memory_available_state, "unreadable");
	assert_int_equal(system->memory_available_bytes, UINT64_MAX);
	assert_true(isnan(system->load_1));
	assert_between(system->uptime_seconds, 12.5, 12.5);
	assert_state(isotop_snapshot_cpu(snapshot, 0)->usage_state, "unreadable");
	assert_state(isotop_snapshot_cpu(snapshot, 1)->usage_state, "pending");
}

/* The wall clock belongs to the machine. Its step shows in a proc root as a new btime. */
static void wall_clock_step_changes_no_identity_or_rate(void **state)
{
	struct isotop_collector *collector = fixture_collector();

	scratch_write("proc/5/stat", "5 (a) " TAIL "\n");
	scratch_write("proc/stat", "btime 1000\n");
	assert_between(process_of(sample(collector), 5)->started_unix, 1009, 1009);
	scratch_write("proc/stat", "btime 400\n");

	const struct isotop_process *process = process_of(sample_later(collector), 5);

	assert_int_equal(process->start_ticks, 900);
	assert_between(process->cpu_percent, 0, 0);
	assert_between(process->started_unix, 409, 409);
}

static void cpus_are_keyed_by_number_and_survive_a_step_back(void **state)
{
	struct isotop_collector *collector = fixture_collector();

	scratch_write(
		"proc/stat",
		"cpu  9 9 9 9\ncpu0 0 0 0 0 500 0 0 0\ncpu1 7 0 0 0 0\ncpu3 100 0 0 0 0 0 0 0 0 0\n");
	sample(collector);
	scratch_write(
		"proc/stat",
		"cpu  9 9 9 9\ncpu0 10 0 15 75 497 0 0 0\ncpu2 5 0 0 0 0\ncpu3 110 10 10 30 10 10 10 10 5 0\n");

	struct isotop_snapshot *snapshot = sample_later(collector);
	const struct isotop_cpu *first = isotop_snapshot_cpu(snapshot, 0);
	const struct isotop_cpu *last = isotop_snapshot_cpu(snapshot, 2);

	assert_int_equal(isotop_snapshot_cpu_count(snapshot), 3);
	assert_between(first->iowait_percent, 0, 0);
	assert_between(first->busy_percent, 25, 25);
	assert_between(first->system_percent, 15, 15);
	assert_int_equal(isotop_snapshot_cpu(snapshot, 1)->cpu, 2);
	assert_state(isotop_snapshot_cpu(snapshot, 1)->usage_state, "pending");
	assert_int_equal(last->cpu, 3);
	assert_between(last->busy_percent, 60, 60);
	assert_between(last->steal_percent, 10, 10);
}

static void large_machine_needs_no_fixed_buffer(void **state)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };

	for (int cpu = 0; cpu < 512; cpu++)
		buffer_format(&text, "cpu%d 1 2 3 4 5 6 7 8 0 0\n", cpu);
	buffer_add(&text, "intr");
	for (int i = 0; i < 100000; i++)
		buffer_add(&text, " 0");
	scratch_write("proc/stat", "%s\nbtime 77\nprocs_running 3\nprocs_blocked 2\n", text.text);

	struct isotop_snapshot *snapshot = sample(fixture_collector());

	assert_int_equal(isotop_snapshot_cpu_count(snapshot), 512);
	assert_int_equal(isotop_snapshot_cpu(snapshot, 511)->cpu, 511);
	assert_between(isotop_snapshot_system(snapshot)->boot_time_unix, 77, 77);
	assert_int_equal(isotop_snapshot_system(snapshot)->tasks_blocked, 2);
}

static void what_a_machine_lacks_is_missing(void **state)
{
	static const char *const gaps[] = { "cpu_pressure", "memory_pressure", "io_pressure",
					    "cpu_clock",    "run_queue",       "core_kinds",
					    "syscall_io" };

	scratch_write("proc/stat", "cpu0 1 1 1 1\n");
	scratch_write("proc/5/stat", "5 (a) " TAIL "\n");

	struct isotop_snapshot *snapshot = sample(fixture_collector());

	for (size_t i = 0; i < COUNT_OF(gaps); i++)
		assert_true(has_name(isotop_snapshot_missing(snapshot), gaps[i]));
	assert_state(isotop_snapshot_cpu(snapshot, 0)->cpu_clock_state, "unsupported");
	assert_state(process_of(snapshot, 5)->io_rate_state, "unsupported");
}

static void clocks_queues_kinds_and_pressure_are_read_where_they_exist(void **state)
{
	scratch_write("proc/stat", "cpu0 1 1 1 1\ncpu1 1 1 1 1\n");
	scratch_write("proc/schedstat",
		      "version 15\ncpu0 0 0 0 0 0 0 1 5 1\ndomain0 3 0\ncpu1 0 0 0 0 0 0 1 5 1\n");
	scratch_write("proc/pressure/cpu", "some avg10=1.25 avg60=0.00 avg300=0.00 total=1\n");
	scratch_write("proc/pressure/io", "some avg10=9.00 total=1\nfull avg10=4.50 total=1\n");
	scratch_write("sys/devices/system/cpu/cpu1/cpufreq/scaling_cur_freq", "5100000\n");
	scratch_write("sys/devices/system/cpu/cpu0/cpu_capacity", "446\n");
	scratch_write("sys/devices/system/cpu/cpu1/cpu_capacity", "1024\n");

	struct isotop_collector *collector = fixture_collector();
	int64_t began_ns = isotop_now_ns();

	sample(collector);
	scratch_write("proc/schedstat", "cpu0 0 0 0 0 0 0 1 5 1\ncpu1 0 0 0 0 0 0 1 10000005 1\n");

	struct isotop_snapshot *snapshot = sample_later(collector);
	const struct isotop_cpu *big = isotop_snapshot_cpu(snapshot, 1);

	assert_int_equal(big->clock_hz, 5100000000);
	assert_string_equal(big->core_kind, "performance");
	assert_string_equal(isotop_snapshot_cpu(snapshot, 0)->core_kind, "efficiency");
	assert_between(big->run_queue_wait_rate, 0.01 / seconds_from_ns(isotop_now_ns() - began_ns),
		       0.2);
	assert_between(isotop_snapshot_cpu(snapshot, 0)->run_queue_wait_rate, 0, 0);
	assert_between(isotop_snapshot_system(snapshot)->cpu_pressure_some_percent, 1.25, 1.25);
	assert_state(isotop_snapshot_system(snapshot)->cpu_pressure_full_state, "unsupported");
	assert_between(isotop_snapshot_system(snapshot)->io_pressure_full_percent, 4.5, 4.5);
	assert_false(has_name(isotop_snapshot_missing(snapshot), "cpu_pressure"));
	assert_true(has_name(isotop_snapshot_missing(snapshot), "memory_pressure"));

	scratch_write("sys/devices/cpu_atom/cpus", "1-3,8\n");
	assert_string_equal(isotop_snapshot_cpu(sample(fixture_collector()), 1)->core_kind,
			    "efficiency");
}

static void write_link_of_chain(int pid, int children_faults, int written)
{
	scratch_write(test_format("proc/%d/stat", pid),
		      "%d (a) S %d 5 5 0 -1 4 10 %d 2 0 30 20 7 3 20 0 1 0 900 8192 3\n", pid,
		      pid - 1, children_faults);
	scratch_write(test_format("proc/%d/io", pid), "read_bytes: 0\nwrite_bytes: %d\n", written);
}

static void io_of_a_chain_that_exits_at_once_shows_in_no_rate_again(void **state)
{
	enum { LENGTH = 300 };
	struct isotop_collector *collector = fixture_collector();

	for (int pid = 1; pid <= LENGTH; pid++)
		write_link_of_chain(pid, 0, 1000);
	sample(collector);
	for (int pid = 2; pid <= LENGTH; pid++)
		assert_ok(unlink(scratch_path("proc/%d/stat", pid)));
	write_link_of_chain(1, 1, LENGTH * 1000);

	const struct isotop_process *heir = process_of(sample_later(collector), 1);

	assert_int_equal(heir->write_bytes, LENGTH * 1000);
	assert_between(heir->write_rate, 0, 0);
}

static void real_machine_agrees_with_sysinfo(void **state)
{
	struct isotop_snapshot *snapshot = settled(COLLECTOR("without=all"));
	const struct isotop_system *system = isotop_snapshot_system(snapshot);
	struct sysinfo machine;

	assert_ok(sysinfo(&machine));
	assert_int_equal(system->memory_total_bytes, (uint64_t)machine.totalram * machine.mem_unit);
	assert_int_equal(system->swap_total_bytes, (uint64_t)machine.totalswap * machine.mem_unit);
	assert_between(system->memory_available_bytes, 1, (double)system->memory_total_bytes);
	assert_between((double)machine.uptime - system->uptime_seconds, -1, PATIENCE_MS / 1000.0);
	assert_int_equal(system->process_count, 2);
	assert_int_equal(isotop_snapshot_cpu_count(snapshot), get_nprocs());
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(stat_with_signs_wide_numbers_and_no_tail_is_parsed),
		TEST(kernel_worker_keeps_its_long_name),
		TEST(malformed_files_cost_a_process_or_a_value),
		TEST(wall_clock_step_changes_no_identity_or_rate),
		TEST(cpus_are_keyed_by_number_and_survive_a_step_back),
		TEST(large_machine_needs_no_fixed_buffer),
		TEST(what_a_machine_lacks_is_missing),
		TEST(clocks_queues_kinds_and_pressure_are_read_where_they_exist),
		TEST(io_of_a_chain_that_exits_at_once_shows_in_no_rate_again),
		TEST(real_machine_agrees_with_sysinfo),
	};

	sandbox_enter(arguments);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
