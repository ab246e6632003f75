#include "scan/presumption.h"

#include "scan/scan_internal.h"

bool scan_will_be_checked_by(const struct isotop_scan *scan, uint64_t dependant)
{
	return scan->checkers & dependant;
}

void scan_refute(struct isotop_scan *scan, uint64_t source)
{
	scan->refuted = source;
}
