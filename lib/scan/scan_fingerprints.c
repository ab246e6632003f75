#include "scan/scan_fingerprints.h"

#include "scan/scan_internal.h"

/* Reading a process costs about so many times as much as its fingerprint. */
#define READ_COST 20

/* A pass visits every process, in scope or not. The proc root has a link for each. */
static bool pass_pays(const struct isotop_scan *scan)
{
	struct stat root;

	return !scan_is_scoped(scan) ||
	       (fstat(isotop_scan_proc_fd(scan), &root) == 0 &&
		isotop_scan_process_count(scan) * READ_COST >= root.st_nlink);
}

void scan_read_fingerprints(struct isotop_scan *scan, enum feature_id id, struct feature_slot *slot,
			    struct fingerprints *pass)
{
	const struct feature *feature = pass_pays(scan) ? scan_feature(scan, id, slot) : NULL;

	if (!feature)
		return;
	if (id == FEATURE_FILE_FINGERPRINTS)
		fingerprints_read_files(feature, pass);
	else
		fingerprints_read_surroundings(feature, pass);
	for (size_t i = 0; i < isotop_scan_process_count(scan); i++)
		run_clocks_offer(
			scan->clocks, i,
			fingerprints_find(pass, isotop_scan_process(scan, i)->pid)->cpu_ns);
}
