/* The loops of the two lanes. They hold the lock, but for when they wait. */
#include "background/background.h"

static bool lane_has(const struct lane *lane, const struct isotop_source *source)
{
	return source->scan && !(source->flags & SOURCE_INLINE) &&
	       (source->flags & SOURCE_EAGER ? EAGER_LANE : CYCLE_LANE) == lane->kind;
}

static void replace_result(struct result **entry, struct result *result)
{
	/* The mailbox still holds the old one, so nothing is freed under the lock. */
	result_unref(*entry);
	*entry = result_ref(result);
}

/* A copy of the mailbox with the lane's entries replaced. NULL without memory. */
static struct isotop_extras *gather(const struct lane *lane, uint64_t on)
{
	const struct isotop_background *background = lane->background;
	struct isotop_extras *extras = extras_copy(background->mailbox);

	for (unsigned i = 0; extras && i < SOURCE_SLOTS; i++) {
		const struct isotop_source *source = background->context.schema->slots[i];

		if (source)
			extras->hindrances[i].slowed_ns =
				cpu_budget_interval_ns(&background->cpu_budget, source);
		if (!source || !lane_has(lane, source))
			continue;

		/* No snapshot shows an internal source, so its old rows need not live on in one. */
		bool shown = (on & source->bit) && !(source->flags & SOURCE_INTERNAL);

		replace_result(&extras->results[i], shown ? background->slots[i].latest : NULL);
		replace_result(&extras->hindrances[i].stall,
			       shown ? background->slots[i].stall : NULL);
	}
	return extras;
}

/* What a source needs is read before it, also if that is the other lane's to read. Unlocks. */
static void await_needs(const struct lane *lane, const struct isotop_source *source)
{
	struct isotop_background *background = lane->background;

	for (uint64_t needs = source->needs | (source->optional_needs & background->cycle_on);
	     needs; needs &= needs - 1) {
		while (!lane_has(lane, schema_source(background->context.schema, needs)) &&
		       background->eager_cycle < background->cycles_begun && !background->stopping)
			condition_wait(&background->changed, &background->lock, NO_DEADLINE);
	}
}

/* Scan each of the lane's sources that is on, all for one copy of the identities. */
static void run_sources(struct lane *lane, uint64_t on, struct run_clocks *clocks, bool periodic)
{
	struct isotop_background *background = lane->background;
	const struct isotop_source *const *source = background->context.schema->sources;

	for (; *source && !background->stopping; source++) {
		if (!lane_has(lane, *source))
			continue;
		if (!(on & (*source)->bit)) {
			worker_retire(lane, *source);
			continue;
		}

		/* An eager source looks for new processes even while over the CPU budget. */
		bool allowed = background->bill.ran & (*source)->bit;

		if (!allowed && lane->kind != EAGER_LANE)
			continue;
		await_needs(lane, *source);
		worker_scan(lane, *source, clocks, periodic && allowed);
	}
}

/* The two lanes share a cycle's clocks, unless newer processes have been published since. */
static struct run_clocks *eager_clocks(const struct isotop_background *background, bool periodic)
{
	struct run_clocks *shared = background->cycle_clocks;

	if (periodic && shared && shared->scanned == background->scanned)
		return run_clocks_ref(shared);
	return run_clocks_new(background->scanned);
}

static void run_eager_lane(void *argument)
{
	struct lane *lane = argument;
	struct isotop_background *background = lane->background;

	pthread_mutex_lock(&background->lock);
	while (!background->stopping) {
		uint64_t cycle = background->cycles_begun;
		uint64_t on = background->cycle_on;
		bool periodic = background->eager_cycle < cycle;

		if (!periodic && !background->eager_wanted) {
			condition_wait(&background->changed, &background->lock, NO_DEADLINE);
			continue;
		}
		background->eager_wanted = false;

		struct run_clocks *clocks = eager_clocks(background, periodic);

		run_sources(lane, on, clocks, periodic);
		run_clocks_unref(clocks);

		struct isotop_extras *extras = gather(lane, on);

		background->eager_cycle = cycle;
		if (extras)
			background_post(background, extras);
		pthread_cond_broadcast(&background->changed);
	}
	pthread_mutex_unlock(&background->lock);
	background_unref(background);
}

/* The eager lane runs beside each cycle. Its thread starts when it first has something to do. */
static void wake_eager_lane(struct isotop_background *background)
{
	struct lane *lane = &background->lanes[EAGER_LANE];
	const struct isotop_source *const *source = background->context.schema->sources;

	while (*source && !(lane_has(lane, *source) && (background->cycle_on & (*source)->bit)))
		source++;
	if (!lane->thread && (!*source || lane_start(lane) < 0))
		background->eager_cycle = background->cycles_begun;
	pthread_cond_broadcast(&background->changed);
}

/*
 * Decide which sources run. A refresh runs them all, and what is newly wanted cannot wait either.
 * The eager lane's costs since the last bill go on this one.
 */
static void open_bill(struct isotop_background *background, uint64_t on, bool urgent)
{
	struct cpu_bill *bill = &background->bill;
	const struct isotop_schema *schema = background->context.schema;

	bill->began_ns = background->pace.cycle_began_ns = isotop_now_ns();
	bill->on = on & (schema->switchable | schema_with_needs(schema, on & schema->switchable));
	bill->ran = urgent ? bill->on :
			     cpu_budget_allows(&background->cpu_budget, schema, bill->on,
					       bill->began_ns);
	background->pace.waiting_ns = 0;
	background->cycle_soon = false;
}

static void settle_bill(struct isotop_background *background, bool is_refresh)
{
	struct cpu_bill *bill = &background->bill;
	const struct pace *pace = &background->pace;

	bill->ended_ns = background->pace.cycle_ended_ns = isotop_now_ns();
	bill->pause_ns = GREATEST(pace->period_ns, pace->by_sample ? pace->interval_ns : 0);
	if (is_refresh)
		cpu_budget_note_refresh(&background->cpu_budget);
	else
		cpu_budget_settle(&background->cpu_budget, background->context.schema, bill,
				  options_number(background->options, "cpu_budget_percent"));
	memset(bill->costs_ns, 0, sizeof(bill->costs_ns));
}

/* With the pace `sample`, the sampler can count as stalled only from here on. Unlocks. */
static void announce_cycle(struct isotop_background *background)
{
	struct isotop_extras *extras =
		background->mailbox->awaited_since_ns ? NULL : extras_copy(background->mailbox);

	if (extras) {
		extras->awaited_since_ns = isotop_now_ns();
		background_post(background, extras);
	}
}

static void run_cycle(struct lane *lane)
{
	struct isotop_background *background = lane->background;
	const struct context *context = &background->context;
	uint64_t demand = background->demand;
	uint64_t on = demand_resolve(context->schema, context->switches, demand);
	uint64_t cycle = ++background->cycles_begun;
	bool is_refresh = background->cycle_wanted >= cycle;

	background->cycle_on = on;
	open_bill(background, on, is_refresh || background->cycle_soon);
	feature_loader_keep(context->features, demand_programs(context->schema, on));
	background->cycle_clocks = run_clocks_new(background->scanned);
	wake_eager_lane(background);
	run_sources(lane, on, background->cycle_clocks, true);
	run_clocks_unref(background->cycle_clocks);
	background->cycle_clocks = NULL;
	/* Notes serve one cycle. A scan that is left behind keeps those of its inputs. */
	for (unsigned i = 0; i < SOURCE_SLOTS; i++)
		progress_drop_notes(background->slots[i].progress);
	settle_bill(background, is_refresh);

	struct isotop_extras *extras = gather(lane, on);

	if (!extras) {
		/* Whoever waits for this cycle gets the next. */
		if (background->cycle_wanted == cycle)
			background->cycle_wanted++;
		return;
	}
	extras->cycle = cycle;
	extras->cycle_ended_ns = background->pace.cycle_ended_ns;
	extras->awaited_since_ns = background->pace.by_sample ? 0 : extras->cycle_ended_ns;
	extras->cycle_on = on;
	extras->demand = demand;
	background_post(background, extras);
}

static bool is_cycle_due(const struct isotop_background *background)
{
	return background->stopping || background->cycle_soon ||
	       background->cycle_wanted > background->cycles_begun ||
	       pace_next_cycle_ns(&background->pace) <= isotop_now_ns();
}

static void run_cycle_lane(void *argument)
{
	struct lane *lane = argument;
	struct isotop_background *background = lane->background;

	pthread_mutex_lock(&background->lock);
	while (!background->stopping) {
		announce_cycle(background);
		run_cycle(lane);
		while (!is_cycle_due(background))
			condition_wait(&background->changed, &background->lock,
				       pace_next_cycle_ns(&background->pace));
	}
	sources_teardown(background);
	pthread_mutex_unlock(&background->lock);
	background_unref(background);
}

int lane_start(struct lane *lane)
{
	bool eager = lane->kind == EAGER_LANE;
	int error = thread_start(eager ? "isotop-eager" : "isotop-sampler",
				 eager ? run_eager_lane : run_cycle_lane, lane, &lane->thread);

	/* The thread cannot end before this, as it needs the lock. */
	if (!error)
		reference_take(&lane->background->references);
	return error;
}
