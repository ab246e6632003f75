#include "sources/sockets/state.h"

struct sockets_state *sockets_state_new(struct isotop_scan *scan)
{
	struct sockets_state *state = malloc(sizeof(*state));

	if (state)
		*state = (struct sockets_state){ .inventory = inventory_new(scan),
						 .owners = VECTOR(struct owner_state),
						 .flows = VECTOR(struct flow) };
	return state;
}

void sockets_state_free(void *state)
{
	struct sockets_state *ended = state;

	inventory_free(&ended->inventory);
	vector_free(&ended->owners);
	vector_free(&ended->flows);
	free(ended);
}

const struct owner_state *sockets_state_find(const struct sockets_state *state,
					     const struct isotop_scan *scan, size_t process)
{
	const struct isotop_identity *identity = isotop_scan_process(scan, process);

	if (!state || !identity)
		return state ? &state->unowned : NULL;

	const struct owner_state *owner =
		process < state->owners.count ? vector_at(&state->owners, process) : NULL;

	if (!owner || owner->pid != identity->pid)
		owner = vector_search(&state->owners, &identity->pid, compare_ids);
	return owner && owner->start_ticks == identity->start_ticks ? owner : NULL;
}
