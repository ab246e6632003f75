/*
 * A source can presume that something still holds, where a dependant checks that in passing later
 * in the same cycle. If the dependant finds otherwise, both are scanned again at once, and this
 * time nothing is presumed. So no cycle delivers what its check has refuted.
 */
#pragma once

#include "scan/scan.h"

/* Whether that dependant is about to be scanned, and so the source may presume. */
bool scan_will_be_checked_by(const struct isotop_scan *scan, uint64_t dependant);

/* For the dependant: what `source` has presumed is wrong, or could not be checked. */
void scan_refute(struct isotop_scan *scan, uint64_t source);
