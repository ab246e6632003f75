/* Another file system over files of /proc and /sys, as lxcfs is, with a daemon that hangs. */
#include <sys/mount.h>

#include "support/frame_paths.h"
#include "support/fuse.h"

static void hung_file_costs_only_its_own_values(void **state)
{
	struct isotop_collector *collector = FRAME_COLLECTOR(NULL);

	sample(collector);

	struct child *daemon = fuse_cover("/proc/meminfo");

	child_freeze(daemon);
	for (int i = 0; i < 3; i++) {
		struct isotop_snapshot *snapshot = sample(collector);

		assert_true(has_process(snapshot, daemon->pid));
		assert_state(isotop_snapshot_system(snapshot)->memory_state, "unreadable");
		assert_state(isotop_snapshot_system(snapshot)->load_state, "known");
	}
	assert_int_equal(count_threads("isotop-read"), 1);
	fuse_release(daemon);
	assert_state(isotop_snapshot_system(sample(collector))->memory_state, "known");
	wait_until(count_threads("isotop-read") == 0);
}

static void every_file_of_the_machine_may_hang_before_the_collector_is_made(void **state)
{
	static const char *const paths[] = {
		"/proc/stat",	     "/proc/meminfo",	      "/proc/loadavg",
		"/proc/uptime",	     "/proc/schedstat",	      "/proc/pressure/cpu",
		"/proc/pressure/io", "/proc/pressure/memory",
	};
	struct child *daemons[COUNT_OF(paths)] = { 0 };

	for (size_t i = 0; i < COUNT_OF(paths); i++) {
		if (access(paths[i], F_OK) == 0)
			child_freeze(daemons[i] = fuse_cover(paths[i]));
	}

	struct isotop_collector *collector = COLLECTOR("without=all");
	struct isotop_snapshot *snapshot = settled(collector);

	assert_state(process_of(snapshot, getpid())->cpu_rate_state, "known");
	assert_state(process_of(snapshot, getpid())->started_state, "unreadable");
	assert_state(isotop_snapshot_system(snapshot)->uptime_state, "unreadable");
	assert_true(has_name(isotop_snapshot_missing(snapshot), "cpus"));
	assert_ok(collector_close(collector));
	for (size_t i = 0; i < COUNT_OF(paths); i++) {
		if (daemons[i])
			fuse_release(daemons[i]);
	}
	wait_until(count_threads("isotop-read") == 0);
}

static void hung_file_of_a_cpu_costs_only_its_clock(void **state)
{
	const char *name = "sys/devices/system/cpu/cpu0/cpufreq/scaling_cur_freq";

	skip_unless_root("to mount");
	scratch_write("sys/empty", "\n");
	assert_ok(mount("sys", scratch_path("sys"), "tmpfs", 0, NULL));
	scratch_write(name, "1000\n");

	struct child *daemon = fuse_cover(scratch_path("%s", name));
	struct isotop_collector *collector =
		COLLECTOR("without=all", test_format("sys_root=%s", scratch_path("sys")));

	child_freeze(daemon);
	assert_state(isotop_snapshot_cpu(sample(collector), 0)->cpu_clock_state, "unreadable");
	fuse_release(daemon);
	assert_int_equal(isotop_snapshot_cpu(sample(collector), 0)->clock_hz, 1000000);
	wait_until(count_threads("isotop-read") == 0);
	assert_ok(umount2(scratch_path("sys"), MNT_DETACH));
}

static bool has_uptime(struct isotop_collector *collector, double seconds)
{
	return isotop_snapshot_system(sample(collector))->uptime_seconds == seconds;
}

static void covering_file_that_answers_is_read(void **state)
{
	skip_unless_root("to mount");
	scratch_write("uptime", "12.50 1.00\n");
	assert_ok(mount(scratch_path("uptime"), "/proc/uptime", NULL, MS_BIND, NULL));

	struct isotop_collector *collector = COLLECTOR("without=all");

	wait_until(has_uptime(collector, 12.5));
	assert_ok(umount2("/proc/uptime", MNT_DETACH));
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(hung_file_costs_only_its_own_values),
		TEST(every_file_of_the_machine_may_hang_before_the_collector_is_made),
		TEST(hung_file_of_a_cpu_costs_only_its_clock),
		TEST(covering_file_that_answers_is_read),
	};

	sandbox_enter(arguments);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
