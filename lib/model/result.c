#include "model/result.h"

struct record *record_ref(struct record *record)
{
	if (record)
		reference_take(&record->references);
	return record;
}

void record_unref(struct record *record)
{
	if (!record || !reference_drop(&record->references))
		return;
	if (record->expansion_offset)
		free(atomic_load(record_expansion(record)));
	free(record);
}

struct result *result_new(enum isotop_state state, struct identity_set *scanned)
{
	struct result *result = calloc(1, sizeof(*result) + (identity_set_count(scanned) + 1) *
								    sizeof(struct record *));

	if (!result)
		return NULL;
	atomic_init(&result->references, 1);
	result->state = state;
	result->notes = VECTOR(struct note);
	result->scanned = identity_set_ref(scanned);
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
	for (size_t i = 0; i <= identity_set_count(result->scanned); i++)
		record_unref(result->records[i]);
	identity_set_unref(result->scanned);
	vector_free(&result->notes);
	buffer_free(&result->reason);
	buffer_free(&result->fallback);
	free(result);
}
