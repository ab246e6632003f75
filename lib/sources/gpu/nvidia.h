/* NVIDIA's GPUs: found in sysfs, which wakes nothing, and read through NVML. */
#pragma once

#include "sources/gpu/device.h"
#include "sources/gpu/nvml.h"

#define NVIDIA_STRANGE_PIDS \
	"NVML lists pids that match no user of the GPU here: they may be of the host's pid namespace"

struct nvidia_outcome {
	struct gpu_use *uses;  /* By process. The caller's, and zero at first. */
	struct buffer failure; /* Why NVML cannot be used. */
	int gpu_count;
	bool incomplete; /* A GPU gave no list, or one with pids of another namespace. */
	bool may_omit;	 /* The proc root can show processes that the driver hides from us. */
};

/* Add their rows of `gpus`, and find what each process uses. */
int nvidia_read(struct isotop_scan *scan, struct nvml *nvml, struct nvidia_outcome *outcome);

/* Whether the driver is sure to number processes as the proc root does. */
bool nvidia_shares_pids(const struct procfs *procfs);

/* Whether a process has a descriptor of the driver. */
bool nvidia_is_client(const struct isotop_scan *scan, size_t process);
