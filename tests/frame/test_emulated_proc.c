/* A /proc that is imitated, as by lxcfs, WSL1 and gVisor: keys are absent, and values are stubs. */
#include "support/written_proc.h"

static struct isotop_collector *collector_of_one_process(void)
{
	written_process(7, 5);
	return WRITTEN_COLLECTOR(NULL);
}

static const struct isotop_system *system_with(const char *name, const char *text)
{
	scratch_write(name, "%s", text);
	return isotop_snapshot_system(sample(collector_of_one_process()));
}

static void absent_key_of_meminfo_costs_only_itself(void **state)
{
	const struct isotop_system *system = system_with(
		"meminfo",
		"MemTotal: 9 kB\nMemFree: 1 kB\nBuffers: 2 kB\nCached: 3 kB\nShmem: 4 kB\n");

	assert_state(system->memory_available_state, "unsupported");
	assert_state(system->memory_caches_state, "unsupported");
	assert_state(system->swap_total_state, "unsupported");
	assert_int_equal(system->memory_reclaimable_bytes, UINT64_MAX);
	assert_int_equal(system->memory_free_bytes, 1024);
	assert_int_equal(system->memory_buffers_bytes, 2048);
	assert_int_equal(system->memory_cached_bytes, 3072);
	assert_int_equal(system->memory_shared_bytes, 4096);
}

static void sizes_outlast_the_others_of_their_groups(void **state)
{
	scratch_write("meminfo", "MemFree: 1 kB\nSReclaimable: 2 kB\nSwapFree: 3 kB\n");

	struct isotop_snapshot *snapshot = sample(collector_of_one_process());
	const struct isotop_system *system = isotop_snapshot_system(snapshot);

	assert_int_equal(system->memory_free_bytes, 1024);
	assert_int_equal(system->memory_reclaimable_bytes, 2048);
	assert_int_equal(system->swap_free_bytes, 3072);
	assert_state(system->memory_state, "unsupported");
	assert_state(system->memory_caches_state, "unsupported");
	assert_state(system->swap_state, "unsupported");
}

static void part_above_its_whole_is_never_known(void **state)
{
	const struct isotop_system *system =
		system_with("meminfo", "MemTotal: 9 kB\nMemFree: 10 kB\nMemAvailable: 10 kB\n"
				       "Cached: 10 kB\nSwapTotal: 2 kB\nSwapFree: 3 kB\n");

	assert_int_equal(system->memory_total_bytes, 9 * 1024);
	assert_int_equal(system->swap_total_bytes, 2048);
	assert_state(system->memory_state, "unreadable");
	assert_state(system->memory_available_state, "unreadable");
	assert_state(system->memory_cached_state, "unreadable");
	assert_state(system->swap_state, "unreadable");
	assert_state(system_with("pressure/io", "some avg10=101.00\n")->io_pressure_some_state,
		     "unreadable");
}

static void zeros_that_cannot_be_true_are_unsupported(void **state)
{
	scratch_write("stat",
		      "cpu0 0 0 0 0 0 0 0 0 0 0\nbtime 0\nprocs_running 0\nprocs_blocked 0\n");
	scratch_write("loadavg", "0.00 0.00 0.00 0/0 0\n");
	scratch_write("pressure/cpu", "some avg10=1.00 total=1\nfull avg10=0.00 total=0\n");
	scratch_write("7/statm", "20 9 0 0 0 0 0\n");

	struct isotop_snapshot *snapshot = sample(collector_of_one_process());
	const struct isotop_system *system = isotop_snapshot_system(snapshot);

	assert_state(isotop_snapshot_cpu(snapshot, 0)->usage_state, "unsupported");
	assert_state(system->tasks_state, "unsupported");
	assert_state(system->load_state, "unsupported");
	assert_state(system->cpu_pressure_some_state, "known");
	assert_state(system->cpu_pressure_full_state, "unsupported");
	assert_state(process_of(snapshot, 7)->started_state, "unsupported");
	assert_state(process_of(snapshot, 7)->sizes_state, "unsupported");
	assert_int_equal(process_of(snapshot, 7)->rss_bytes, 9 * getpagesize());
}

static enum isotop_state usage_state(struct isotop_collector *collector)
{
	struct isotop_snapshot *snapshot;

	assert_ok(isotop_collector_sample(collector, &snapshot));

	enum isotop_state usage = isotop_snapshot_cpu(snapshot, 0)->usage_state;

	isotop_snapshot_unref(snapshot);
	return usage;
}

static void cpu_whose_ticks_never_move_does_not_stay_pending(void **state)
{
	struct isotop_collector *collector = collector_of_one_process();

	scratch_write("stat", "cpu0 5 0 5 90\n");
	assert_state(usage_state(collector), "pending");
	wait_until(usage_state(collector) == ISOTOP_STATE_UNSUPPORTED);
	scratch_write("stat", "cpu0 6 0 5 99\n");
	assert_state(usage_state(collector), "known");
}

static void low_power_cores_are_efficiency_cores(void **state)
{
	scratch_write("stat", "cpu0 1 1 1 1\ncpu1 1 1 1 1\ncpu2 1 1 1 1\n");
	scratch_write("devices/cpu_atom/cpus", "1\n");
	scratch_write("devices/cpu_lowpower/cpus", "2\n");

	struct isotop_snapshot *snapshot = sample(collector_of_one_process());

	assert_string_equal(isotop_snapshot_cpu(snapshot, 0)->core_kind, "performance");
	assert_string_equal(isotop_snapshot_cpu(snapshot, 1)->core_kind, "efficiency");
	assert_string_equal(isotop_snapshot_cpu(snapshot, 2)->core_kind, "efficiency");
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(absent_key_of_meminfo_costs_only_itself),
		TEST(sizes_outlast_the_others_of_their_groups),
		TEST(part_above_its_whole_is_never_known),
		TEST(zeros_that_cannot_be_true_are_unsupported),
		TEST(cpu_whose_ticks_never_move_does_not_stay_pending),
		TEST(low_power_cores_are_efficiency_cores),
	};

	sandbox_enter(arguments);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
