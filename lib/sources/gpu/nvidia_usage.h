/* How busy NVIDIA's GPUs are, and with whose work, from NVML. */
#pragma once

#include <isotop/gpu_usage.h>

#include "sources/gpu/nvidia.h"

struct nvidia_usage {
	struct isotop_scan *scan;
	struct nvml *nvml;
	uint64_t since_us;     /* Samples up to this time of day have been counted. */
	double *percents;      /* By process. The caller's, and zero at first. */
	enum isotop_state gap; /* Why the driver's clients lack a GPU's figures, or off. */
};

/* Read one GPU, which is so many places down among NVIDIA's. The caller has entered "NVML". */
int nvidia_read_usage(struct nvidia_usage *usage, const struct isotop_gpu *gpu, unsigned index,
		      struct isotop_gpu_load *load);
