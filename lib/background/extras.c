#include "background/extras.h"

#include "background/health.h"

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
		result_ref(copy->hindrances[i].stall);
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
		result_unref(extras->hindrances[i].stall);
	}
	schema_unref(extras->schema);
	free(extras);
}

uint64_t isotop_extras_cycle(const struct isotop_extras *extras)
{
	return extras->cycle;
}

int extras_merge(const struct isotop_extras *extras, struct snapshot_head head,
		 const struct isotop_identity *identities, size_t count,
		 struct snapshot_builder *builder)
{
	int error = snapshot_builder_begin(builder, extras->schema, head, identities, count);

	for (const struct isotop_source *const *next = extras->schema->sources; !error && *next;
	     next++) {
		const struct isotop_source *source = *next;
		unsigned slot = source_slot(source->bit);

		if ((extras->on & source->bit) &&
		    !(source->flags & (SOURCE_INTERNAL | SOURCE_INLINE)))
			error = health_add_source(builder, source, extras->results[slot],
						  &extras->hindrances[slot],
						  extras->demand & source->bit);
	}
	return error;
}

int isotop_merge(struct isotop_extras *extras, const struct isotop_identity *identities,
		 size_t count, int64_t began_ns, struct isotop_snapshot **out)
{
	if (!extras || !out || (count && !identities) || count >= UINT32_MAX)
		return -EINVAL;
	if (extras->published_ns > began_ns)
		return -ESTALE;

	CLEANUP(snapshot_builder_free) struct snapshot_builder builder = { 0 };
	struct snapshot_head head = snapshot_head_now();

	head.sampler_pid = getpid();

	int error = extras_merge(extras, head, identities, count, &builder);

	if (!error)
		error = health_add_sampler(&builder, extras, (struct isotop_sampler){ 0 });
	if (!error)
		*out = snapshot_builder_finish(&builder);
	return error;
}
