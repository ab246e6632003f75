/* On fdinfo written after the kernel's "DRM client usage stats", and on the stand-in for NVML. */
#include <dlfcn.h>
#include <sys/stat.h>

#include "fake_nvml.h"
#include "os/clock.h"
#include "support/opens.h"
#include "support/written_proc.h"
#include "util/rate.h"

#define LIBRARY BUILD_ROOT "/tests/gpu/libfake-nvml-2.so"
#define DRM_COLLECTOR(...) \
	WRITTEN_COLLECTOR("demand=gpu_usage", "gpu_memory.nvml_library=libnone.so", __VA_ARGS__)
#define NODE "class/drm/renderD128/device/"

static const struct isotop_gpu_usage *part_of(const struct isotop_snapshot *snapshot, pid_t pid)
{
	return isotop_snapshot_gpu_usage(snapshot, index_of(snapshot, pid));
}

static struct isotop_snapshot *refreshed_later(struct isotop_collector *collector)
{
	clock_sleep_until(isotop_now_ns() + RATE_SHORTEST_NS);
	return refreshed(collector);
}

static void add_descriptor(pid_t pid, int fd, const char *path)
{
	written_process(pid, 0);
	scratch_write(test_format("%d/fd/.keep", pid), "%s", "");
	scratch_write(test_format("%d/fdinfo/.keep", pid), "%s", "");
	assert_ok(symlink(path, scratch_path("%d/fd/%d", pid, fd)));
}

static void write_client(pid_t pid, int fd, const char *driver, int id, const char *engines)
{
	scratch_write(test_format("%d/fdinfo/%d", pid, fd),
		      "drm-driver:\t%s\ndrm-client-id:\t%d\ndrm-total-vram:\t1 MiB\n%s", driver, id,
		      engines);
}

static void add_gpu(void)
{
	scratch_write("uptime", "1.00 1.00\n");
	scratch_write(NODE "uevent", "DRIVER=amdgpu\nPCI_SLOT_NAME=0000:03:00.0\n");
	scratch_write(NODE "gpu_busy_percent", "37\n");
	scratch_write(NODE "hwmon/hwmon4/temp1_input", "61000\n");
	scratch_write(NODE "hwmon/hwmon4/power1_input", "142500000\n");
}

static void engine_times_add_up_and_outlast_their_client(void **state)
{
	add_gpu();
	for (int fd = 3; fd <= 4; fd++) {
		add_descriptor(10, fd, "/dev/dri/renderD128");
		write_client(10, fd, "amdgpu", 7,
			     "drm-engine-gfx:\t2000000000 ns\ndrm-engine-dec:\t0 ns\n"
			     "drm-engine-capacity-dec:\t2\ndrm-engine-bad:\tlots\n");
	}
	add_descriptor(11, 3, "/dev/null");

	struct isotop_collector *collector = DRM_COLLECTOR(NULL);
	const struct isotop_gpu_usage *before = part_of(refreshed(collector), 10);

	assert_true(before->gpu_seconds == 2);
	clock_sleep_until(isotop_now_ns() + RATE_SHORTEST_NS);
	before = part_of(refreshed(collector), 10);
	for (int fd = 3; fd <= 4; fd++)
		write_client(10, fd, "amdgpu", 7,
			     "drm-engine-gfx:\t2020000000 ns\ndrm-engine-dec:\t10000000 ns\n");

	struct isotop_snapshot *snapshot = refreshed_later(collector);
	const struct isotop_gpu_usage *after = part_of(snapshot, 10);
	const struct isotop_gpu_load *load = isotop_snapshot_gpu_load(snapshot, 0);

	assert_between(after->gpu_percent *
			       seconds_from_ns(after->reading.time_ns - before->reading.time_ns),
		       2.999, 3.001);
	assert_between(after->gpu_seconds, 2.0299, 2.0301);
	assert_true(part_of(snapshot, 11)->gpu_percent == 0);
	assert_true(load->busy_percent == 37 && load->temperature_celsius == 61);
	assert_true(load->power_watts == 142.5);

	for (int fd = 3; fd <= 4; fd++)
		write_client(10, fd, "amdgpu", 8, "drm-engine-gfx:\t5 ns\n");
	after = part_of(refreshed_later(collector), 10);
	assert_state(after->gpu_rate_state, "pending");
	assert_between(after->gpu_seconds, 2.0299, 2.0301);
}

static void cycles_give_a_percent_and_no_engine_gives_none(void **state)
{
	add_gpu();
	add_descriptor(10, 3, "/dev/dri/renderD128");
	add_descriptor(11, 3, "/dev/dri/renderD128");
	write_client(10, 3, "xe", 1, "drm-cycles-rcs:\t100\ndrm-total-cycles-rcs:\t5000\n");
	write_client(11, 3, "panfrost", 2, "");

	struct isotop_collector *collector = DRM_COLLECTOR(NULL);

	refreshed(collector);
	refreshed_later(collector);
	write_client(10, 3, "xe", 1, "drm-cycles-rcs:\t350\ndrm-total-cycles-rcs:\t6000\n");

	struct isotop_snapshot *snapshot = refreshed_later(collector);

	assert_between(part_of(snapshot, 10)->gpu_percent, 24.999, 25.001);
	assert_state(part_of(snapshot, 11)->reading.state, "unsupported");
}

static void suspended_gpu_is_left_asleep(void **state)
{
	add_gpu();
	scratch_write(NODE "power/runtime_status", "suspended\n");
	opens_watch("gpu_busy_percent");

	struct isotop_snapshot *snapshot = refreshed(DRM_COLLECTOR(NULL));

	assert_int_equal(opens_seen(), 0);
	assert_state(isotop_snapshot_gpu_load(snapshot, 0)->temperature_state, "unreadable");
}

static void hung_gpu_costs_one_worker_for_all_its_clients(void **state)
{
	add_gpu();
	assert_ok(mkfifo(scratch_path("hung"), 0600));
	for (int pid = 10; pid < 30; pid++) {
		add_descriptor(pid, 3, "/dev/dri/renderD128");
		assert_ok(link(scratch_path("hung"), scratch_path("%d/fdinfo/3", pid)));
	}
	add_descriptor(30, 3, "/dev/null");

	int writer = open(scratch_path("hung"), O_RDWR);
	struct isotop_collector *collector = DRM_COLLECTOR("demand=gpu_memory", "deadline_ms=1000");
	struct isotop_snapshot *snapshot;

	wait_until(strstr(status_of(snapshot = refreshed(collector), "gpu_memory")->reason,
			  "GPU 0000:03:00.0 is skipped"));
	assert_state(isotop_snapshot_gpu_memory(snapshot, index_of(snapshot, 29))->reading.state,
		     "unreadable");
	assert_int_equal(isotop_snapshot_gpu_memory(snapshot, index_of(snapshot, 30))->gpu_bytes,
			 0);
	assert_int_equal(count_threads("isotop-scan"), 2);
	for (int pid = 10; pid < 30; pid++)
		assert_ok(unlink(scratch_path("%d/fdinfo/3", pid)));
	close(writer);
	wait_until(!*status_of(refreshed(collector), "gpu_memory")->reason);
}

static void nvml_samples_are_averaged_for_each_process(void **state)
{
	void *library = dlopen(LIBRARY, RTLD_NOW);
	struct fake_nvml *fake = library ? dlsym(library, "fake_nvml") : NULL;

	require(fake);
	fake->gpu_count = 1;
	fake->gpus[0].address = "0000:01:00.0";
	fake->gpus[0].sample_count = 3;
	fake->gpus[0].samples[0] = (struct fake_sample){ 10, 20, 0 };
	fake->gpus[0].samples[1] = (struct fake_sample){ 11, 5, 0 };
	fake->gpus[0].samples[2] = (struct fake_sample){ 10, 40, 10 };
	scratch_write("bus/pci/drivers/nvidia/0000:01:00.0/power/runtime_status", "active\n");
	add_descriptor(10, 3, "/dev/nvidiactl");
	add_descriptor(11, 3, "/dev/nvidiactl");
	add_descriptor(12, 3, "/dev/null");

	const char *setting = "gpu_memory.nvml_library=" LIBRARY;
	struct isotop_collector *collector = WRITTEN_COLLECTOR("demand=gpu_usage", setting);

	refreshed(collector);

	struct isotop_snapshot *snapshot = refreshed_later(collector);
	const struct isotop_gpu_load *load = isotop_snapshot_gpu_load(snapshot, 0);

	assert_true(part_of(snapshot, 10)->gpu_percent == 35);
	assert_true(part_of(snapshot, 10)->gpu_seconds >= 0.35 * 0.05);
	assert_true(part_of(snapshot, 11)->gpu_percent == 5);
	assert_true(load->busy_percent == 64 && load->temperature_celsius == 71);
	assert_true(load->power_watts == 250.5);

	/* A pid that is no client here is taken for one of the host's namespace. */
	fake->gpus[0].samples[1].pid = 12;
	snapshot = refreshed_later(collector);
	assert_true(part_of(snapshot, 12)->gpu_percent == 0);
	assert_state(part_of(snapshot, 11)->gpu_rate_state, "unreadable");
	assert_true(part_of(snapshot, 10)->reading.partial);

	fake->gpus[0].samples_error = 3;
	assert_state(part_of(refreshed_later(collector), 10)->gpu_rate_state, "unsupported");
	collector_close(collector);
	wait_until(fake->shutdowns == fake->starts);
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(engine_times_add_up_and_outlast_their_client),
		TEST(cycles_give_a_percent_and_no_engine_gives_none),
		TEST(suspended_gpu_is_left_asleep),
		TEST(hung_gpu_costs_one_worker_for_all_its_clients),
		TEST(nvml_samples_are_averaged_for_each_process),
	};

	sandbox_enter(arguments);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
