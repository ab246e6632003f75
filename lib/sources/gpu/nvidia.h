/* NVIDIA's GPUs: found in sysfs, which wakes nothing, and read through NVML. */
#pragma once

#include "sources/gpu/device.h"
#include "sources/gpu/nvml.h"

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

/*
 * Find the process, or ISOTOP_NO_PROCESS, for a pid that the driver gives. In a container that may
 * be the host's pid, which here is a stranger's: the result is then false, and the scan says why.
 */
bool nvidia_find_process(struct isotop_scan *scan, bool shares_pids, uint32_t pid, size_t *process);

/* Whether a process has a descriptor of the driver. */
bool nvidia_is_client(const struct isotop_scan *scan, size_t process);
