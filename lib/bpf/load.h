/* Between feature.c and the code that loads the embedded programs. */
#pragma once

#include "bpf/feature.h"

/* A compiled BPF object. Each holds the programs of those before it, and more. */
struct embedded_object {
	const void *bytes;
	size_t size;
};

/* Made by the build. The last entry has no bytes. */
extern const struct embedded_object embedded_objects[];

/* With no descriptors yet. NULL without memory. */
struct feature *feature_new(enum feature_id id, bool ignores_seccomp);

/*
 * Load a feature, and those of the set `ahead` that load with it, into their places in `loaded`,
 * which are NULL before. On failure the cause is added to `reason`.
 */
int features_load(enum feature_id id, unsigned ahead, const struct load_settings *settings,
		  struct feature *loaded[FEATURE_COUNT], struct buffer *reason);
