#include "sources/gpu/nvidia.h"

#include <stdio.h>

#include "os/pid_namespace.h"
#include "sources/descriptors/descriptors.h"
#include "sources/machine/sysfs.h"
#include "util/text.h"

struct nvidia_scan {
	struct isotop_scan *scan;
	struct nvml *nvml;
	struct nvidia_outcome *outcome;
	bool may_enter; /* No earlier scan is stuck inside NVML, so its state is ours. */
	bool same_pids; /* The driver numbers processes as the proc root does. */
};

bool nvidia_shares_pids(const struct procfs *procfs)
{
	return procfs->own_namespace && pid_namespace_is_initial(procfs);
}

bool nvidia_is_client(const struct isotop_scan *scan, size_t process)
{
	struct descriptors list = descriptors_of(scan, process);

	for (size_t i = 0; i < list.device_count; i++) {
		const char *path = list.devices[i].path;

		/* The second is the way to the GPU under WSL. */
		if (text_skip(&path, "/dev/nvidia") || text_skip(&path, "/dev/dxg"))
			return true;
	}
	return false;
}

bool nvidia_find_process(struct isotop_scan *scan, bool shares_pids, uint32_t pid, size_t *process)
{
	*process = isotop_scan_find_process(scan, (int32_t)pid);
	if (shares_pids || (*process != ISOTOP_NO_PROCESS && nvidia_is_client(scan, *process)))
		return true;
	isotop_scan_explain(scan, "NVML lists pids that match no user of the GPU here: "
				  "they may be of the host's pid namespace");
	return false;
}

/* A process that computes and draws is in both lists, with all of its memory in each. */
static int by_pid_and_best_figure(const void *left, const void *right)
{
	const struct nvml_process *a = left;
	const struct nvml_process *b = right;
	int order = COMPARE(a->pid, b->pid);

	if (!order)
		order = COMPARE(a->used_bytes == NVML_NO_FIGURE, b->used_bytes == NVML_NO_FIGURE);
	return order ? order : COMPARE(b->used_bytes, a->used_bytes);
}

static void attribute(const struct nvidia_scan *nvidia, const struct nvml_process *listed)
{
	size_t process;

	if (!nvidia_find_process(nvidia->scan, nvidia->same_pids, listed->pid, &process))
		nvidia->outcome->incomplete = true;
	else if (process != ISOTOP_NO_PROCESS && listed->used_bytes == NVML_NO_FIGURE)
		nvidia->outcome->uses[process].gap = ISOTOP_STATE_UNSUPPORTED;
	else if (process != ISOTOP_NO_PROCESS)
		nvidia->outcome->uses[process].bytes += listed->used_bytes;
}

static int read_device(const struct nvidia_scan *nvidia, struct nvml_device *device,
		       struct isotop_gpu *gpu)
{
	CLEANUP(vector_free) struct vector listed = VECTOR(struct nvml_process);
	const struct nvml *nvml = nvidia->nvml;
	char name[NVML_NAME_SIZE] = "";
	struct nvml_memory memory;
	struct nvml_pci pci;
	char address[32];

	/* Where sysfs does not show them, nothing else tells two of a kind apart. */
	if (!*gpu->pci_address && nvml->pci && nvml->pci(device, &pci) == 0) {
		snprintf(address, sizeof(address), "%04x:%02x:%02x.0", pci.domain, pci.bus,
			 pci.device);
		gpu->pci_address = scan_copy_string(nvidia->scan, address);
		gpu->pci_address_state = ISOTOP_STATE_KNOWN;
	}
	if (nvml->name && nvml->name(device, name, sizeof(name)) == 0) {
		gpu->name = isotop_scan_string(nvidia->scan, name, strnlen(name, sizeof(name)));
		gpu->name_state = ISOTOP_STATE_KNOWN;
	}
	if (nvml_read_memory(nvml, device, &memory)) {
		gpu->memory_total_bytes = memory.total;
		gpu->memory_used_bytes = memory.used;
		gpu->memory_state = ISOTOP_STATE_KNOWN;
	}

	int code = nvml_list_processes(nvml, device, &listed);

	vector_sort(&listed, by_pid_and_best_figure);
	for (size_t i = 0; i < listed.count; i++) {
		const struct nvml_process *process = vector_at(&listed, i);

		if (i == 0 || process[-1].pid != process->pid)
			attribute(nvidia, process);
	}
	return code;
}

static bool is_usable(const struct nvidia_scan *nvidia)
{
	struct buffer *failure = &nvidia->outcome->failure;
	const char *name = isotop_scan_option_text(nvidia->scan, "gpu_memory.nvml_library");

	return nvidia->may_enter && !failure->length && nvml_open(nvidia->nvml, name, failure);
}

/* `address` is empty for a GPU that is known only by its index. */
static int add_gpu(const struct nvidia_scan *nvidia, const char *address, unsigned index,
		   bool suspended)
{
	const struct nvml *nvml = nvidia->nvml;
	struct nvml_device *device = NULL;
	bool asked = !suspended && is_usable(nvidia) && (!*address || nvml->device_by_address);
	int code = 0;

	if (asked)
		code = *address ? nvml->device_by_address(address, &device) :
				  nvml->device_by_index(index, &device);
	/* A container sees all the GPUs in sysfs, but is given only some. */
	if (code == NVML_NOT_FOUND)
		return 0;

	struct isotop_gpu *gpu = gpu_add(nvidia->scan, "nvidia", address, suspended);

	if (!gpu)
		return -ENOMEM;
	if (asked && !code)
		code = read_device(nvidia, device, gpu);
	if (code > 0)
		isotop_scan_explain(nvidia->scan, "NVML cannot read nvidia GPU %u: %s", index,
				    nvml_error_text(nvml, code));
	nvidia->outcome->gpu_count++;
	nvidia->outcome->incomplete |= !asked || code;
	return LEAST(code, 0);
}

/* Returns how many sysfs shows. */
static int add_by_address(const struct nvidia_scan *nvidia)
{
	CLEANUP(directory_close) struct directory bound;
	struct directory_entry entry;
	int count = 0;

	directory_open(&bound, scan_procfs(nvidia->scan)->sys_fd, "bus/pci/drivers/nvidia");
	while (directory_next(&bound, &entry)) {
		if (!strchr(entry.name, ':'))
			continue;

		CLEANUP(close_fd) int device = file_open_directory(bound.fd, entry.name);
		const char *address = scan_copy_string(nvidia->scan, entry.name);
		int error = error_is_exhaustion(device) ?
				    device :
				    add_gpu(nvidia, address, (unsigned)count++,
					    sysfs_is_suspended(device));

		if (error)
			return error;
	}
	return error_is_exhaustion(bound.error) ? bound.error : count;
}

static int add_by_index(const struct nvidia_scan *nvidia)
{
	unsigned count = 0;
	int code = is_usable(nvidia) ? nvidia->nvml->device_count(&count) : 0;
	int error = 0;

	if (code)
		buffer_format(&nvidia->outcome->failure, "NVML cannot count the GPUs: %s",
			      nvml_error_text(nvidia->nvml, code));
	for (unsigned i = 0; !code && !error && i < count && !isotop_scan_cancelled(nvidia->scan);
	     i++)
		error = add_gpu(nvidia, "", i, false);
	return error;
}

int nvidia_read(struct isotop_scan *scan, struct nvml *nvml, struct nvidia_outcome *outcome)
{
	const struct procfs *procfs = scan_procfs(scan);
	const struct nvidia_scan nvidia = { scan, nvml, outcome, scan_enter_shared(scan, "NVML"),
					    nvidia_shares_pids(procfs) };
	int result = add_by_address(&nvidia);

	if (result == 0)
		result = add_by_index(&nvidia);
	isotop_scan_leave(scan);
	outcome->incomplete |= !nvidia.may_enter;
	outcome->may_omit = outcome->gpu_count && !procfs->own_namespace;
	return LEAST(result, 0);
}
