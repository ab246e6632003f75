/* NVIDIA's management library, opened at run time. This declares the little of it that we call. */
#pragma once

#include "util/buffer.h"
#include "util/vector.h"

#define NVML_NOT_SUPPORTED 3
#define NVML_NOT_FOUND 6
#define NVML_NAME_SIZE 96
#define NVML_NO_FIGURE UINT64_MAX

struct nvml_device;

struct nvml_memory {
	uint64_t total;
	uint64_t free;
	uint64_t used;
};

struct nvml_memory_v2 {
	uint32_t version;
	uint64_t total;
	uint64_t reserved;
	uint64_t free;
	uint64_t used;
};

struct nvml_pci {
	char short_text[16];
	uint32_t domain;
	uint32_t bus;
	uint32_t device;
	uint32_t ids[2];
	char text[32];
};

/* The first version of a record about a process. Later ones start alike, and are longer. */
struct nvml_process {
	uint32_t pid;
	uint64_t used_bytes;
};

struct nvml_utilization {
	uint32_t gpu_percent;
	uint32_t memory_percent;
};

/* What one process used in one of the driver's sampling periods. */
struct nvml_sample {
	uint32_t pid;
	uint64_t time_us; /* Of the day. */
	uint32_t compute_percent;
	uint32_t memory_percent;
	uint32_t encoder_percent;
	uint32_t decoder_percent;
};

struct nvml_list {
	int (*read)(struct nvml_device *device, unsigned *count, void *records);
	size_t record_size;
};

/* All zero is closed. Its functions return 0 or one of NVML's codes. */
struct nvml {
	void *library;
	int (*shutdown)(void);
	int (*device_count)(unsigned *count);
	int (*device_by_index)(unsigned index, struct nvml_device **device);
	/* These ten can be NULL. */
	int (*device_by_address)(const char *pci_address, struct nvml_device **device);
	int (*pci)(struct nvml_device *device, struct nvml_pci *pci);
	int (*name)(struct nvml_device *device, char *name, unsigned size);
	int (*memory)(struct nvml_device *device, struct nvml_memory *memory);
	int (*memory_v2)(struct nvml_device *device, struct nvml_memory_v2 *memory);
	int (*utilization)(struct nvml_device *device, struct nvml_utilization *utilization);
	int (*temperature)(struct nvml_device *device, int sensor, unsigned *celsius);
	int (*power)(struct nvml_device *device, unsigned *milliwatts);
	int (*samples)(struct nvml_device *device, struct nvml_sample *samples, unsigned *count,
		       unsigned long long since_us);
	const char *(*error_text)(int code);
	struct nvml_list lists[2]; /* Compute and graphics. */
};

/* Load and start it, unless that is done. If false, `reason` says why. */
bool nvml_open(struct nvml *nvml, const char *name, struct buffer *reason);
void nvml_close(struct nvml *nvml);

const char *nvml_error_text(const struct nvml *nvml, int code);

/* The figures that nvidia-smi shows. False if there are none. */
bool nvml_read_memory(const struct nvml *nvml, struct nvml_device *device,
		      struct nvml_memory *memory);

/* Append a device's lists, as struct nvml_process. 0, one of NVML's codes, or -ENOMEM. */
int nvml_list_processes(const struct nvml *nvml, struct nvml_device *device,
			struct vector *processes);

/* Fill an empty vector with the samples after a time of day. Returns as above. */
int nvml_list_samples(const struct nvml *nvml, struct nvml_device *device, uint64_t since_us,
		      struct vector *samples);
