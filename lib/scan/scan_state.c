#include "scan/scan_state.h"

#include "scan/scan_internal.h"

int scan_keep_state(struct isotop_scan *scan, void *state, void (*release)(void *state))
{
	struct progress *progress = progress_new(NULL, NULL);

	if (!progress) {
		release(state);
		return -ENOMEM;
	}
	progress->scan_state = state;
	progress->release_scan_state = release;
	pthread_mutex_lock(&scan->progress_lock);
	scan->progress = progress;
	pthread_mutex_unlock(&scan->progress_lock);
	return 0;
}

const void *scan_state_of(const struct isotop_scan *scan, uint64_t source)
{
	const struct progress *progress = scan->input_progress[source_slot(source)];

	return progress ? progress->scan_state : NULL;
}
