#include "collector/inline_sources.h"

#include "background/demand.h"
#include "background/health.h"

static int run_source(struct isotop_scan *scan, struct instance *instance, bool demanded,
		      struct snapshot_builder *builder)
{
	struct result *result = scan_run(scan, instance);
	int error = -ENOMEM;

	/* The machine's own tables are not optional, so the sample fails with them. */
	if (result &&
	    (result->state == ISOTOP_STATE_KNOWN || !(scan->source->flags & SOURCE_INTERNAL)))
		error = health_add_source(builder, scan->source, result, NULL, demanded);
	result_unref(result);
	return error;
}

static void rest(struct instance *instance, const struct isotop_source *source)
{
	const struct inline_hooks *hooks = source->data;

	if (instance->ready && hooks && hooks->idle)
		hooks->idle(instance->state);
	else
		instance_teardown(instance, source);
}

static void confirm_delivery(struct inline_sources *sources, const struct isotop_snapshot *snapshot)
{
	for (const struct isotop_source *const *next = isotop_snapshot_schema(snapshot)->sources;
	     *next; next++) {
		unsigned slot = source_slot((*next)->bit);
		const struct inline_hooks *hooks = (*next)->data;

		if (sources->instances[slot].ready && hooks && hooks->delivered &&
		    snapshot_source_state(snapshot, (*next)->bit) == ISOTOP_STATE_KNOWN)
			hooks->delivered(sources->instances[slot].state);
	}
}

int inline_sources_run(struct inline_sources *sources, const struct context *context,
		       uint64_t demand, const struct sample *sample,
		       struct snapshot_builder *builder)
{
	uint64_t on = demand_resolve(context->schema, context->switches, demand);

	for (const struct isotop_source *const *next = context->schema->sources; *next; next++) {
		const struct isotop_source *source = *next;
		struct instance *instance = &sources->instances[source_slot(source->bit)];

		if (!(source->flags & SOURCE_INLINE))
			continue;
		if (!(on & source->bit)) {
			rest(instance, source);
			continue;
		}

		struct isotop_scan *scan = scan_new(context, sample->options, source, NULL);

		if (!scan)
			return -ENOMEM;
		scan->sample = sample;

		int error = run_source(scan, instance, demand & source->bit, builder);

		scan_free(scan);
		if (error)
			return error;
	}
	if (sample->delivers)
		confirm_delivery(sources, builder->snapshot);
	return 0;
}

void inline_sources_teardown(struct inline_sources *sources, const struct context *context)
{
	for (const struct isotop_source *const *source = context->schema->sources; *source;
	     source++)
		instance_teardown(&sources->instances[source_slot((*source)->bit)], *source);
}
