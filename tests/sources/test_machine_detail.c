/* The further columns of system, cpus and cgroups, on written files. */
#include "os/clock.h"
#include "support/opens.h"
#include "support/written_proc.h"
#include "util/rate.h"

#define CONTAINER "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define SCOPE "/system.slice/docker-" CONTAINER ".scope"

static void write_stat(int busy, int switches)
{
	scratch_write("uptime", "1.00 1.00\n");
	scratch_write("stat",
		      "cpu  0 0 0 0\ncpu0 %d 20 30 400 50 60 70 80 %d 5\ncpu2 1 2 3 4 5 6 7\n"
		      "intr 900 1 2\nctxt %d\nbtime 5\nprocesses 77\nprocs_running 1\n"
		      "procs_blocked 0\n",
		      busy, busy / 2, switches);
}

static void files_of_a_sample_give_more_and_no_other_is_opened(void **state)
{
	write_stat(100, 1000);
	scratch_write("meminfo",
		      "MemTotal: 1000 kB\nMemFree: 1 kB\nActive(anon): 9 kB\nActive: 20 kB\n"
		      "Dirty: 2000 kB\nSlab: many\nCommitted_AS: 5000 kB\n"
		      "HugePages_Total: 3\nHugePages_Free: 1\nHugepagesize: 64 kB\n");
	scratch_write("pressure/io", "some avg10=1.00 avg60=2.50 avg300=3.25 total=4500000\n");
	opens_watch("vmstat");

	struct isotop_collector *collector = WRITTEN_COLLECTOR(NULL);
	const struct isotop_system *before = isotop_snapshot_system(sample(collector));

	write_stat(300, 1500);
	clock_sleep_until(isotop_now_ns() + RATE_SHORTEST_NS);

	struct isotop_snapshot *snapshot = sample(collector);
	const struct isotop_system *system = isotop_snapshot_system(snapshot);
	const struct isotop_cpu *cpu = isotop_snapshot_cpu(snapshot, 0);

	assert_int_equal(opens_seen(), 0);
	assert_int_equal(system->memory_active_bytes, 20 << 10);
	assert_int_equal(system->memory_committed_bytes, 5000 << 10);
	assert_int_equal(system->huge_pages_total_bytes, 192 << 10);
	assert_int_equal(system->huge_pages_free_bytes, 64 << 10);
	assert_state(system->memory_dirty_state, "unreadable");
	assert_state(system->memory_slab_state, "unreadable");
	assert_state(system->zswap_state, "unsupported");
	assert_int_equal(system->forks, 77);
	assert_int_equal(system->interrupts, 900);
	assert_state(system->softirq_rate_state, "unsupported");
	assert_state(before->context_switch_rate_state, "pending");
	assert_between(system->context_switch_rate *
			       seconds_from_ns(system->reading.time_ns - before->reading.time_ns),
		       499.9, 500.1);
	assert_true(system->io_pressure_some_300s_percent == 3.25);
	assert_true(system->io_pressure_some_seconds == 4.5);
	assert_state(system->io_full_history_state, "unsupported");
	assert_between(cpu->user_seconds * (double)sysconf(_SC_CLK_TCK), 299.9, 300.1);
	assert_between(cpu->steal_seconds * (double)sysconf(_SC_CLK_TCK), 79.9, 80.1);
	assert_true(cpu->user_percent == 100 && cpu->guest_percent == 50);
	assert_state(isotop_snapshot_cpu(snapshot, 1)->guest_time_state, "unsupported");
}

static void further_files_are_read_on_demand(void **state)
{
	write_stat(100, 1000);
	scratch_write("vmstat",
		      "pgpgin 3\npgpgout 4\npswpin 5\npswpout 6\npgfault 7\npgmajfault 8\n");
	scratch_write("sys/fs/file-nr", "1280\t0\t9223372036854775807\n");
	scratch_write("pressure/irq", "full avg10=0.50 avg60=0.25 avg300=0.00 total=1500000\n");
	scratch_write(
		"spl/kstat/zfs/arcstats",
		"9 1 0x01 147 39984 1 2\nname type data\nhits 4 90\nmisses 4 10\nc_min 4 100\n"
		"c_max 4 900\nsize 4 500\nhdr_size 4 7\nanon_size 4 8\nmru_size 4 200\n"
		"mfu_size 4 250\nl2_size 4 1\n");
	for (int i = 0; i < 2; i++) {
		scratch_write(test_format("block/zram%d/disksize", i), "4096\n");
		scratch_write(test_format("block/zram%d/mm_stat", i),
			      "  300  100  120 0 120 0 0 0\n");
	}
	scratch_write("cpuinfo", "processor\t: 0\ncpu MHz\t\t: 2400.125\nclflush size\t: 64\n\n"
				 "processor\t: 2\nclock\t\t: 3800.000000MHz\n");
	scratch_write("devices/system/cpu/cpu2/topology/core_id", "5\n");
	scratch_write("devices/system/cpu/cpu2/topology/physical_package_id", "-1\n");

	struct isotop_snapshot *snapshot = refreshed(WRITTEN_COLLECTOR("demand=system_detail"));
	const struct isotop_system_detail *part = isotop_snapshot_system_detail(snapshot);
	const struct isotop_cpu_detail *second = isotop_snapshot_cpu_detail(snapshot, 1);

	assert_int_equal(part->page_out_bytes, 4 << 10);
	assert_int_equal(part->swap_in_bytes, 5 * sysconf(_SC_PAGESIZE));
	assert_int_equal(part->open_files, 1280);
	assert_state(part->open_files_limit_state, "none");
	assert_true(part->irq_pressure_full_percent == 0.5 &&
		    part->irq_pressure_full_seconds == 1.5);
	assert_int_equal(part->arc_bytes, 500);
	assert_int_equal(part->arc_frequent_bytes, 250);
	assert_int_equal(part->arc_misses, 10);
	assert_state(part->arc_compression_state, "unsupported");
	assert_int_equal(part->zram_total_bytes, 8192);
	assert_int_equal(part->zram_memory_bytes, 240);
	assert_state(part->host_name_state, "unsupported");
	assert_int_equal(isotop_snapshot_cpu_detail(snapshot, 0)->cpuinfo_clock_hz, 2400125000);
	assert_state(isotop_snapshot_cpu_detail(snapshot, 0)->core_state, "unsupported");
	assert_int_equal(second->cpuinfo_clock_hz, 3800000000);
	assert_int_equal(second->core, 5);
	assert_state(second->package_state, "unsupported");
}

static void v2_cgroup_has_a_working_set_and_an_info_metric(void **state)
{
	char *metrics;

	written_process(10, 1);
	scratch_write("10/cgroup", "0::" SCOPE "\n");
	scratch_write("self/mountinfo", "30 1 0:9 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n");
	scratch_write("fs/cgroup/system.slice/cpuset.cpus.effective", "0-3,8\n");
	scratch_write("fs/cgroup" SCOPE "/memory.current", "1000\n");
	scratch_write("fs/cgroup" SCOPE "/memory.swap.current", "40\n");
	scratch_write("fs/cgroup" SCOPE "/memory.stat", "anon 600\nfile 350\ninactive_file 300\n");
	opens_watch("memory.stat");
	assert_int_equal(
		isotop_snapshot_cgroup_count(refreshed(WRITTEN_COLLECTOR("demand=cgroups"))), 1);
	assert_int_equal(opens_seen(), 0);

	struct isotop_snapshot *snapshot = refreshed(WRITTEN_COLLECTOR("demand=cgroup_detail"));
	const struct isotop_cgroup_detail *part = isotop_snapshot_cgroup_detail(snapshot, 0);

	assert_int_equal(part->working_set_bytes, 700);
	assert_int_equal(part->anonymous_bytes, 600);
	assert_int_equal(part->file_bytes, 350);
	assert_int_equal(part->swap_bytes, 40);
	assert_string_equal(part->allowed_cpus, "0-3,8");
	assert_ok(isotop_snapshot_to_prometheus(snapshot, NULL, &metrics));
	assert_contains(metrics, "\nisotop_cgroups_info{path=\"" SCOPE "\",unit=\"docker-" CONTAINER
				 ".scope\",container_id=\"" CONTAINER "\"} 1\n");
	isotop_text_free(metrics);
}

static void v1_cgroup_is_read_from_two_hierarchies(void **state)
{
	written_process(10, 1);
	scratch_write("10/cgroup", "3:cpuset:/elsewhere\n2:memory:/job\n");
	scratch_write("self/mountinfo",
		      "30 1 0:9 / /sys/fs/cgroup/memory rw - cgroup c rw,memory\n"
		      "31 1 0:8 / /sys/fs/cgroup/cpuset rw - cgroup c rw,cpuset\n");
	scratch_write("fs/cgroup/cpuset/job/cpuset.effective_cpus", "1\n");
	scratch_write("fs/cgroup/memory/job/memory.usage_in_bytes", "100\n");
	scratch_write("fs/cgroup/memory/job/memory.stat",
		      "rss 1\ntotal_cache 20\ntotal_rss 30\ntotal_inactive_file 150\n");

	struct isotop_snapshot *snapshot = refreshed(WRITTEN_COLLECTOR("demand=cgroup_detail"));
	const struct isotop_cgroup_detail *part = isotop_snapshot_cgroup_detail(snapshot, 0);

	assert_int_equal(isotop_snapshot_cgroup_count(snapshot), 1);
	assert_state(isotop_snapshot_cgroup(snapshot, 0)->unit_state, "none");
	assert_int_equal(part->working_set_bytes, 0);
	assert_int_equal(part->anonymous_bytes, 30);
	assert_state(part->swap_state, "unsupported");
	assert_string_equal(part->allowed_cpus, "1");
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(files_of_a_sample_give_more_and_no_other_is_opened),
		TEST(further_files_are_read_on_demand),
		TEST(v2_cgroup_has_a_working_set_and_an_info_metric),
		TEST(v1_cgroup_is_read_from_two_hierarchies),
	};

	sandbox_enter(arguments);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
