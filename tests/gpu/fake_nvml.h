/* What the stand-in for NVML reports. A test finds it as the symbol `fake_nvml`. */
#pragma once

#include <stdatomic.h>

struct fake_list {
	unsigned count;
	unsigned growth; /* Added to the count after a call that found too little room. */
	int error;
	struct {
		unsigned pid;
		unsigned long long bytes;
	} entries[1024];
};

struct fake_sample {
	unsigned pid;
	unsigned compute;
	unsigned encoder;
};

struct fake_gpu {
	const char *address;
	atomic_int calls;
	int memory_v2_error;
	struct fake_list compute;
	struct fake_list graphics;
	int samples_error;
	unsigned sample_count;
	struct fake_sample samples[4];
};

struct fake_nvml {
	atomic_int starts;
	atomic_int shutdowns;
	atomic_bool hang; /* Holds every call for a list. */
	int start_error;
	unsigned gpu_count;
	struct fake_gpu gpus[2];
};
