/* A collector's life, and one sample. */
#include "background/health.h"
#include "collector/collector_internal.h"

int collector_new(const struct isotop_options *options, unsigned unlikely,
		  struct isotop_collector **out)
{
	struct isotop_collector *collector = calloc(1, sizeof(*collector));

	if (!collector)
		return -ENOMEM;
	collector->identities = VECTOR(struct isotop_identity);
	collector->clocks = VECTOR(uint64_t);

	int error = isotop_background_new(options, &collector->background);

	if (error) {
		free(collector);
		return error;
	}

	const struct context *context = &collector->background->context;

	collector->options = options_ref(context->options);
	collector->own_pid = procfs_own_pid(&context->procfs);
	error = process_table_new(
		context->options, &context->procfs, context->features,
		demand_programs(context->schema, collector->background->mailbox->on) & ~unlikely,
		&collector->processes);
	if (error) {
		isotop_collector_free(collector);
		return error;
	}
	*out = collector;
	return 0;
}

int isotop_collector_new(const struct isotop_options *options, struct isotop_collector **out)
{
	return collector_new(options, 0, out);
}

int isotop_collector_free(struct isotop_collector *collector)
{
	if (!collector || collector_is_inherited(collector))
		return 0;

	struct isotop_background *background = collector->background;
	int64_t deadline_ns = isotop_now_ns() + STOP_WAIT_NS;

	inline_sources_teardown(&collector->inline_sources, &background->context);
	process_table_free(collector->processes);
	kernel_stat_free(&collector->kernel);
	vector_free(&collector->identities);
	vector_free(&collector->clocks);
	buffer_free(&collector->error);
	isotop_options_free(collector->options);
	free(collector);
	return background_free_by(background, deadline_ns);
}

int collector_read_processes(struct isotop_collector *collector, bool advances, int64_t began_ns)
{
	int error = kernel_stat_read(&collector->kernel, &collector->background->context.procfs);

	if (!error)
		error = process_table_read(collector->processes, &collector->kernel, began_ns);
	if (!error)
		error = process_table_measure(collector->processes, advances,
					      &collector->identities, &collector->clocks);
	return error;
}

static int publish(struct isotop_collector *collector, int64_t began_ns, bool is_sample,
		   struct isotop_sampler *sampler)
{
	const struct publication publication = { collector->identities.items,
						 collector->clocks.items,
						 collector->identities.count, began_ns, is_sample };
	int error = background_publish(collector->background, &publication, &collector->next_cycle);

	/* The first sample starts the thread after it took its Extras. */
	sampler->running = !error;
	/* Without the thread a sample is still of use, and its health says what is wrong. */
	return error == -EAGAIN ? 0 : error;
}

/* Read the processes, merge them with Extras that were taken before, and publish them. */
static int read_and_merge(struct isotop_collector *collector, const struct isotop_extras *extras,
			  bool advances, struct snapshot_builder *builder)
{
	int64_t began_ns = isotop_now_ns();
	int error = collector_read_processes(collector, advances, began_ns);

	if (error)
		return error;
	if (!collector->horizon_ticks)
		collector->horizon_ticks = clock_boot_ticks(began_ns);

	struct snapshot_head head = snapshot_head_now();
	struct isotop_sampler sampler = { 0 };

	head.horizon_ticks = collector->horizon_ticks;
	head.sampler_pid = collector->own_pid;
	head.needs_no_rates = collector->needs_no_rates;
	error = process_table_describe(collector->processes, &collector->kernel, extras->schema,
				       &builder->shared_rows, &sampler);
	if (!error)
		error = extras_merge(extras, head, collector->identities.items,
				     collector->identities.count, builder);
	if (!error)
		error = publish(collector, began_ns, advances, &sampler);
	return error ? error : health_add_sampler(builder, extras, sampler);
}

int collector_take(struct isotop_collector *collector, struct sample sample,
		   struct isotop_snapshot **out)
{
	CLEANUP(snapshot_builder_free) struct snapshot_builder builder = { 0 };
	struct isotop_background *background = collector->background;
	struct isotop_extras *extras;
	int error = isotop_background_extras(background, &extras);

	if (error)
		return error;
	sample.began_ns = isotop_now_ns();
	error = read_and_merge(collector, extras, sample.advances, &builder);
	isotop_extras_unref(extras);
	if (error)
		return error;
	sample.snapshot = builder.snapshot;
	sample.options = collector->options;
	sample.kernel = &collector->kernel;
	sample.turnover = process_table_turnover(collector->processes);
	/* Last, as what the streams hand over would be lost with a sample that failed after it. */
	error = inline_sources_run(&collector->inline_sources, &background->context,
				   background_demand(background), &sample, &builder);
	if (!error && out)
		*out = snapshot_builder_finish(&builder);
	return error;
}

int isotop_collector_sample(struct isotop_collector *collector, struct isotop_snapshot **out)
{
	if (!collector || !out)
		return -EINVAL;
	return collector_take(collector, (struct sample){ .advances = true, .delivers = true },
			      out);
}

int isotop_collector_fd(const struct isotop_collector *collector)
{
	return isotop_background_fd(collector->background);
}

const struct isotop_schema *isotop_collector_schema(const struct isotop_collector *collector)
{
	return collector->background->context.schema;
}

const char *isotop_version(void)
{
	return ISOTOP_VERSION;
}
