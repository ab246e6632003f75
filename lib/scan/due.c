#include "scan/due.h"

unsigned due_changes(unsigned invalidated_by, const struct last_read *last, const struct marks *now,
		     int64_t now_ns)
{
	unsigned changes = 0;

	if (!last)
		return CHANGE_NEW;
	if (!now->cpu_ns || now->cpu_ns != last->marks.cpu_ns)
		changes |= CHANGE_RAN;
	if (now->name_hash != last->marks.name_hash)
		changes |= CHANGE_EXEC;
	if (now->listed_ns != last->marks.listed_ns)
		changes |= CHANGE_DESCRIPTORS;
	if (!now->fingerprint || !last->marks.fingerprint)
		changes |= CHANGE_POSSIBLE;
	else if (now->fingerprint != last->marks.fingerprint)
		changes |= CHANGE_FINGERPRINT;
	return (changes & invalidated_by) | (now_ns >= last->expires_ns ? CHANGE_AGE : 0) |
	       (last->unfinished ? CHANGE_UNFINISHED : 0);
}
