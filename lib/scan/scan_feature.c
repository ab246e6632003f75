#include "scan/scan_feature.h"

#include "scan/scan_internal.h"

/* Reading a process costs about so many times as much as its share of a pass. */
#define READ_COST 20

/* Why a source cannot use BPF whatever the kernel says, or NULL. */
static const char *find_obstacle(const struct isotop_scan *scan)
{
	const char *path = isotop_scan_option_text(scan, "frame_path");

	if (strcmp(path, "auto") != 0 && strcmp(path, "bpf") != 0)
		return "the option frame_path rules out BPF";
	return scan_procfs(scan)->own_namespace ? NULL :
						  "BPF needs the proc root of this pid namespace";
}

static int open_feature(struct isotop_scan *scan, enum feature_id id, struct feature **out)
{
	CLEANUP(buffer_free) struct buffer reason = { 0 };

	if (find_obstacle(scan))
		return -EOPNOTSUPP;

	int error = feature_open(scan->context->features, id, 0, out, &reason);

	if (!error)
		error = feature_attach(*out, &reason);
	/* What keeps every feature from loading is in `frame_path_reason` already. */
	if (error && error != -EPERM && error != -EOPNOTSUPP)
		scan_note_fallback(scan, buffer_text(&reason));
	return error;
}

const struct feature *scan_feature(struct isotop_scan *scan, enum feature_id id,
				   struct feature_slot *slot)
{
	int error = slot->feature || slot->given_up ? 0 : open_feature(scan, id, &slot->feature);

	if (error || (slot->feature && feature_is_barred(slot->feature))) {
		feature_slot_close(slot);
		slot->given_up = !error_is_exhaustion(error);
	}
	return slot->feature;
}

const struct feature *scan_pass_feature(struct isotop_scan *scan, enum feature_id id,
					struct feature_slot *slot)
{
	struct stat root;
	/* The proc root has a link for each process. */
	bool pays = !scan_is_scoped(scan) ||
		    (fstat(isotop_scan_proc_fd(scan), &root) == 0 &&
		     isotop_scan_process_count(scan) * READ_COST >= root.st_nlink);

	return pays ? scan_feature(scan, id, slot) : NULL;
}

void feature_slot_close(struct feature_slot *slot)
{
	feature_free(slot->feature);
	*slot = (struct feature_slot){ 0 };
}

int scan_prepare_hooks(const struct isotop_scan *scan, struct hooks *hooks, struct buffer *reason)
{
	const char *obstacle = find_obstacle(scan);

	if (!obstacle && procfs_is_restricted(scan_procfs(scan)))
		obstacle = "BPF would show what the proc root's hidepid hides";
	if (obstacle) {
		buffer_add(reason, obstacle);
		return -EOPNOTSUPP;
	}
	hooks->ignores_seccomp = scan->context->features->ignores_seccomp;
	if (!hooks->share)
		hooks->share = map_share_get(scan->context->features);
	return hooks->share ? 0 : -ENOMEM;
}

uint64_t scan_scope_fingerprint(const struct isotop_scan *scan)
{
	static const char *const keys[] = { "scope.pids", "scope.tree", "scope.cgroup" };
	uint64_t hashes[COUNT_OF(keys)];

	if (!scan_is_scoped(scan))
		return 0;
	for (size_t i = 0; i < COUNT_OF(keys); i++) {
		const char *value = isotop_scan_option_text(scan, keys[i]);

		hashes[i] = hash_bytes(value, strlen(value));
	}
	return hash_bytes(hashes, sizeof(hashes)) | 1;
}

struct hook_scope scan_hook_scope(const struct isotop_scan *scan)
{
	return (struct hook_scope){
		.fingerprint = scan_scope_fingerprint(scan),
		.processes = isotop_scan_process(scan, 0),
		.count = isotop_scan_process_count(scan),
		.earlier_sample_ns = scan->scanned ? scan->scanned->began_ns : 1,
	};
}
