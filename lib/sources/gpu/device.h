/* What the readers of NVIDIA's and of other GPUs share. */
#pragma once

#include <isotop/gpu_memory.h>

#include "scan/scan.h"

enum { GPU_PARTS, GPU_ROWS };

/* What one reader knows of a process. All zero is no use. */
struct gpu_use {
	uint64_t bytes;
	enum isotop_state gap; /* Why a GPU that it may use gave no figure, or off. */
};

/* Add a row of `gpus` whose name and memory are unreadable so far. NULL without memory. */
struct isotop_gpu *gpu_add(struct isotop_scan *scan, const char *driver, const char *pci_address,
			   bool suspended);
