/* GPUs whose drivers describe their clients in fdinfo: AMD, Intel and most others but NVIDIA. */
#pragma once

#include "sources/gpu/device.h"

struct drm_client {
	uint64_t device; /* A hash of its address or driver. */
	uint64_t id;
	uint64_t bytes;
};

/* False if the fdinfo names no client or gives no memory. */
bool drm_client_parse(const char *text, struct drm_client *client);

/* Add their rows of `gpus`. Returns how many, or a negative errno. */
int drm_add_gpus(struct isotop_scan *scan);

/* Add what the clients behind a process's descriptors use. */
int drm_read_process(struct isotop_scan *scan, size_t process, struct gpu_use *use);
