/* The source `gpu_memory`: what NVML and the DRM drivers say of each process, added up. */
#include "model/snapshot.h"
#include "sources/descriptors/descriptors.h"
#include "sources/gpu/drm.h"
#include "sources/gpu/nvidia.h"

static int add_part(struct isotop_scan *scan, size_t process, const struct nvidia_outcome *nvidia,
		    bool has_drm)
{
	struct descriptors list = descriptors_of(scan, process);
	struct gpu_use use = nvidia->uses[process];
	bool maybe_omitted = nvidia->may_omit && !use.bytes && !use.gap;
	bool needs_list = has_drm || nvidia->incomplete || maybe_omitted;
	int error = has_drm ? drm_read_process(scan, process, &use) : 0;

	if (error)
		return error;
	if ((nvidia->incomplete || maybe_omitted) && nvidia_is_client(scan, process)) {
		use.gap = ISOTOP_STATE_UNREADABLE;
		if (maybe_omitted)
			isotop_scan_explain(
				scan,
				"NVML may leave out users of the GPU: the proc root is of another pid namespace");
	}
	if (needs_list && list.reading.state != ISOTOP_STATE_KNOWN)
		use.gap = list.reading.state;

	struct isotop_gpu_memory *part = isotop_scan_add(scan, GPU_PARTS, process);

	if (!part)
		return -ENOMEM;
	part->gpu_bytes = use.bytes;
	if (use.gap && !use.bytes) {
		part->reading.state = use.gap;
		return 0;
	}
	part->reading.partial = use.gap || (needs_list && list.reading.partial);
	part->reading.resuming =
		use.gap == ISOTOP_STATE_PENDING || (needs_list && list.reading.resuming);
	return 0;
}

static int read_all(struct isotop_scan *scan, struct nvml *nvml, struct nvidia_outcome *nvidia)
{
	int error = nvidia_read(scan, nvml, nvidia);
	int drm_count = error ? error : drm_add_gpus(scan);

	if (drm_count < 0)
		return drm_count;

	/* NVML is not missed where there are only other GPUs. */
	if (nvidia->failure.length && (nvidia->gpu_count || !drm_count))
		isotop_scan_explain(scan, "%s", nvidia->failure.text);
	if (!drm_count && !nvidia->gpu_count) {
		isotop_scan_explain(scan, "no GPU is listed by NVML or in /sys/class/drm");
		return -ENODEV;
	}
	if (!drm_count && nvidia->failure.length)
		return -ENODEV;
	for (size_t i = 0;
	     !error && i < isotop_scan_process_count(scan) && !isotop_scan_cancelled(scan); i++)
		error = add_part(scan, i, nvidia, drm_count > 0);
	return error;
}

static int scan_gpu_memory(struct isotop_scan *scan, void *state)
{
	struct nvidia_outcome nvidia = { .uses = calloc(isotop_scan_process_count(scan) + 1,
							sizeof(struct gpu_use)) };
	int error = nvidia.uses ? read_all(scan, state, &nvidia) : -ENOMEM;

	buffer_free(&nvidia.failure);
	free(nvidia.uses);
	return error;
}

static int setup(struct isotop_scan *scan, void **state)
{
	*state = calloc(1, sizeof(struct nvml));
	return *state ? 0 : -ENOMEM;
}

static void teardown(void *state)
{
	nvml_close(state);
	free(state);
}

const struct isotop_gpu_memory *isotop_snapshot_gpu_memory(const struct isotop_snapshot *snapshot,
							   size_t process)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_GPU_MEMORY, GPU_PARTS, process);
}

size_t isotop_snapshot_gpu_count(const struct isotop_snapshot *snapshot)
{
	return snapshot_count(snapshot, ISOTOP_SOURCE_GPU_MEMORY, GPU_ROWS);
}

const struct isotop_gpu *isotop_snapshot_gpu(const struct isotop_snapshot *snapshot, size_t index)
{
	return snapshot_row(snapshot, ISOTOP_SOURCE_GPU_MEMORY, GPU_ROWS, index);
}

static const struct isotop_column part_columns[] = {
	ISOTOP_COLUMN(isotop_gpu_memory, gpu_bytes, "bytes", ISOTOP_AMOUNT,
		      "The GPU memory that it uses, over all GPUs"),
	{ 0 },
};

static const struct isotop_column gpu_columns[] = {
	ISOTOP_COLUMN(isotop_gpu, driver, "", 0, "Its kernel driver"),
	ISOTOP_COLUMN_IN(isotop_gpu, name, name, "", 0, "Its product name"),
	ISOTOP_COLUMN_IN(isotop_gpu, pci_address, pci_address, "", 0, "Where it is on the PCI bus"),
	ISOTOP_COLUMN(isotop_gpu, suspended, "", 0, "Whether it is asleep, and so was not asked"),
	ISOTOP_COLUMN_IN(isotop_gpu, memory, memory_total_bytes, "bytes", ISOTOP_AMOUNT,
			 "Its own memory"),
	ISOTOP_COLUMN_IN(isotop_gpu, memory, memory_used_bytes, "bytes", ISOTOP_AMOUNT,
			 "How much of that is in use"),
	{ 0 },
};

static const struct isotop_table tables[] = {
	[GPU_PARTS] = { .extends = "processes",
			.columns = part_columns,
			.row_size = sizeof(struct isotop_gpu_memory) },
	[GPU_ROWS] = { .name = "gpus",
		       .description = "One row for each GPU",
		       .keys = "driver name pci_address",
		       .columns = gpu_columns,
		       .row_size = sizeof(struct isotop_gpu) },
	{ 0 },
};

/* dlopen() would take an empty name for the program itself. */
static const char *check_library(const char *name)
{
	return *name ? NULL : "is empty";
}

static const struct isotop_option options[] = {
	{ .name = "gpu_memory.nvml_library",
	  .default_value = "libnvidia-ml.so.1",
	  .description = "The name or path of NVIDIA's management library",
	  .check = check_library },
	{ 0 },
};

const struct isotop_source gpu_memory_source = {
	.name = "gpu_memory",
	.description = "GPUs, and the GPU memory of each process",
	.bit = ISOTOP_SOURCE_GPU_MEMORY,
	.needs = SOURCE_DESCRIPTORS,
	.flags = ISOTOP_ON_BY_DEFAULT,
	.tables = tables,
	.options = options,
	.setup = setup,
	.scan = scan_gpu_memory,
	.teardown = teardown,
};
