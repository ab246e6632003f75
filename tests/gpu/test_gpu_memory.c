#include <dlfcn.h>

#include "fake_nvml.h"
#include "sources/gpu/drm.h"
#include "support/holding.h"
#include "support/opens.h"
#include "support/written_proc.h"

#define GPU_COLLECTOR(...)                                                     \
	ONLY("gpu_memory", test_format("gpu_memory.nvml_library=%s", library), \
	     test_format("sys_root=%s", scratch_path("sys")), __VA_ARGS__)
#define FIXTURE_COLLECTOR() GPU_COLLECTOR(test_format("proc_root=%s", scratch_path(".")))

static const char *library;
static struct fake_nvml *fake;

static void load_fake(int version, unsigned gpu_count)
{
	library = test_format(BUILD_ROOT "/tests/gpu/libfake-nvml-%d.so", version);

	void *handle = dlopen(library, RTLD_NOW);

	require(handle && (fake = dlsym(handle, "fake_nvml")));
	memset(fake, 0, sizeof(*fake));
	fake->gpu_count = gpu_count;
	fake->gpus[0].address = "0000:01:00.0";
	fake->gpus[1].address = "0000:02:00.0";
	scratch_write("sys/empty", "%s", "");
}

static void list(struct fake_list *into, pid_t pid, uint64_t bytes)
{
	into->entries[into->count].pid = (unsigned)pid;
	into->entries[into->count++].bytes = bytes;
}

static const struct isotop_gpu_memory *part_of(const struct isotop_snapshot *snapshot, pid_t pid)
{
	return isotop_snapshot_gpu_memory(snapshot, index_of(snapshot, pid));
}

/* Give a process of the fixture tree a descriptor. */
static void add_descriptor(pid_t pid, int fd, const char *path, const char *info)
{
	written_process(pid, 0);
	scratch_write(test_format("%d/fdinfo/%d", pid, fd), "pos:\t0\n%s", info);
	scratch_write(test_format("%d/fd/.keep", pid), "%s", "");
	assert_ok(symlink(path, scratch_path("%d/fd/%d", pid, fd)));
}

static void each_version_of_the_lists_is_read(void **state)
{
	pretend_first_namespace();

	pid_t both = child_start(NULL, NULL)->pid;
	pid_t vague = child_start(NULL, NULL)->pid;

	for (int version = 1; version <= 3; version++) {
		load_fake(version, 2);
		list(&fake->gpus[0].compute, vague, UINT64_MAX);
		list(&fake->gpus[0].compute, both, UINT64_C(6) << 30);
		list(&fake->gpus[0].graphics, both, UINT64_C(6) << 30);
		list(&fake->gpus[1].compute, both, 1000);
		fake->gpus[1].graphics.error = 3;

		struct isotop_collector *collector = GPU_COLLECTOR(NULL);
		struct isotop_snapshot *snapshot = settled(collector);
		const struct isotop_gpu *gpu = isotop_snapshot_gpu(snapshot, 1);

		assert_int_equal(part_of(snapshot, both)->gpu_bytes, (UINT64_C(6) << 30) + 1000);
		assert_state(part_of(snapshot, vague)->reading.state, "unsupported");
		assert_int_equal(part_of(snapshot, getpid())->gpu_bytes, 0);
		assert_int_equal(isotop_snapshot_gpu_count(snapshot), 2);
		assert_string_equal(gpu->name, "Test GPU 1");
		assert_string_equal(gpu->pci_address, "0010:02:1f.0");
		assert_int_equal(gpu->memory_total_bytes, UINT64_C(80) << 30);
		assert_int_equal(gpu->memory_used_bytes, (uint64_t)(version == 3 ? 9 : 10) << 30);
		collector_close(collector);
		assert_int_equal(fake->starts, 1);
		wait_until(fake->shutdowns == 1);
	}
}

static void reserved_memory_is_not_used_where_the_driver_tells_them_apart(void **state)
{
	load_fake(3, 2);
	fake->gpus[1].memory_v2_error = 3;

	struct isotop_snapshot *snapshot = refreshed(GPU_COLLECTOR(NULL));

	assert_int_equal(isotop_snapshot_gpu(snapshot, 0)->memory_used_bytes, UINT64_C(9) << 30);
	assert_int_equal(isotop_snapshot_gpu(snapshot, 1)->memory_used_bytes, UINT64_C(10) << 30);
}

static void growing_list_is_read_again_and_reused_pid_inherits_nothing(void **state)
{
	pretend_first_namespace();
	load_fake(3, 1);

	struct child *child = child_start(NULL, NULL);
	struct fake_list *compute = &fake->gpus[0].compute;

	for (int i = 0; i < 999; i++)
		list(compute, 1000000 + i, 1);
	list(compute, child->pid, 4096);
	compute->count = 100;
	compute->growth = 900;

	struct isotop_collector *collector = GPU_COLLECTOR(NULL);

	assert_int_equal(part_of(refreshed(collector), child->pid)->gpu_bytes, 4096);
	child = replace_child(child);
	assert_state(part_of(sample(collector), child->pid)->reading.state, "pending");
}

static void gpu_that_refuses_costs_only_its_own_figures(void **state)
{
	load_fake(3, 2);
	add_descriptor(10, 3, "/dev/nvidiactl", "");
	add_descriptor(11, 3, "/dev/nvidiactl", "");
	add_descriptor(12, 3, "/dev/null", "");
	fake->gpus[0].compute.error = 4;
	list(&fake->gpus[1].compute, 10, 500);

	struct isotop_snapshot *snapshot = refreshed(FIXTURE_COLLECTOR());

	assert_int_equal(part_of(snapshot, 10)->gpu_bytes, 500);
	assert_true(part_of(snapshot, 10)->reading.partial);
	assert_state(part_of(snapshot, 11)->reading.state, "unreadable");
	assert_int_equal(part_of(snapshot, 12)->gpu_bytes, 0);
	assert_contains(status_of(snapshot, "gpu_memory")->reason, "Insufficient Permissions");
}

static void host_pid_is_not_given_to_a_stranger(void **state)
{
	pid_t stranger = child_start(NULL, NULL)->pid;

	load_fake(3, 1);
	list(&fake->gpus[0].compute, stranger, 500);

	struct isotop_snapshot *snapshot = refreshed(GPU_COLLECTOR(NULL));

	assert_int_equal(part_of(snapshot, stranger)->gpu_bytes, 0);
	assert_contains(status_of(snapshot, "gpu_memory")->reason, "pid namespace");
}

/* The driver lists only what is in the caller's pid namespace, which the proc root can exceed. */
static void unlisted_user_in_another_namespace_is_not_zero(void **state)
{
	load_fake(3, 1);
	add_descriptor(10, 3, "/dev/nvidiactl", "");
	add_descriptor(11, 3, "/dev/nvidiactl", "");
	add_descriptor(12, 3, "/dev/null", "");
	list(&fake->gpus[0].compute, 10, 500);

	struct isotop_snapshot *snapshot = refreshed(FIXTURE_COLLECTOR());

	assert_int_equal(part_of(snapshot, 10)->gpu_bytes, 500);
	assert_false(part_of(snapshot, 10)->reading.partial);
	assert_state(part_of(snapshot, 11)->reading.state, "unreadable");
	assert_int_equal(part_of(snapshot, 12)->gpu_bytes, 0);
	assert_contains(status_of(snapshot, "gpu_memory")->reason, "NVML may leave out");
}

static void set_power(int bus, const char *status)
{
	scratch_write(
		test_format("sys/bus/pci/drivers/nvidia/0000:0%d:00.0/power/runtime_status", bus),
		"%s\n", status);
}

static void suspended_nvidia_gpu_is_left_asleep(void **state)
{
	load_fake(3, 2);
	set_power(1, "suspended");
	set_power(2, "suspending");

	struct isotop_collector *collector = GPU_COLLECTOR(NULL);
	struct isotop_snapshot *snapshot = refreshed(collector);

	assert_int_equal(fake->starts, 0);
	assert_true(isotop_snapshot_gpu(snapshot, 0)->suspended);
	assert_state(isotop_snapshot_gpu(snapshot, 0)->memory_state, "unreadable");

	/* The third is in sysfs, but NVML does not offer it. */
	set_power(2, "active");
	set_power(3, "active");
	snapshot = refreshed(collector);
	assert_int_equal(isotop_snapshot_gpu_count(snapshot), 2);
	assert_int_equal(fake->gpus[0].calls, 0);
	assert_int_equal(fake->gpus[1].calls, 1);
	assert_contains(status_of(snapshot, "gpu_memory")->reason, "0000:01:00.0 is suspended");
}

static void unusable_library_is_named_and_tried_again(void **state)
{
	static const char *const cases[][2] = {
		{ "libno-such-nvml.so.1", "libno-such-nvml.so.1 not found" },
		{ "libm.so.6", "libm.so.6 lacks the functions of NVML" },
	};

	load_fake(3, 1);
	fake->start_error = 9;

	struct isotop_collector *collector = GPU_COLLECTOR(NULL);

	assert_contains(status_of(refreshed(collector), "gpu_memory")->reason, "Driver Not Loaded");
	fake->start_error = 0;
	assert_string_equal(status_of(refreshed(collector), "gpu_memory")->state, "active");
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		library = cases[i][0];

		struct isotop_snapshot *snapshot = settled(GPU_COLLECTOR(NULL));

		assert_true(has_name(isotop_snapshot_missing(snapshot), "gpu_memory"));
		assert_contains(status_of(snapshot, "gpu_memory")->reason, cases[i][1]);
		assert_state(part_of(snapshot, getpid())->reading.state, "unsupported");
	}
}

static void stuck_driver_is_skipped_until_it_returns(void **state)
{
	load_fake(3, 1);
	fake->hang = true;

	struct isotop_collector *collector = GPU_COLLECTOR("deadline_ms=200");

	wait_until(
		strstr(status_of(refreshed(collector), "gpu_memory")->reason, "NVML is skipped"));
	assert_int_equal(fake->gpus[0].calls, 1);
	fake->hang = false;
	wait_until(strcmp(status_of(refreshed(collector), "gpu_memory")->state, "active") == 0);
	collector_close(collector);
	wait_until(fake->shutdowns == 1);
}

static const char amd_client[] =
	"drm-driver:\tamdgpu\ndrm-client-id:\t7\ndrm-pdev:\t0000:03:00.0\n"
	"drm-total-vram:\t9 MiB\ndrm-resident-vram:\t2 MiB\ndrm-resident-gtt:\t64 KiB\n"
	"drm-memory-vram:\t2048 KiB\ndrm-engine-gfx:\t12345 ns\n";
static const char intel_client[] =
	"drm-driver:\txe\ndrm-client-id:\t7\ndrm-pdev:\t0000:00:02.0\n"
	"drm-total-system0:\t12 KiB\ndrm-total-stolen:\t100\ndrm-total-cycles-rcs:\t99999\n";

static void add_node(const char *node, const char *driver, const char *file, const char *text)
{
	scratch_write(test_format("sys/class/drm/%s/device/uevent", node),
		      "DRIVER=%s\nPCI_SLOT_NAME=0000:03:00.0\n", driver);
	scratch_write(test_format("sys/class/drm/%s/device/%s", node, file), "%s\n", text);
}

static void drm_clients_are_counted_once(void **state)
{
	library = "libno-such-nvml.so.1";
	add_node("renderD128", "amdgpu", "mem_info_vram_total", "8000");
	add_node("renderD128", "amdgpu", "mem_info_vram_used", "3000");
	add_node("card0", "amdgpu", "power/runtime_status", "active");
	add_descriptor(10, 3, "/dev/dri/renderD128", amd_client);
	add_descriptor(10, 4, "/dev/dri/renderD128", amd_client);
	add_descriptor(10, 5, "/dev/dri/card1", intel_client);
	add_descriptor(11, 3, "/dev/null", amd_client);

	struct isotop_collector *collector = FIXTURE_COLLECTOR();
	struct isotop_snapshot *snapshot = refreshed(collector);
	const struct isotop_gpu *gpu = isotop_snapshot_gpu(snapshot, 0);

	assert_int_equal(part_of(snapshot, 10)->gpu_bytes, (2 << 20) + (12 << 10) + 100);
	assert_int_equal(part_of(snapshot, 11)->gpu_bytes, 0);
	assert_string_equal(status_of(snapshot, "gpu_memory")->state, "active");
	assert_int_equal(isotop_snapshot_gpu_count(snapshot), 1);
	assert_string_equal(gpu->driver, "amdgpu");
	assert_string_equal(gpu->pci_address, "0000:03:00.0");
	assert_int_equal(gpu->memory_total_bytes, 8000);
	assert_int_equal(gpu->memory_used_bytes, 3000);
	assert_state(gpu->name_state, "unsupported");

	add_descriptor(12, 3, "/dev/dri/card0", "drm-driver:\tamdgpu\ndrm-client-id:\t8\n");
	assert_state(part_of(refreshed(collector), 12)->reading.state, "unsupported");
}

static void suspended_drm_gpu_is_left_asleep(void **state)
{
	library = "libno-such-nvml.so.1";
	add_node("renderD128", "xe", "power/runtime_status", "suspended");
	add_descriptor(10, 3, "/dev/dri/renderD128", intel_client);
	opens_watch("fdinfo");

	struct isotop_snapshot *snapshot = refreshed(FIXTURE_COLLECTOR());

	assert_int_equal(opens_seen(), 0);
	assert_true(isotop_snapshot_gpu(snapshot, 0)->suspended);
	assert_state(part_of(snapshot, 10)->reading.state, "unreadable");
}

static void older_and_malformed_fdinfo(void **state)
{
	struct drm_client client;

	assert_true(drm_client_parse(
		"drm-driver: amdgpu\ndrm-client-id: 1\ndrm-memory-vram: 5 KiB\ndrm-memory-gtt: \t9 KiB",
		&client));
	assert_int_equal(client.bytes, 5 << 10);
	assert_false(drm_client_parse(
		"drm-driver: a\ndrm-client-id: 1\ndrm-total-vram: 18446744073709551615 MiB\ndrm-total-",
		&client));
	assert_false(drm_client_parse("drm-resident-vram: 5\n", &client));
}

static void sixty_users_of_an_early_535_driver_are_right(void **state)
{
	load_fake(3, 1);
	for (int pid = 10; pid < 70; pid++) {
		add_descriptor(pid, 3, "/dev/nvidiactl", "");
		list(&fake->gpus[0].compute, pid, (uint64_t)pid << 20);
	}

	struct isotop_snapshot *snapshot = refreshed(FIXTURE_COLLECTOR());

	for (int pid = 10; pid < 70; pid++)
		assert_int_equal(part_of(snapshot, pid)->gpu_bytes, (uint64_t)pid << 20);
}

static void partition_nodes_are_no_gpus(void **state)
{
	library = "libno-such-nvml.so.1";
	add_node("renderD128", "amdgpu", "power/runtime_status", "active");
	for (int i = 0; i < 7; i++)
		scratch_write(test_format("sys/class/drm/renderD%d/device/uevent", 129 + i),
			      "MODALIAS=platform:amdgpu_xcp_%d\n", i);
	add_descriptor(10, 3, "/dev/dri/renderD130", amd_client);

	struct isotop_snapshot *snapshot = refreshed(FIXTURE_COLLECTOR());

	assert_int_equal(isotop_snapshot_gpu_count(snapshot), 1);
	assert_string_equal(isotop_snapshot_gpu(snapshot, 0)->driver, "amdgpu");
	assert_int_equal(part_of(snapshot, 10)->gpu_bytes, 2 << 20);
}

static void more_used_than_there_is_is_not_known(void **state)
{
	library = "libno-such-nvml.so.1";
	add_node("renderD128", "amdgpu", "mem_info_vram_total", "8000");
	add_node("renderD128", "amdgpu", "mem_info_vram_used", "8001");
	written_process(10, 0);
	assert_state(isotop_snapshot_gpu(refreshed(FIXTURE_COLLECTOR()), 0)->memory_state,
		     "unreadable");
}

int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = {
		TEST(each_version_of_the_lists_is_read),
		TEST(reserved_memory_is_not_used_where_the_driver_tells_them_apart),
		TEST(growing_list_is_read_again_and_reused_pid_inherits_nothing),
		TEST(gpu_that_refuses_costs_only_its_own_figures),
		TEST(host_pid_is_not_given_to_a_stranger),
		TEST(unlisted_user_in_another_namespace_is_not_zero),
		TEST(suspended_nvidia_gpu_is_left_asleep),
		TEST(unusable_library_is_named_and_tried_again),
		TEST(stuck_driver_is_skipped_until_it_returns),
		TEST(drm_clients_are_counted_once),
		TEST(suspended_drm_gpu_is_left_asleep),
		TEST(older_and_malformed_fdinfo),
		TEST(sixty_users_of_an_early_535_driver_are_right),
		TEST(partition_nodes_are_no_gpus),
		TEST(more_used_than_there_is_is_not_known),
	};

	sandbox_enter(arguments);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
