#include <sched.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "os/cgroup.h"
#include "os/file.h"
#include "support/main_thread.h"
#include "support/opens.h"
#include "support/written_proc.h"

#define MIB (UINT64_C(1) << 20)
#define V2_MOUNT "30 1 0:9 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n"

/* A real cgroup with one below it, in the hierarchy that has the memory controller. */
static struct {
	bool v1;
	const char *outer;
	const char *inner;
	const char *path; /* Of the inner one, as a process in it sees it. */
} real;

static void write_control(const char *folder, const char *name, const char *value)
{
	int fd = open(test_format("%s/%s", folder, name), O_WRONLY);

	require(fd >= 0 && dprintf(fd, "%s", value) > 0 && close(fd) == 0);
}

static void make_real_cgroups(void)
{
	CLEANUP(buffer_free) struct buffer own = { 0 };

	skip_unless_root("makes a cgroup");
	require(file_read(AT_FDCWD, "/proc/self/cgroup", &own) == 0);

	const char *line = strstr(own.text, ":memory:");
	const char *base = line ? line + strlen(":memory:") : "";
	int length = (int)strcspn(base, "\n");

	/* On v2 a cgroup that has processes can hand no controller down, so start at the root. */
	base = test_format("%.*s/isotop-test-%lld", length > 1 ? length : 0, base,
			   (long long)isotop_now_ns());
	real.v1 = line;
	real.path = test_format("%s/a b:c", base);
	real.outer = test_format("/sys/fs/cgroup%s%s", real.v1 ? "/memory" : "", base);
	real.inner = test_format("%s/a b:c", real.outer);
	if (mkdir(real.outer, 0755) < 0 ||
	    access(test_format("%s/memory.stat", real.outer), F_OK) < 0) {
		print_message(
			"needs a writable cgroup file system with the memory controller on\n");
		skip();
	}
	if (!real.v1)
		write_control(real.outer, "cgroup.subtree_control", "+memory");
	assert_ok(mkdir(real.inner, 0755));
	write_control(real.outer, real.v1 ? "memory.limit_in_bytes" : "memory.max", "134217728");
}

static int remove_real_cgroups(void **state)
{
	children_stop();
	if (real.outer) {
		wait_until(rmdir(real.inner) == 0 || errno != EBUSY);
		wait_until(rmdir(real.outer) == 0 || errno != EBUSY);
	}
	real.outer = NULL;
	return test_teardown(state);
}

static void move_in(const struct child *child)
{
	write_control(real.inner, "cgroup.procs", test_format("%d", child->pid));
}

static void pause_then_fill(struct child *self)
{
	child_pause(self);
	require(mmap(NULL, *(const uint64_t *)self->argument, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) != MAP_FAILED);
}

static const struct isotop_cgroup *cgroup_at(const struct isotop_snapshot *snapshot,
					     const char *path)
{
	const struct isotop_cgroup *row = isotop_snapshot_find_cgroup(snapshot, path);

	require(row);
	return row;
}

static void child_is_reported_with_the_limit_above_it(void **state)
{
	make_real_cgroups();

	struct child *child = child_start(pause_then_fill, &(uint64_t){ 32 * MIB });
	struct isotop_collector *collector = COLLECTOR(NULL);

	child_await_sleep(child);
	assert_null(isotop_snapshot_find_cgroup(refreshed(collector), real.path));
	move_in(child);

	struct isotop_snapshot *moved = refreshed(collector);

	assert_string_equal(isotop_snapshot_command(moved, index_of(moved, child->pid))->cgroup,
			    real.path);
	assert_int_equal(cgroup_at(moved, real.path)->process_count, 1);
	child_step(child);

	const struct isotop_cgroup *row =
		cgroup_at(refreshed(COLLECTOR("without=commands")), real.path);

	assert_between(row->memory_bytes, 32.0 * MIB, 64.0 * MIB);
	assert_between(row->memory_peak_bytes, 32.0 * MIB, 64.0 * MIB);
	assert_int_equal(row->memory_limit_bytes, 128 * MIB);
	assert_int_equal(row->oom_kills, 0);
}

static void process_without_a_main_thread_is_where_its_others_are(void **state)
{
	make_real_cgroups();
	move_in(child_without_main_thread());

	struct isotop_snapshot *snapshot = refreshed(COLLECTOR("without=commands"));

	assert_int_equal(cgroup_at(snapshot, real.path)->process_count, 1);
}

static void real_oom_kill_is_counted_after_its_victim_has_gone(void **state)
{
	make_real_cgroups();

	const char *swap = real.v1 ? "memory.swappiness" : "memory.swap.max";
	struct child *child = child_start(pause_then_fill, &(uint64_t){ 512 * MIB });
	struct isotop_collector *collector = COLLECTOR("demand=oom_kills");
	int status = 0;

	if (access(test_format("%s/%s", real.inner, swap), F_OK) == 0)
		write_control(real.inner, swap, "0");
	write_control(real.inner, real.v1 ? "memory.limit_in_bytes" : "memory.max", "33554432");
	move_in(child);
	refreshed(collector);

	struct isotop_snapshot *before = refreshed(collector);

	child_resume(child);
	wait_until(waitpid(child->pid, &status, WNOHANG) == child->pid);
	assert_int_equal(status, SIGKILL);

	struct isotop_snapshot *after = refreshed(collector);

	assert_int_equal(cgroup_at(after, real.path)->oom_kills, 1);
	assert_int_equal(cgroup_at(after, real.path)->memory_limit_bytes, 32 * MIB);
	assert_int_equal(cgroup_at(after, real.path)->process_count, 0);
	assert_state(isotop_snapshot_oom_kills(after)->reading.state, "known");
	assert_true(isotop_snapshot_oom_kills(after)->oom_kills >
		    isotop_snapshot_oom_kills(before)->oom_kills);
	assert_null(isotop_snapshot_find_cgroup(refreshed(collector), real.path));
}

/* The mounts that it inherits show cgroups above its namespace, so it needs one of its own. */
static void look_from_a_cgroup_namespace(struct child *self)
{
	write_control(real.inner, "cgroup.procs", "0");
	require(unshare(CLONE_NEWCGROUP | CLONE_NEWNS) == 0);
	require(mkdir(self->argument, 0755) == 0);
	require(mount("none", self->argument, real.v1 ? "cgroup" : "cgroup2", 0,
		      real.v1 ? "memory" : NULL) == 0);

	struct isotop_snapshot *snapshot = refreshed(COLLECTOR(NULL));
	const char *outside =
		isotop_snapshot_command(snapshot, index_of(snapshot, getppid()))->cgroup;

	require(cgroup_at(snapshot, "/")->memory_limit_bytes == 1024 * MIB);
	require(strncmp(outside, "/../..", 6) == 0);
	require(cgroup_at(snapshot, outside)->memory_limit_bytes != 1024 * MIB);
	sampling_release();
}

static void cgroup_namespace_is_resolved_through_its_own_mount(void **state)
{
	make_real_cgroups();
	/* The collector runs inside, and under TSan that takes over 100 MB. */
	write_control(real.outer, real.v1 ? "memory.limit_in_bytes" : "memory.max", "2147483648");
	write_control(real.inner, real.v1 ? "memory.limit_in_bytes" : "memory.max", "1073741824");
	child_run(look_from_a_cgroup_namespace, (void *)scratch_path("a mount"));
}

static void put_process(int pid, const char *membership)
{
	written_process(pid, 1);
	scratch_write(test_format("%d/cgroup", pid), "%s", membership);
}

/* Names and contents in turn. */
#define PUT(folder, ...) put_files(folder, (const char *const[]){ __VA_ARGS__, NULL })

static void put_files(const char *folder, const char *const *files)
{
	for (; *files; files += 2)
		scratch_write(test_format("fs/cgroup/%s/%s", folder, files[0]), "%s\n", files[1]);
}

static void v2_gives_every_figure(void **state)
{
	scratch_write("self/mountinfo", V2_MOUNT);
	put_process(1, "0::/a/b\n");
	put_process(2, "0::/a/b\n");
	put_process(3, "0::/a/bare\n");
	put_process(4, "0::/\n");
	PUT("a", "memory.max", "5000", "cpu.max", "25000 50000", "pids.max", "max");
	PUT("a/b", "memory.current", "11", "memory.peak", "12", "memory.max", "max",
	    "memory.events", "oom 9\noom_kill 3\noom_group_kill 8", "cpu.max", "150000 100000",
	    "cpu.stat", "usage_usec 2500000\nnr_periods 7\nnr_throttled 4\nthrottled_usec 500000",
	    "io.stat",
	    "8:0 rbytes=10 wbytes=20 rios=1 wios=2 dbytes=99\n8:16 \n9:0 rbytes=1 wbytes=2",
	    "pids.current", "6", "pids.max", "40", "cpu.pressure", "some avg10=1.50 avg60=0.00",
	    "io.pressure", "some avg10=2.00\nfull avg10=0.25");
	PUT("a/bare", "cpu.stat", "usage_usec 1\nthrottled_usec 0", "pids.current", "many");

	struct isotop_snapshot *snapshot = refreshed(WRITTEN_COLLECTOR("demand=cgroups"));
	const struct isotop_cgroup *row = cgroup_at(snapshot, "/a/b");
	const struct isotop_cgroup *bare = cgroup_at(snapshot, "/a/bare");

	assert_int_equal(isotop_snapshot_cgroup_count(snapshot), 3);
	assert_int_equal(row->process_count, 2);
	assert_int_equal(row->memory_bytes, 11);
	assert_int_equal(row->memory_peak_bytes, 12);
	assert_int_equal(row->memory_limit_bytes, 5000);
	assert_int_equal(row->oom_kills, 3);
	assert_true(row->cpu_seconds == 2.5 && row->cpu_quota_percent == 50);
	assert_true(row->quota_periods == 7 && row->throttled_periods == 4);
	assert_true(row->throttled_seconds == 0.5);
	assert_true(row->read_bytes == 11 && row->write_bytes == 22);
	assert_true(row->pids == 6 && row->pids_limit == 40);
	assert_true(row->cpu_pressure_some_percent == 1.5 && row->io_pressure_full_percent == 0.25);
	assert_state(row->cpu_pressure_full_state, "unsupported");
	assert_state(row->memory_pressure_some_state, "unsupported");
	assert_state(bare->memory_state, "unsupported");
	assert_state(bare->throttling_state, "unsupported");
	assert_state(bare->pids_state, "unreadable");
	assert_state(bare->pids_limit_state, "none");
	assert_int_equal(bare->memory_limit_bytes, 5000);
	assert_state(cgroup_at(snapshot, "/")->memory_limit_state, "none");
}

static void hybrid_takes_each_figure_from_its_own_hierarchy(void **state)
{
	scratch_write("self/mountinfo",
		      "1 1 0:1 / /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"
		      "2 1 0:2 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n"
		      "3 1 0:3 /j\\134b /sys/fs/cgroup/my\\040memory rw - cgroup none rw,memory\n"
		      "4 1 0:4 / /sys/fs/cgroup/blkio rw - cgroup cgroup rw,blkio\n"
		      "5 1 0:5 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n"
		      "nonsense - cgroup2 \n");
	put_process(1, "4:blkio:/io\n3:memory:/j\\b\n2:cpuset:/x\n1:cpu,cpuacct:/j\\b\n0::/j\\b\n");
	PUT("my memory", "memory.usage_in_bytes", "11", "memory.max_usage_in_bytes", "12",
	    "memory.limit_in_bytes", "9223372036854771712", "memory.oom_control",
	    "oom_kill_disable 0\nunder_oom 0\noom_kill 2");
	PUT("cpu,cpuacct", "cpu.cfs_quota_us", "-1");
	PUT("cpu,cpuacct/j\\b", "cpuacct.usage", "1500000000", "cpu.cfs_quota_us", "200000",
	    "cpu.cfs_period_us", "100000", "cpu.stat",
	    "nr_periods 5\nnr_throttled 1\nthrottled_time 250000000");
	PUT("unified/j\\b", "cpu.stat", "usage_usec 9", "memory.pressure", "some avg10=3.00");
	PUT("blkio/j\\b", "blkio.throttle.io_service_bytes_recursive", "Total 0");
	PUT("blkio/io", "blkio.throttle.io_service_bytes_recursive",
	    "8:0 Read 10\n8:0 Write 20\n8:0 Total 30\n9:0 Read 1\n9:0 Write 2\nTotal 33");

	struct isotop_snapshot *snapshot = refreshed(WRITTEN_COLLECTOR("demand=cgroups"));
	const struct isotop_cgroup *row = cgroup_at(snapshot, "/j\\b");
	const struct isotop_cgroup *io = cgroup_at(snapshot, "/io");

	assert_int_equal(isotop_snapshot_cgroup_count(snapshot), 2);
	assert_int_equal(row->process_count, 1);
	assert_true(row->memory_bytes == 11 && row->memory_peak_bytes == 12 && row->oom_kills == 2);
	assert_state(row->memory_limit_state, "none");
	assert_true(row->cpu_seconds == 1.5 && row->cpu_quota_percent == 200);
	assert_true(row->throttled_seconds == 0.25 && row->memory_pressure_some_percent == 3);
	assert_state(row->io_state, "unsupported");
	assert_true(io->read_bytes == 11 && io->write_bytes == 22);
	assert_state(io->cpu_quota_state, "unsupported");
}

static void cgroup_out_of_view_is_not_opened(void **state)
{
	scratch_write("self/mountinfo", V2_MOUNT);
	put_process(1, "0::/../outside\n");
	put_process(2, "0::/gone (deleted)\n");
	PUT(".", "memory.current", "1");
	PUT("../outside", "memory.current", "2");
	opens_watch("memory.current");

	struct isotop_snapshot *snapshot = refreshed(WRITTEN_COLLECTOR("demand=cgroups"));

	assert_int_equal(opens_seen(), 0);
	assert_int_equal(isotop_snapshot_cgroup_count(snapshot), 1);
	assert_state(cgroup_at(snapshot, "/../outside")->memory_state, "unreadable");
	assert_state(cgroup_at(snapshot, "/../outside")->memory_limit_state, "unreadable");
	assert_contains(status_of(snapshot, "cgroups")->reason, "no mount shows 1 of the cgroups");
}

static void copied_mount_cannot_leave_the_sys_root(void **state)
{
	scratch_write("self/mountinfo", "30 1 0:9 / /sys/../outside rw - cgroup2 none rw\n");
	scratch_write("sys/empty", "%s", "");
	scratch_write("outside/job/memory.current", "2\n");
	put_process(1, "0::/job\n");

	struct isotop_snapshot *snapshot = refreshed(WRITTEN_COLLECTOR(
		"demand=cgroups", test_format("sys_root=%s", scratch_path("sys"))));

	assert_state(cgroup_at(snapshot, "/job")->memory_state, "unreadable");
}

static const struct isotop_cgroup *job(struct isotop_collector *collector)
{
	return cgroup_at(refreshed(collector), "/job");
}

static void remade_cgroup_gets_a_new_baseline(void **state)
{
	put_process(1, "0::/job\n");
	PUT(".", "cgroup.controllers", "cpu io");
	PUT("job", "cpu.stat", "usage_usec 1000000", "io.stat", "8:0 rbytes=0 wbytes=0");

	struct isotop_collector *collector = WRITTEN_COLLECTOR("demand=cgroups");
	const struct isotop_cgroup *first, *second;

	/* A reading with a rate of its own, or soon after one, is the baseline of the next. */
	wait_until((first = job(collector))->cpu_rate_state == ISOTOP_STATE_KNOWN);
	assert_true(first->cpu_percent == 0);
	PUT("job", "cpu.stat", "usage_usec 2000000", "io.stat", "8:0 rbytes=300 wbytes=700");
	wait_until((second = job(collector))->cpu_percent > 0);

	double seconds = seconds_from_ns(second->reading.time_ns - first->reading.time_ns);

	assert_between(100 / second->cpu_percent, 0.05, seconds + 0.05);
	assert_between(second->read_rate / second->cpu_percent, 2.999, 3.001);
	assert_between(second->write_rate / second->cpu_percent, 6.999, 7.001);
	assert_ok(rename(scratch_path("fs/cgroup/job"), scratch_path("fs/cgroup/old")));
	PUT("job", "cpu.stat", "usage_usec 9000000");
	assert_state(job(collector)->cpu_rate_state, "pending");
}

static int remove_while_open(const char *path)
{
	return strcmp(path, "memory.current") == 0 ? ENODEV : 0;
}

static void cgroup_removed_in_mid_read_is_dropped(void **state)
{
	scratch_write("self/mountinfo", V2_MOUNT);
	put_process(1, "0::/job\n");
	PUT("job", "memory.current", "1");
	opens_hook(remove_while_open);

	struct isotop_snapshot *snapshot = refreshed(WRITTEN_COLLECTOR("demand=cgroups"));

	assert_int_equal(isotop_snapshot_cgroup_count(snapshot), 0);
	assert_string_equal(status_of(snapshot, "cgroups")->state, "active");
}

static void cycles_on_time_follow_a_move_too(void **state)
{
	scratch_write("self/mountinfo", V2_MOUNT);
	put_process(1, "0::/old\n");
	PUT("old", "memory.current", "1");
	PUT("new", "memory.current", "2");

	struct isotop_collector *collector =
		WRITTEN_COLLECTOR("demand=cgroups,commands", "period_ms=20");

	wait_until(isotop_snapshot_find_cgroup(sample(collector), "/old"));
	scratch_write("1/cgroup", "0::/new\n");
	wait_until(isotop_snapshot_find_cgroup(sample(collector), "/new"));
	wait_until(!isotop_snapshot_find_cgroup(sample(collector), "/old"));
}

static void lack_of_mounts_or_counter_is_explained(void **state)
{
	scratch_write("self/mountinfo", "1 1 8:1 / / rw - ext4 /dev/cgroup2 rw\n");
	scratch_write("vmstat", "oom_killer 5\n");
	put_process(1, "0::/\n");

	struct isotop_snapshot *snapshot = refreshed(WRITTEN_COLLECTOR("demand=cgroups,oom_kills"));

	assert_true(has_name(isotop_snapshot_missing(snapshot), "cgroups"));
	assert_contains(status_of(snapshot, "cgroups")->reason, "no cgroup file system is mounted");
	assert_state(isotop_snapshot_oom_kills(snapshot)->reading.state, "unsupported");
	assert_contains(status_of(snapshot, "oom_kills")->reason, "/proc/vmstat");
}

static void put_below(const char *upper, const char *name, const char *folder)
{
	scratch_write(test_format("dev/block/%s/slaves/.keep/dev", upper), "%s", "");
	assert_ok(symlink(scratch_path("dev/block/%s", folder),
			  scratch_path("dev/block/%s/slaves/%s", upper, name)));
}

/* 253:1 lies on 253:0, which lies on a partition of 8:0. 9:0 lies on 8:16, which is not listed. */
static void stacked_devices_count_once(void **state)
{
	scratch_write("self/mountinfo", V2_MOUNT);
	put_process(1, "0::/job\n");
	scratch_write("dev/block/8:0/dev", "8:0\n");
	scratch_write("dev/block/8:0/sda1/dev", "8:1\n");
	scratch_write("dev/block/8:0/sda1/partition", "1\n");
	scratch_write("dev/block/8:16/dev", "8:16\n");
	scratch_write("dev/block/253:0/dev", "253:0\n");
	put_below("253:0", "sda1", "8:0/sda1");
	put_below("253:1", "dm-0", "253:0");
	put_below("9:0", "sdb", "8:16");
	PUT("job", "io.stat",
	    "253:1 rbytes=10 wbytes=4096\n8:0 rbytes=10 wbytes=4096\n9:0 rbytes=1 wbytes=2\n8:16 ");

	const struct isotop_cgroup *row = job(WRITTEN_COLLECTOR("demand=cgroups"));

	assert_int_equal(row->read_bytes, 11);
	assert_int_equal(row->write_bytes, 4098);
}

static void writes_that_reach_the_disks_without_their_cgroup_still_count(void **state)
{
	scratch_write("self/mountinfo", V2_MOUNT);
	put_process(1, "0::/job\n");
	scratch_write("dev/block/8:16/dev", "8:16\n");
	put_below("9:0", "sdb", "8:16");
	PUT("job", "io.stat", "9:0 rbytes=512 wbytes=1000000\n8:16 rbytes=512 wbytes=0");

	const struct isotop_cgroup *row = job(WRITTEN_COLLECTOR("demand=cgroups"));

	assert_int_equal(row->read_bytes, 512);
	assert_int_equal(row->write_bytes, 1000000);
}

static void no_limit_of_a_32_bit_kernel_is_none(void **state)
{
	scratch_write("self/mountinfo", "3 1 0:3 / /sys/fs/cgroup/m rw - cgroup none rw,memory\n");
	put_process(1, "3:memory:/job\n");
	PUT("m/job", "memory.limit_in_bytes",
	    test_format("%lld", (long long)INT32_MAX * sysconf(_SC_PAGESIZE)));
	assert_state(job(WRITTEN_COLLECTOR("demand=cgroups"))->memory_limit_state, "none");
}

#define HALF_ID "0123456789abcdef0123456789abcdef"
#define ID HALF_ID HALF_ID

static void containers_and_units_are_found_in_paths(void **state)
{
	static const char *const cases[][3] = {
		{ "/ecs/" HALF_ID "/" HALF_ID "-2718281828", "", HALF_ID "-2718281828" },
		{ "/ecs/task/task-27", "", "task-27" },
		{ "/ecs/" HALF_ID, "", "" },
		{ "/ecs/" HALF_ID "/" ID, "", ID },
		{ "/jobs/build/build-27", "", "" },
		{ "/machine.slice/systemd-nspawn@web.service/payload/init.scope",
		  "systemd-nspawn@web.service", "web" },
		{ "/machine.slice/systemd-nspawn@web.service/supervisor",
		  "systemd-nspawn@web.service", "" },
		{ "/machine.slice/machine-db.scope/payload", "machine-db.scope", "db" },
		{ "/machine.slice/machine-qemu.scope/libvirt", "machine-qemu.scope", "" },
		{ "/system.slice/a.service/payload", "a.service", "" },
		{ "/lxc.payload/web/x", "", "web" },
		{ "/kubepods/pod1/kata_" ID, "", ID },
		{ "/garden/6f265890-5165-7fab-6b52-18d1", "", "6f265890-5165-7fab-6b52-18d1" },
		{ "/system.slice/docker-" ID ".scope (deleted)", "docker-" ID ".scope", ID },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct cgroup_membership in;

		require(cgroup_parse_membership(test_format("0::%s\n", cases[i][0]), &in));

		struct cgroup_name unit = cgroup_unit(&in);
		struct cgroup_name id = cgroup_container(&in);

		assert_string_equal(test_format("%.*s", (int)unit.length, unit.text), cases[i][1]);
		assert_string_equal(test_format("%.*s", (int)id.length, id.text), cases[i][2]);
	}
}

/* Opening a FIFO waits for a writer. */
static void stuck_membership_costs_only_its_process(void **state)
{
	scratch_write("self/mountinfo", V2_MOUNT);
	written_process(1, 1);
	unlink(scratch_path("1/cgroup"));
	assert_ok(mkfifo(scratch_path("1/cgroup"), 0600));
	put_process(2, "0::/job\n");
	PUT("job", "memory.current", "7");

	struct isotop_collector *collector = WRITTEN_COLLECTOR("demand=cgroups", "deadline_ms=300");
	struct isotop_snapshot *snapshot;

	wait_until(isotop_snapshot_find_cgroup(snapshot = refreshed(collector), "/job"));
	assert_contains(status_of(snapshot, "cgroups")->reason, "pid 1 is skipped");

	int writer = open(scratch_path("1/cgroup"), O_RDWR);

	assert_ok(unlink(scratch_path("1/cgroup")));
	close(writer);
	wait_until(!*status_of(refreshed(collector), "cgroups")->reason);
}

#define REAL_TEST(function) cmocka_unit_test_teardown(function, remove_real_cgroups)

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		REAL_TEST(child_is_reported_with_the_limit_above_it),
		REAL_TEST(process_without_a_main_thread_is_where_its_others_are),
		REAL_TEST(real_oom_kill_is_counted_after_its_victim_has_gone),
		REAL_TEST(cgroup_namespace_is_resolved_through_its_own_mount),
		TEST(v2_gives_every_figure),
		TEST(hybrid_takes_each_figure_from_its_own_hierarchy),
		TEST(cgroup_out_of_view_is_not_opened),
		TEST(copied_mount_cannot_leave_the_sys_root),
		TEST(remade_cgroup_gets_a_new_baseline),
		TEST(cgroup_removed_in_mid_read_is_dropped),
		TEST(cycles_on_time_follow_a_move_too),
		TEST(lack_of_mounts_or_counter_is_explained),
		TEST(stacked_devices_count_once),
		TEST(writes_that_reach_the_disks_without_their_cgroup_still_count),
		TEST(no_limit_of_a_32_bit_kernel_is_none),
		TEST(containers_and_units_are_found_in_paths),
		TEST(stuck_membership_costs_only_its_process),
	};

	sandbox_enter(arguments);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
