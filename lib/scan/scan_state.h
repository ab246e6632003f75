/*
 * Private state of a whole scan, for a source that is not on the driver.
 *
 * The state is kept with the scan's result and replaced with it, but no snapshot can reach it. It
 * must not change once the scan has ended, so a scan that is left behind can go on reading it.
 */
#pragma once

#include "scan/scan.h"

/* Call it once, as the scan ends. `release` frees the state, at once if this gives -ENOMEM. */
int scan_keep_state(struct isotop_scan *scan, void *state, void (*release)(void *state));

/* What came with the newest result of this source, or of one that it needs. May be NULL. */
const void *scan_state_of(const struct isotop_scan *scan, uint64_t source);
