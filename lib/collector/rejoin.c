/* An earlier sample with the newest background results. */
#include "background/health.h"
#include "collector/collector_internal.h"

/* Leave in `identities` those that the earlier snapshot has too. */
static void keep_survivors(struct vector *identities, const struct isotop_snapshot *earlier)
{
	struct isotop_identity *all = identities->items;
	size_t kept = 0;

	for (size_t i = 0; i < identities->count; i++) {
		const struct isotop_process *process = isotop_snapshot_process(
			earlier, isotop_snapshot_find_process(earlier, all[i].pid));

		if (process && process->start_ticks == all[i].start_ticks)
			all[kept++] = all[i];
	}
	identities->count = kept;
}

static int copy_processes(const struct vector *identities, const struct isotop_snapshot *earlier,
			  struct snapshot_builder *builder)
{
	const struct isotop_table *table =
		schema_table_of(isotop_snapshot_schema(earlier), SOURCE_PROCESSES, 0);
	const struct isotop_identity *all = identities->items;
	int error = 0;

	for (size_t i = 0; !error && i < identities->count; i++)
		error = snapshot_builder_add_row(
			builder, table, i,
			isotop_snapshot_process(earlier,
						isotop_snapshot_find_process(earlier, all[i].pid)));
	return error;
}

/* What a sample reads itself stays as it was. What a stream has delivered is not repeated. */
static int copy_inline_sources(const struct isotop_snapshot *earlier, uint64_t demand,
			       struct snapshot_builder *builder)
{
	int error = 0;

	for (const struct isotop_source *const *next = isotop_snapshot_schema(earlier)->sources;
	     !error && *next; next++) {
		const struct inline_hooks *hooks = (*next)->data;
		struct result *result = snapshot_result(earlier, *next);

		if (((*next)->flags & SOURCE_INLINE) && result && !(hooks && hooks->delivered))
			error = health_add_source(builder, *next, result, NULL,
						  demand & (*next)->bit);
	}
	return error;
}

static int rejoin(struct isotop_collector *collector, const struct isotop_extras *extras,
		  const struct isotop_snapshot *earlier, struct snapshot_builder *builder)
{
	struct snapshot_head head = snapshot_head_now();
	/* Only a read begun after the Extras were taken shows that a process outlived them. */
	int error = collector_read_processes(collector, false, head.time_ns);

	if (error)
		return error;
	head.horizon_ticks = snapshot_head(earlier)->horizon_ticks;
	head.sampler_pid = collector->own_pid;
	head.needs_no_rates = collector->needs_no_rates;
	keep_survivors(&collector->identities, earlier);
	error = extras_merge(extras, head, collector->identities.items, collector->identities.count,
			     builder);
	if (!error)
		error = copy_processes(&collector->identities, earlier, builder);
	if (!error)
		error = health_add_sampler(builder, extras, *isotop_snapshot_sampler(earlier));
	return error ? error : copy_inline_sources(earlier, extras->demand, builder);
}

int isotop_collector_rejoin(struct isotop_collector *collector,
			    const struct isotop_snapshot *earlier, struct isotop_snapshot **out)
{
	CLEANUP(snapshot_builder_free) struct snapshot_builder builder = { 0 };
	struct isotop_extras *extras;

	if (!collector || !earlier || !out ||
	    isotop_snapshot_schema(earlier) != isotop_collector_schema(collector))
		return -EINVAL;

	int error = isotop_background_extras(collector->background, &extras);

	if (error)
		return error;
	error = rejoin(collector, extras, earlier, &builder);
	isotop_extras_unref(extras);
	if (!error)
		*out = snapshot_builder_finish(&builder);
	return error;
}
