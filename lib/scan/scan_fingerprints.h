/* A BPF pass of fingerprints, for the `fingerprint` callback of a source on the driver. */
#pragma once

#include "bpf/fingerprints.h"
#include "scan/scan_feature.h"

/*
 * Make the pass of one of the two features, if it can be had and would pay. The CPU clocks that the
 * pass finds then serve every source in this cycle.
 */
void scan_read_fingerprints(struct isotop_scan *scan, enum feature_id id, struct feature_slot *slot,
			    struct fingerprints *pass);
