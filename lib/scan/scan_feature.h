/* The BPF features of sources. */
#pragma once

#include "bpf/hooks.h"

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

/* The same for a pass over the whole machine. NULL also under a scope too small to repay it. */
const struct feature *scan_pass_feature(struct isotop_scan *scan, enum feature_id id,
					struct feature_slot *slot);

void feature_slot_close(struct feature_slot *slot);

/*
 * Make hooks that are all zero ready for hooks_open(), on any thread. If the options or the proc
 * root rule BPF out, the cause is added to `reason`.
 */
int scan_prepare_hooks(const struct isotop_scan *scan, struct hooks *hooks, struct buffer *reason);

/* Of the options that make the scope; 0 if there is none. */
uint64_t scan_scope_fingerprint(const struct isotop_scan *scan);

/* The scope of a scan in the background. */
struct hook_scope scan_hook_scope(const struct isotop_scan *scan);
