#include "collector/inline_sources.h"

#include "background/demand.h"
#include "model/snapshot.h"

static int run_source(struct isotop_scan *scan, struct instance *instance, bool demanded,
		      struct isotop_snapshot *snapshot)
{
	struct result *result = scan_run(scan, instance);
	int error = -ENOMEM;

	/* The machine's own tables are not optional, so the sample fails with them. */
	if (result &&
	    (result->state == ISOTOP_STATE_KNOWN || !(scan->source->flags & SOURCE_INTERNAL)))
		error = snapshot_attach(snapshot, scan->source, result, NULL, demanded);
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
	for (const struct isotop_source *const *next = snapshot->schema->sources; *next; next++) {
		unsigned slot = source_slot((*next)->bit);
		const struct inline_hooks *hooks = (*next)->data;
		const struct view *view = snapshot->views[slot];

		if (sources->instances[slot].ready && hooks && hooks->delivered && view &&
		    view->result->state == ISOTOP_STATE_KNOWN)
			hooks->delivered(sources->instances[slot].state);
	}
}

int inline_sources_run(struct inline_sources *sources, const struct context *context,
		       uint64_t demand, const struct sample *sample,
		       struct isotop_snapshot *snapshot)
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

		struct isotop_scan *scan = scan_new(context, source, NULL);

		if (!scan)
			return -ENOMEM;
		scan->sample = sample;

		int error = run_source(scan, instance, demand & source->bit, snapshot);

		scan_free(scan);
		if (error)
			return error;
	}
	if (sample->delivers)
		confirm_delivery(sources, snapshot);
	return 0;
}

void inline_sources_teardown(struct inline_sources *sources, const struct context *context)
{
	for (const struct isotop_source *const *source = context->schema->sources; *source;
	     source++)
		instance_teardown(&sources->instances[source_slot((*source)->bit)], *source);
}
