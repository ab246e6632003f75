/* stretch FROM TO: record 300 snapshots, a second apart, by going to and fro through a few. */
#include <err.h>

#include <isotop/isotop.h>

#include "model/snapshot.h"

int main(int count, char **words)
{
	struct isotop_snapshot *snapshots[64];
	struct isotop_recording *from;
	struct isotop_recorder *to;
	int taken = 0;

	if (count != 3 || isotop_recording_new(&from) || isotop_recorder_new(&to) ||
	    isotop_recording_open(from, words[1]) || isotop_recorder_open(to, words[2]))
		errx(1, "cannot open the recordings");
	while (taken < (int)COUNT_OF(snapshots) && !isotop_recording_next(from, &snapshots[taken]))
		taken++;
	if (taken < 2)
		errx(1, "too few snapshots");

	struct snapshot_head head = *snapshot_head(snapshots[0]);

	for (int i = 0; i < 300; i++, head.time_unix++, head.time_ns += NS_PER_SECOND) {
		struct isotop_snapshot *next = snapshots[abs(i % (2 * taken - 2) - (taken - 1))];

		*(struct snapshot_head *)snapshot_head(next) = head;
		if (isotop_recorder_add(to, next))
			errx(1, "%s", isotop_recorder_error(to));
	}
	isotop_recorder_free(to);
	return 0;
}
