#include "background/extras.h"

struct isotop_extras *extras_copy(const struct isotop_extras *extras)
{
	struct isotop_extras *copy = malloc(sizeof(*copy));
	size_t start = offsetof(struct isotop_extras, schema);

	if (!copy)
		return NULL;
	/* All but the count of references, which other threads are changing. */
	memcpy((char *)copy + start, (const char *)extras + start, sizeof(*copy) - start);
	atomic_init(&copy->references, 1);
	schema_ref(copy->schema);
	for (size_t i = 0; i < SOURCE_SLOTS; i++) {
		result_ref(copy->results[i]);
		result_ref(copy->stalls[i]);
	}
	return copy;
}

struct isotop_extras *isotop_extras_ref(struct isotop_extras *extras)
{
	reference_take(&extras->references);
	return extras;
}

void isotop_extras_unref(struct isotop_extras *extras)
{
	if (!extras || !reference_drop(&extras->references))
		return;
	for (size_t i = 0; i < SOURCE_SLOTS; i++) {
		result_unref(extras->results[i]);
		result_unref(extras->stalls[i]);
	}
	schema_unref(extras->schema);
	free(extras);
}

uint64_t isotop_extras_cycle(const struct isotop_extras *extras)
{
	return extras->cycle;
}
