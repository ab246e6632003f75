#include "scan/scan_feature.h"

#include "scan/scan_internal.h"

static int open_feature(struct isotop_scan *scan, enum feature_id id, struct feature **out)
{
	CLEANUP(buffer_free) struct buffer reason = { 0 };
	const char *path = isotop_scan_option_text(scan, "frame_path");

	if ((strcmp(path, "auto") != 0 && strcmp(path, "bpf") != 0) ||
	    !scan_procfs(scan)->own_namespace)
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

void feature_slot_close(struct feature_slot *slot)
{
	feature_free(slot->feature);
	*slot = (struct feature_slot){ 0 };
}
