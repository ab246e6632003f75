/* The source `gpu_usage`: how busy the GPUs are, and which processes keep them so. */
#ifndef ISOTOP_GPU_USAGE_H
#define ISOTOP_GPU_USAGE_H

#include <isotop/snapshot.h>

ISOTOP_BEGIN_DECLS

/** On demand. It needs `gpu_memory`. */
#define ISOTOP_SOURCE_GPU_USAGE (UINT64_C(1) << 23)

/** A part of `processes`. It is partial if the process may use a GPU that gave no figure. */
struct isotop_gpu_usage {
	struct isotop_reading reading;
	double gpu_seconds; /**< Over all engines of all GPUs. */
	double gpu_percent; /**< 100 is one engine kept busy. By gpu_rate_state. */
	uint8_t gpu_rate_state;
	uint8_t reserved[7];
};

/** A part of `gpus`. Each value has a state of its own. */
struct isotop_gpu_load {
	struct isotop_reading reading;
	double busy_percent;
	double temperature_celsius;
	double power_watts;
	uint8_t busy_state;
	uint8_t temperature_state;
	uint8_t power_state;
	uint8_t reserved[5];
};

/** The part of the process with that index. Never NULL. */
const struct isotop_gpu_usage *isotop_snapshot_gpu_usage(const struct isotop_snapshot *snapshot,
							 size_t process);

/** The part of the GPU with that index. Never NULL. */
const struct isotop_gpu_load *isotop_snapshot_gpu_load(const struct isotop_snapshot *snapshot,
						       size_t gpu);

ISOTOP_END_DECLS

#endif
