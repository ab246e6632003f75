#include <isotop/collector.h>

#include "background/background.h"
#include "background/health.h"
#include "collector/inline_sources.h"
#include "frame/kernel_stat.h"
#include "frame/process_table.h"
#include "util/rate.h"
#include "util/text.h"

struct isotop_collector {
	struct isotop_background *background;
	struct process_table *processes;
	struct kernel_stat kernel;
	struct inline_sources inline_sources;
	struct vector identities;
	struct vector clocks;	/* Their CPU clocks. */
	uint64_t horizon_ticks; /* 0 before the first sample. */
	int32_t own_pid;
};

static bool is_inherited(const struct isotop_collector *collector)
{
	return fork_guard_tripped(&collector->background->guard);
}

/* The caller's pid as the proc root numbers it, or 0 if the caller is not in view there. */
static int32_t find_own_pid(const struct procfs *procfs)
{
	char link[16] = "";
	uint64_t pid;

	if (procfs->own_namespace)
		return getpid();
	if (readlinkat(procfs->fd, "self", link, sizeof(link) - 1) < 0 ||
	    !text_unsigned(&(const char *){ link }, &pid) || pid > INT32_MAX)
		return 0;
	return (int32_t)pid;
}

int isotop_collector_new(const struct isotop_options *options, struct isotop_collector **out)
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

	collector->own_pid = find_own_pid(&context->procfs);
	error = process_table_new(
		context->options, &context->procfs, context->features,
		demand_programs(context->schema, collector->background->mailbox->on),
		&collector->processes);
	if (error) {
		isotop_collector_free(collector);
		return error;
	}
	*out = collector;
	return 0;
}

int isotop_collector_free(struct isotop_collector *collector)
{
	if (!collector || is_inherited(collector))
		return 0;

	struct isotop_background *background = collector->background;
	int64_t deadline_ns = isotop_now_ns() + STOP_WAIT_NS;

	inline_sources_teardown(&collector->inline_sources, &background->context);
	process_table_free(collector->processes);
	kernel_stat_free(&collector->kernel);
	vector_free(&collector->identities);
	vector_free(&collector->clocks);
	free(collector);
	return background_free_by(background, deadline_ns);
}

static int read_processes(struct isotop_collector *collector, bool advances, int64_t began_ns)
{
	int error = kernel_stat_read(&collector->kernel, &collector->background->context.procfs);

	if (!error)
		error = process_table_read(collector->processes, &collector->kernel, began_ns);
	if (!error)
		error = process_table_measure(collector->processes, advances,
					      &collector->identities, &collector->clocks);
	return error;
}

static int publish(struct isotop_collector *collector, int64_t began_ns,
		   struct isotop_sampler *sampler)
{
	int error =
		background_publish(collector->background, collector->identities.items,
				   collector->clocks.items, collector->identities.count, began_ns);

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
	int error = read_processes(collector, advances, began_ns);

	if (error)
		return error;
	if (!collector->horizon_ticks)
		collector->horizon_ticks = clock_boot_ticks(began_ns);

	struct snapshot_head head = snapshot_head_now();
	struct isotop_sampler sampler = { 0 };

	head.horizon_ticks = collector->horizon_ticks;
	head.sampler_pid = collector->own_pid;
	error = extras_merge(extras, head, collector->identities.items, collector->identities.count,
			     builder);
	if (!error)
		error = process_table_describe(collector->processes, &collector->kernel, builder,
					       &sampler);
	if (!error)
		error = publish(collector, began_ns, &sampler);
	return error ? error : health_add_sampler(builder, extras, sampler);
}

static int take(struct isotop_collector *collector, struct sample sample,
		struct isotop_snapshot **out)
{
	CLEANUP(snapshot_builder_free) struct snapshot_builder builder = { 0 };
	struct isotop_background *background = collector->background;
	struct isotop_extras *extras;
	int error = isotop_background_extras(background, &extras);

	if (error)
		return error;
	error = read_and_merge(collector, extras, sample.advances, &builder);
	isotop_extras_unref(extras);
	if (error)
		return error;
	sample.snapshot = builder.snapshot;
	sample.kernel = &collector->kernel;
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
	return take(collector, (struct sample){ .advances = true, .delivers = true }, out);
}

int isotop_collector_refresh(struct isotop_collector *collector, int timeout_ms)
{
	int64_t deadline_ns = clock_deadline(timeout_ms);

	if (is_inherited(collector))
		return -ECHILD;
	clock_finish_tick();

	int error = take(collector, (struct sample){ 0 }, NULL);

	if (!error)
		error = isotop_background_refresh(collector->background,
						  clock_timeout_ms(deadline_ns));
	return error == -ENODATA ? -EAGAIN : error;
}

/* Returns 0 at the deadline too. */
static int refresh_until_complete(struct isotop_collector *collector, int64_t deadline_ns)
{
	for (;;) {
		int64_t next_ns = isotop_now_ns() + RATE_SHORTEST_NS;
		int error = isotop_collector_refresh(collector, clock_timeout_ms(deadline_ns));
		struct isotop_snapshot *snapshot;

		if (!error)
			error = take(collector, (struct sample){ 0 }, &snapshot);
		if (error)
			return error == -ETIMEDOUT || error == -EAGAIN ? 0 : error;

		bool complete = isotop_snapshot_is_complete(snapshot);

		isotop_snapshot_unref(snapshot);
		if (complete || isotop_now_ns() >= deadline_ns)
			return 0;
		error = clock_sleep_until(LEAST(next_ns, deadline_ns));
		if (error)
			return error;
	}
}

int isotop_collector_settle(struct isotop_collector *collector, int interval_ms, int timeout_ms,
			    struct isotop_snapshot **out)
{
	if (!collector || !out || interval_ms < 0)
		return -EINVAL;
	if (is_inherited(collector))
		return -ECHILD;
	collector->horizon_ticks = clock_finish_tick();

	int error = take(collector, (struct sample){ .advances = true }, NULL);

	if (!error)
		error = clock_sleep_until(clock_deadline(interval_ms));
	if (!error)
		error = refresh_until_complete(collector, clock_deadline(timeout_ms));
	return error ? error : isotop_collector_sample(collector, out);
}

int isotop_collector_set_demand(struct isotop_collector *collector, uint64_t sources)
{
	return isotop_background_set_demand(collector->background, sources);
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
