#include "scan/scan_fingerprints.h"

#include "scan/scan_internal.h"

void scan_read_fingerprints(struct isotop_scan *scan, enum feature_id id, struct feature_slot *slot,
			    struct fingerprints *pass)
{
	const struct feature *feature = scan_pass_feature(scan, id, slot);

	if (!feature)
		return;
	fingerprints_read(feature, pass);
	for (size_t i = 0; i < isotop_scan_process_count(scan); i++)
		run_clocks_offer(
			scan->clocks, i,
			fingerprints_find(pass, isotop_scan_process(scan, i)->pid)->cpu_ns);
}
