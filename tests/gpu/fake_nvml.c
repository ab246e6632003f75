/* A library with NVML's ABI. It shares no declaration with the code that it tests. */
#include "fake_nvml.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

#if LIST_VERSION == 1
#define VERSIONED(name) name
#else
#define VERSIONED(name) name##_v2
#endif

enum { SUCCESS = 0, NOT_FOUND = 6, INSUFFICIENT_SIZE = 7, WRONG_VERSION = 25 };

struct record {
	unsigned pid;
	unsigned long long bytes;
#if LIST_VERSION > 1
	unsigned instances[2];
#endif
};

struct fake_nvml fake_nvml;

int nvmlInit_v2(void)
{
	fake_nvml.starts += !fake_nvml.start_error;
	return fake_nvml.start_error;
}

int nvmlShutdown(void)
{
	fake_nvml.shutdowns++;
	return SUCCESS;
}

const char *nvmlErrorString(int code)
{
	return code == 4 ? "Insufficient Permissions" : "Driver Not Loaded";
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
	*count = fake_nvml.gpu_count;
	return SUCCESS;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, struct fake_gpu **gpu)
{
	*gpu = &fake_nvml.gpus[index];
	(*gpu)->calls++;
	return SUCCESS;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *address, struct fake_gpu **gpu)
{
	for (unsigned i = 0; i < fake_nvml.gpu_count; i++) {
		if (strcmp(fake_nvml.gpus[i].address, address) == 0)
			return nvmlDeviceGetHandleByIndex_v2(i, gpu);
	}
	return NOT_FOUND;
}

/* 16 bytes of text; domain, bus, device and two ids; 32 bytes of text. */
int nvmlDeviceGetPciInfo_v3(struct fake_gpu *gpu, unsigned info[17])
{
	memset(info, 0, 17 * sizeof(*info));
	info[4] = 0x10;
	info[5] = (unsigned)(gpu - fake_nvml.gpus) + 1;
	info[6] = 0x1f;
	return SUCCESS;
}

int nvmlDeviceGetName(struct fake_gpu *gpu, char *name, unsigned size)
{
	snprintf(name, size, "Test GPU %d", (int)(gpu - fake_nvml.gpus));
	return SUCCESS;
}

/* Total, free and used. */
int nvmlDeviceGetMemoryInfo(struct fake_gpu *gpu, unsigned long long memory[3])
{
	memory[0] = 80ULL << 30;
	memory[1] = 70ULL << 30;
	memory[2] = 10ULL << 30;
	return SUCCESS;
}

#if LIST_VERSION == 3
struct memory_v2 {
	unsigned version;
	unsigned long long total, reserved, free, used;
};

int nvmlDeviceGetMemoryInfo_v2(struct fake_gpu *gpu, struct memory_v2 *memory)
{
	if (memory->version != 0x02000028)
		return WRONG_VERSION;
	if (gpu->memory_v2_error)
		return gpu->memory_v2_error;
	memory->total = 80ULL << 30;
	memory->reserved = 1ULL << 30;
	memory->free = 70ULL << 30;
	memory->used = 9ULL << 30;
	return SUCCESS;
}
#endif

/* Of the GPU and of its memory. */
int nvmlDeviceGetUtilizationRates(struct fake_gpu *gpu, unsigned percents[2])
{
	percents[0] = 64;
	percents[1] = 9;
	return SUCCESS;
}

int nvmlDeviceGetTemperature(struct fake_gpu *gpu, int sensor, unsigned *celsius)
{
	*celsius = sensor == 0 ? 71 : 0;
	return SUCCESS;
}

int nvmlDeviceGetPowerUsage(struct fake_gpu *gpu, unsigned *milliwatts)
{
	*milliwatts = 250500;
	return SUCCESS;
}

struct sample {
	unsigned pid;
	unsigned long long time_us;
	unsigned compute, memory, encoder, decoder;
};

int nvmlDeviceGetProcessUtilization(struct fake_gpu *gpu, struct sample *samples, unsigned *count,
				    unsigned long long since_us)
{
	unsigned room = samples ? *count : 0;

	if (gpu->samples_error || !gpu->sample_count)
		return gpu->samples_error ? gpu->samples_error : NOT_FOUND;
	*count = gpu->sample_count;
	if (room < *count)
		return INSUFFICIENT_SIZE;
	for (unsigned i = 0; i < *count; i++)
		samples[i] =
			(struct sample){ gpu->samples[i].pid, since_us + 1, gpu->samples[i].compute,
					 99, gpu->samples[i].encoder };
	return SUCCESS;
}

static int copy_list(struct fake_list *list, unsigned *count, struct record *records)
{
	unsigned room = *count;

	while (fake_nvml.hang)
		usleep(1000);
	if (list->error)
		return list->error;
	*count = list->count;
	if (room < list->count) {
		list->count += list->growth;
		list->growth = 0;
		return INSUFFICIENT_SIZE;
	}
	/* All the room that was promised is used, so that a sanitizer sees a wrong record size. */
	memset(records, 0xff, room * sizeof(*records));
	for (unsigned i = 0; i < list->count; i++) {
		records[i].pid = list->entries[i].pid;
		records[i].bytes = list->entries[i].bytes;
	}
	return SUCCESS;
}

int VERSIONED(nvmlDeviceGetComputeRunningProcesses)(struct fake_gpu *gpu, unsigned *count,
						    struct record *records)
{
	return copy_list(&gpu->compute, count, records);
}

int VERSIONED(nvmlDeviceGetGraphicsRunningProcesses)(struct fake_gpu *gpu, unsigned *count,
						     struct record *records)
{
	return copy_list(&gpu->graphics, count, records);
}

#if LIST_VERSION == 3
/* As drivers 535.43 to 535.86, whose records here have 8 more bytes than those of all others. */
struct long_record {
	struct record record;
	unsigned long long protected_bytes;
};

static int copy_long_list(struct fake_list *list, unsigned *count, struct long_record *records)
{
	unsigned room = *count;

	*count = list->count;
	if (room < list->count)
		return INSUFFICIENT_SIZE;
	for (unsigned i = 0; i < list->count; i++)
		records[i] =
			(struct long_record){ { list->entries[i].pid, list->entries[i].bytes } };
	return SUCCESS;
}

int nvmlDeviceGetComputeRunningProcesses_v3(struct fake_gpu *gpu, unsigned *count,
					    struct long_record *records)
{
	return copy_long_list(&gpu->compute, count, records);
}

int nvmlDeviceGetGraphicsRunningProcesses_v3(struct fake_gpu *gpu, unsigned *count,
					     struct long_record *records)
{
	return copy_long_list(&gpu->graphics, count, records);
}
#endif
