/* The source `gpu_memory`: the GPUs, and how much of their memory each process uses. */
#ifndef ISOTOP_GPU_MEMORY_H
#define ISOTOP_GPU_MEMORY_H

#include <isotop/snapshot.h>

ISOTOP_BEGIN_DECLS

/** On by default. */
#define ISOTOP_SOURCE_GPU_MEMORY (UINT64_C(1) << 6)

/** A part of `processes`. It is partial if the process may use a GPU that gave no figure. */
struct isotop_gpu_memory {
	struct isotop_reading reading;
	/** Over all GPUs: their own memory, or for one without, the system's. */
	uint64_t gpu_bytes;
};

/** A row of `gpus`. */
struct isotop_gpu {
	struct isotop_reading reading;
	const char *driver;	     /**< "nvidia", "amdgpu", "i915", "xe" and so on. */
	const char *name;	     /**< By name_state. */
	const char *pci_address;     /**< "0000:01:00.0". By pci_address_state. */
	uint64_t memory_total_bytes; /**< By memory_state. */
	uint64_t memory_used_bytes;  /**< By memory_state. For NVIDIA, as nvidia-smi has it. */
	uint8_t suspended;	     /**< It is asleep, and nothing was asked of it. */
	uint8_t name_state;
	uint8_t pci_address_state;
	uint8_t memory_state;
	uint8_t reserved[4];
};

/** The part of the process with that index. Never NULL. */
const struct isotop_gpu_memory *isotop_snapshot_gpu_memory(const struct isotop_snapshot *snapshot,
							   size_t process);

/** The number of rows in `gpus`. */
size_t isotop_snapshot_gpu_count(const struct isotop_snapshot *snapshot);

/** One of them, or NULL past the last. */
const struct isotop_gpu *isotop_snapshot_gpu(const struct isotop_snapshot *snapshot, size_t index);

ISOTOP_END_DECLS

#endif
