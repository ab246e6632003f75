/* GPUs whose drivers describe their clients in fdinfo: AMD, Intel and most others but NVIDIA. */
#pragma once

#include <isotop/gpu_usage.h>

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

/* Read what sysfs has for one of those rows. 0 or an error of exhaustion. */
int drm_read_load(struct isotop_scan *scan, const struct isotop_gpu *gpu,
		  struct isotop_gpu_load *load);

/* Takes a client, with no `bytes` yet. -EOPNOTSUPP says that its fdinfo lacks what is wanted. */
typedef int drm_visit(const char *fdinfo, const struct drm_client *client, void *data);

/* Visit each client behind a process's descriptors once. `*gap` is set if one gives no figure. */
int drm_visit_clients(struct isotop_scan *scan, size_t process, drm_visit *visit, void *data,
		      enum isotop_state *gap);

/* Add what the clients behind a process's descriptors use. */
int drm_read_process(struct isotop_scan *scan, size_t process, struct gpu_use *use);
