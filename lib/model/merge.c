/* The join of results with a process table, on identity. */
#include "background/extras.h"
#include "background/health.h"

static uint32_t *unmatched(struct isotop_snapshot *snapshot, size_t count)
{
	uint32_t *indexes = arena_alloc(&snapshot->arena, count * sizeof(*indexes));

	return indexes ? memset(indexes, 0xff, count * sizeof(*indexes)) : NULL;
}

/* The results of one cycle share a identity set, and so a join. */
static const struct join *join_with(struct isotop_snapshot *snapshot,
				    const struct identity_set *scanned)
{
	for (size_t i = 0; i < SOURCE_SLOTS; i++) {
		const struct view *view = snapshot->views[i];

		if (view && view->join && view->join->scanned == scanned)
			return view->join;
	}

	struct join *join = arena_alloc(&snapshot->arena, sizeof(*join));

	if (!join)
		return NULL;
	*join = (struct join){ scanned, unmatched(snapshot, snapshot->process_count),
			       unmatched(snapshot, scanned->count) };
	if (!join->scanned_index || !join->process_index)
		return NULL;
	for (size_t i = 0, guess = 0; i < snapshot->process_count; i++) {
		const struct isotop_process *process = &snapshot->processes[i];
		size_t index =
			identity_set_find(scanned, process->pid, process->start_ticks, guess);

		if (index == ISOTOP_NO_PROCESS || join->process_index[index] != NO_MATCH)
			continue;
		join->scanned_index[i] = (uint32_t)index;
		join->process_index[index] = (uint32_t)i;
		guess = index + 1;
	}
	return join;
}

/* The room is not touched before a table is read, and then reading cannot fail. */
static int reserve_indexes(struct view *view, const struct isotop_source *source)
{
	size_t starts[ISOTOP_MAX_TABLES] = { 0 };
	size_t total = 0;

	for (size_t i = 0; source->tables[i].columns; i++) {
		starts[i] = total;
		if (!source->tables[i].extends)
			total += view->result->row_counts[i];
	}
	if (total == 0)
		return 0;
	view->memory = reallocarray(NULL, total, sizeof(_Atomic uint64_t));
	if (!view->memory)
		return -ENOMEM;
	for (size_t i = 0; i < ISOTOP_MAX_TABLES; i++)
		view->indexes[i].entries = (_Atomic uint64_t *)view->memory + starts[i];
	return 0;
}

int snapshot_attach(struct isotop_snapshot *snapshot, const struct isotop_source *source,
		    struct result *result, const struct result *stall, bool demanded)
{
	struct view *view = arena_alloc(&snapshot->arena, sizeof(*view));

	if (!view)
		return -ENOMEM;
	snapshot->views[source_slot(source->bit)] = view;
	view->result = result_ref(result);
	if (result && result->scanned && !(view->join = join_with(snapshot, result->scanned)))
		return -ENOMEM;
	if (result && reserve_indexes(view, source) < 0)
		return -ENOMEM;
	return health_add_source(snapshot, source, result, stall, demanded);
}

int isotop_merge(struct isotop_extras *extras, const struct isotop_identity *identities,
		 size_t count, int64_t began_ns, struct isotop_snapshot **out)
{
	if (!extras || !out || (count && !identities) || count >= NO_MATCH)
		return -EINVAL;
	if (extras->published_ns > began_ns)
		return -ESTALE;

	struct isotop_snapshot *snapshot = snapshot_new(extras->schema, identities, count);
	int error = snapshot ? 0 : -ENOMEM;

	for (const struct isotop_source *const *next = extras->schema->sources; !error && *next;
	     next++) {
		const struct isotop_source *source = *next;
		unsigned slot = source_slot(source->bit);

		if ((extras->on & source->bit) &&
		    !(source->flags & (SOURCE_INTERNAL | SOURCE_INLINE)))
			error = snapshot_attach(snapshot, source, extras->results[slot],
						extras->stalls[slot], extras->demand & source->bit);
	}
	if (!error)
		error = health_describe_sampler(snapshot, extras);
	if (error) {
		isotop_snapshot_unref(snapshot);
		return error;
	}
	*out = snapshot;
	return 0;
}
