/* The BPF features of sources. */
#pragma once

#include "bpf/feature.h"

struct isotop_scan;

/* A source keeps one in its state for each feature. All zero is ready for use. */
struct feature_slot {
	struct feature *feature;
	bool given_up;
};

/*
 * The feature, opened and attached at the first call. NULL if the options, the proc root or the
 * machine rule it out, or once a seccomp filter has come.
 */
const struct feature *scan_feature(struct isotop_scan *scan, enum feature_id id,
				   struct feature_slot *slot);

void feature_slot_close(struct feature_slot *slot);
