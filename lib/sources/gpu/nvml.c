#include "sources/gpu/nvml.h"

#include <stdio.h>

#include "os/library.h"

#define INSUFFICIENT_SIZE 7
#define MEMORY_VERSION_2 (sizeof(struct nvml_memory_v2) | 2 << 24)
#define SPARE_RECORDS 64
#define MOST_RECORDS (1 << 20)
#define MOST_TRIES 8

struct process_v2 {
	struct nvml_process process;
	uint32_t gpu_instance;
	uint32_t compute_instance;
};

/*
 * Each version of a list's function writes records of its own size. "_v3" adds nothing that we use,
 * and is avoided: drivers 535.43 to 535.86 write longer records through it than all others do.
 */
static const struct {
	const char *suffix;
	size_t record_size;
} versions[] = {
	{ "_v2", sizeof(struct process_v2) },
	{ "", sizeof(struct nvml_process) },
};

static bool find_list(void *library, const char *kind, struct nvml_list *list)
{
	char name[64];

	for (size_t i = 0; !list->read && i < COUNT_OF(versions); i++) {
		snprintf(name, sizeof(name), "nvmlDeviceGet%sRunningProcesses%s", kind,
			 versions[i].suffix);
		library_find(library, name, &list->read);
		list->record_size = versions[i].record_size;
	}
	return list->read != NULL;
}

static bool start(struct nvml *nvml, const char *name, struct buffer *reason)
{
	void *library = nvml->library;
	int (*init)(void);

	library_find(library, "nvmlDeviceGetHandleByPciBusId_v2", &nvml->device_by_address);
	library_find(library, "nvmlDeviceGetPciInfo_v3", &nvml->pci);
	library_find(library, "nvmlDeviceGetName", &nvml->name);
	library_find(library, "nvmlDeviceGetMemoryInfo", &nvml->memory);
	library_find(library, "nvmlDeviceGetMemoryInfo_v2", &nvml->memory_v2);
	library_find(library, "nvmlDeviceGetUtilizationRates", &nvml->utilization);
	library_find(library, "nvmlDeviceGetTemperature", &nvml->temperature);
	library_find(library, "nvmlDeviceGetPowerUsage", &nvml->power);
	library_find(library, "nvmlDeviceGetProcessUtilization", &nvml->samples);
	library_find(library, "nvmlErrorString", &nvml->error_text);
	find_list(library, "Graphics", &nvml->lists[1]);
	if (!library_find(library, "nvmlInit_v2", &init) ||
	    !library_find(library, "nvmlShutdown", &nvml->shutdown) ||
	    !library_find(library, "nvmlDeviceGetCount_v2", &nvml->device_count) ||
	    !library_find(library, "nvmlDeviceGetHandleByIndex_v2", &nvml->device_by_index) ||
	    !find_list(library, "Compute", &nvml->lists[0])) {
		buffer_format(reason, "%s lacks the functions of NVML", name);
		return false;
	}

	int code = init();

	if (code)
		buffer_format(reason, "%s does not start: %s", name, nvml_error_text(nvml, code));
	return code == 0;
}

bool nvml_open(struct nvml *nvml, const char *name, struct buffer *reason)
{
	if (nvml->library)
		return true;

	/* Never unloaded, as it can leave threads behind. */
	nvml->library = dlopen(name, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
	if (!nvml->library) {
		const char *cause = dlerror();

		buffer_format(reason, "%s not found or not loadable (%s)", name,
			      cause ? cause : "no cause given");
		return false;
	}
	if (start(nvml, name, reason))
		return true;
	nvml->shutdown = NULL;
	nvml_close(nvml);
	return false;
}

void nvml_close(struct nvml *nvml)
{
	if (nvml->shutdown)
		nvml->shutdown();
	if (nvml->library)
		dlclose(nvml->library);
	*nvml = (struct nvml){ 0 };
}

const char *nvml_error_text(const struct nvml *nvml, int code)
{
	const char *text = nvml->error_text ? nvml->error_text(code) : NULL;

	return text ? text : "NVML gives no cause";
}

bool nvml_read_memory(const struct nvml *nvml, struct nvml_device *device,
		      struct nvml_memory *memory)
{
	struct nvml_memory_v2 newer = { .version = MEMORY_VERSION_2 };

	/* The first version counts what the driver reserves as used, even on an idle GPU. */
	if (nvml->memory_v2 && nvml->memory_v2(device, &newer) == 0)
		*memory = (struct nvml_memory){ newer.total, newer.free, newer.used };
	else if (!nvml->memory || nvml->memory(device, memory) != 0)
		return false;
	return memory->total != NVML_NO_FIGURE && memory->used <= memory->total;
}

static int read_list(const struct nvml_list *list, struct nvml_device *device,
		     struct vector *processes)
{
	CLEANUP(vector_free) struct vector records = { .item_size = list->record_size };
	unsigned count = 0;
	unsigned room = 0;
	int code = INSUFFICIENT_SIZE;

	/* The list can grow between the call that tells its length and the next. */
	for (int tries = 0; code == INSUFFICIENT_SIZE && tries < MOST_TRIES &&
			    GREATEST(count, room) < MOST_RECORDS;
	     tries++) {
		count = room = GREATEST(count, room) * 2 + SPARE_RECORDS;
		if (vector_reserve(&records, room) < 0)
			return -ENOMEM;
		code = list->read(device, &count, records.items);
	}
	for (unsigned i = 0; !code && i < LEAST(count, room); i++)
		code = vector_append(processes, vector_at(&records, i));
	return code;
}

int nvml_list_processes(const struct nvml *nvml, struct nvml_device *device,
			struct vector *processes)
{
	int code = read_list(&nvml->lists[0], device, processes);

	if (code || !nvml->lists[1].read)
		return code;
	code = read_list(&nvml->lists[1], device, processes);
	/* A GPU that is only for computing has no such list. */
	return code == NVML_NOT_SUPPORTED ? 0 : code;
}

int nvml_list_samples(const struct nvml *nvml, struct nvml_device *device, uint64_t since_us,
		      struct vector *samples)
{
	unsigned count = 0;
	unsigned room = 0;
	/* With no room, the call tells how much it wants. */
	int code =
		nvml->samples ? nvml->samples(device, NULL, &count, since_us) : NVML_NOT_SUPPORTED;

	if (!code && count)
		code = INSUFFICIENT_SIZE;
	for (int tries = 0; code == INSUFFICIENT_SIZE && tries < MOST_TRIES && count < MOST_RECORDS;
	     tries++) {
		count = room = count + SPARE_RECORDS;
		if (vector_reserve(samples, room) < 0)
			return -ENOMEM;
		memset(samples->items, 0, room * samples->item_size);
		code = nvml->samples(device, samples->items, &count, since_us);
	}
	samples->count = code ? 0 : LEAST(count, room);
	/* No process has used the GPU since then. */
	return code == NVML_NOT_FOUND ? 0 : code;
}
