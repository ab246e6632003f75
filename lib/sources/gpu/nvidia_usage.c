#include "sources/gpu/nvidia_usage.h"

#define CORE_SENSOR 0

static uint8_t state_of(int code)
{
	if (code == NVML_NOT_SUPPORTED)
		return ISOTOP_STATE_UNSUPPORTED;
	return code ? ISOTOP_STATE_UNREADABLE : ISOTOP_STATE_KNOWN;
}

static void read_load(const struct nvml *nvml, struct nvml_device *device,
		      struct isotop_gpu_load *load)
{
	struct nvml_utilization utilization = { 0 };
	unsigned celsius = 0;
	unsigned milliwatts = 0;

	load->busy_state = state_of(nvml->utilization ? nvml->utilization(device, &utilization) :
							NVML_NOT_SUPPORTED);
	load->temperature_state =
		state_of(nvml->temperature ? nvml->temperature(device, CORE_SENSOR, &celsius) :
					     NVML_NOT_SUPPORTED);
	load->power_state =
		state_of(nvml->power ? nvml->power(device, &milliwatts) : NVML_NOT_SUPPORTED);
	load->busy_percent = utilization.gpu_percent;
	load->temperature_celsius = celsius;
	load->power_watts = milliwatts / 1000.0;
}

static int by_pid(const void *left, const void *right)
{
	return COMPARE(((const struct nvml_sample *)left)->pid,
		       ((const struct nvml_sample *)right)->pid);
}

static void attribute(struct nvidia_usage *usage, bool same_pids, uint32_t pid, double percent)
{
	size_t process;

	if (!nvidia_find_process(usage->scan, same_pids, pid, &process))
		usage->gap = ISOTOP_STATE_UNREADABLE;
	else if (process != ISOTOP_NO_PROCESS)
		usage->percents[process] += percent;
}

/* A process gets the mean of its samples. The driver pads its list with pid 0. */
static void attribute_samples(struct nvidia_usage *usage, struct vector *list)
{
	bool same_pids = nvidia_shares_pids(scan_procfs(usage->scan));
	const struct nvml_sample *samples = list->items;
	double sum = 0;
	size_t count = 0;

	vector_sort(list, by_pid);
	for (size_t i = 0; i < list->count; i++) {
		sum += LEAST(samples[i].compute_percent, 100) +
		       LEAST(samples[i].encoder_percent, 100) +
		       LEAST(samples[i].decoder_percent, 100);
		count++;
		if (i + 1 < list->count && samples[i + 1].pid == samples[i].pid)
			continue;
		if (samples[i].pid)
			attribute(usage, same_pids, samples[i].pid, sum / (double)count);
		sum = 0;
		count = 0;
	}
}

int nvidia_read_usage(struct nvidia_usage *usage, const struct isotop_gpu *gpu, unsigned index,
		      struct isotop_gpu_load *load)
{
	CLEANUP(vector_free) struct vector samples = VECTOR(struct nvml_sample);
	CLEANUP(buffer_free) struct buffer failure = { 0 };
	const struct nvml *nvml = usage->nvml;
	struct nvml_device *device;

	if (!nvml_open(usage->nvml, isotop_scan_option_text(usage->scan, "gpu_memory.nvml_library"),
		       &failure)) {
		isotop_scan_explain(usage->scan, "%s", buffer_text(&failure));
		usage->gap = ISOTOP_STATE_UNREADABLE;
		return 0;
	}

	int code = *gpu->pci_address && nvml->device_by_address ?
			   nvml->device_by_address(gpu->pci_address, &device) :
			   nvml->device_by_index(index, &device);

	if (!code) {
		read_load(nvml, device, load);
		code = nvml_list_samples(nvml, device, usage->since_us, &samples);
	}
	if (code > 0) {
		isotop_scan_explain(usage->scan, "NVML gives no samples for nvidia GPU %u: %s",
				    index, nvml_error_text(nvml, code));
		usage->gap = state_of(code);
	} else if (!code) {
		attribute_samples(usage, &samples);
	}
	return LEAST(code, 0);
}
