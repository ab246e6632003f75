#include "scan/progress.h"

struct process_state *process_state_ref(struct process_state *state)
{
	if (state)
		reference_take(&state->references);
	return state;
}

static void process_state_unref(struct process_state *state)
{
	if (state && reference_drop(&state->references))
		free(state);
}

void tracked_replace(struct tracked *entry, struct tracked next)
{
	record_unref(entry->record);
	process_state_unref(entry->state);
	*entry = next;
}

struct progress *progress_new(struct identity_set *scanned, const struct progress *before)
{
	size_t count = identity_set_count(scanned);
	struct progress *progress = calloc(1, sizeof(*progress) + count * sizeof(struct tracked));

	if (!progress)
		return NULL;
	atomic_init(&progress->references, 1);
	progress->scanned = identity_set_ref(scanned);
	if (before)
		memcpy(progress->turn_owed, before->turn_owed, sizeof(before->turn_owed));
	for (size_t i = 0, guess = 0; before && i < count; i++) {
		const struct isotop_identity *identity = &scanned->identities[i];
		size_t index = identity_set_find(before->scanned, identity->pid,
						 identity->start_ticks, guess);
		struct tracked *entry = &progress->tracked[i];

		if (index == ISOTOP_NO_PROCESS)
			continue;
		*entry = before->tracked[index];
		entry->vouched = false;
		record_ref(entry->record);
		process_state_ref(entry->state);
		guess = index + 1;
	}
	return progress;
}

struct progress *progress_ref(struct progress *progress)
{
	if (progress)
		reference_take(&progress->references);
	return progress;
}

static void free_notes(struct progress *progress)
{
	progress->notes_of = NULL;
	arena_free(&progress->notes[0]);
	arena_free(&progress->notes[1]);
}

void progress_unref(struct progress *progress)
{
	if (!progress || !reference_drop(&progress->references))
		return;
	for (size_t i = 0; i < identity_set_count(progress->scanned); i++)
		tracked_replace(&progress->tracked[i], (struct tracked){ 0 });
	if (progress->scan_state)
		progress->release_scan_state(progress->scan_state);
	free_notes(progress);
	identity_set_unref(progress->scanned);
	free(progress);
}

void progress_set_notes(struct progress *progress, size_t process, const void *notes,
			struct arena *arena)
{
	if (notes && !progress->notes_of)
		progress->notes_of =
			arena_alloc(arena, identity_set_count(progress->scanned) * sizeof(void *));
	if (progress->notes_of)
		progress->notes_of[process] = notes;
}

void progress_drop_notes(struct progress *progress)
{
	if (progress && progress->notes_of && atomic_load(&progress->references) == 1)
		free_notes(progress);
}
