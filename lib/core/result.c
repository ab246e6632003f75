#include "core/result.h"

struct result *result_new(enum isotop_state state, struct roster *roster)
{
	struct result *result =
		calloc(1, sizeof(*result) + (roster_count(roster) + 1) * sizeof(struct record *));

	if (!result)
		return NULL;
	atomic_init(&result->references, 1);
	result->state = state;
	result->notes = VECTOR(struct note);
	result->roster = roster_ref(roster);
	return result;
}

struct result *result_ref(struct result *result)
{
	if (result)
		reference_take(&result->references);
	return result;
}

void result_unref(struct result *result)
{
	if (!result || !reference_drop(&result->references))
		return;
	for (size_t i = 0; i <= roster_count(result->roster); i++) {
		if (result->records[i] && reference_drop(&result->records[i]->references))
			free(result->records[i]);
	}
	roster_unref(result->roster);
	vector_free(&result->notes);
	buffer_free(&result->reason);
	free(result);
}
