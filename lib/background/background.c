/* What the host calls on a background. */
#include "background/background.h"

#include <sys/eventfd.h>

void background_unref(struct isotop_background *background)
{
	if (!reference_drop(&background->references))
		return;
	for (size_t i = 0; i < SOURCE_SLOTS; i++) {
		result_unref(background->slots[i].latest);
		progress_unref(background->slots[i].progress);
		result_unref(background->slots[i].stall);
	}
	isotop_extras_unref(background->mailbox);
	identity_set_unref(background->scanned);
	close_fd(&background->event_fd);
	feature_loader_free(&background->features);
	procfs_close(&background->context.procfs);
	isotop_options_free(background->context.options);
	isotop_options_free(background->options);
	fork_guard_free(&background->guard);
	pthread_cond_destroy(&background->changed);
	pthread_mutex_destroy(&background->lock);
	free(background);
}

static int open_context(struct context *context, uint64_t *demand)
{
	const char *proc_root = options_text(context->options, "proc_root");
	const char *problem = procfs_check_root(proc_root);
	int error = procfs_open(&context->procfs, proc_root,
				options_text(context->options, "sys_root"));

	if (error || problem) {
		options_log(context->options, ISOTOP_LOG_ERROR, "proc_root: '%s' %s", proc_root,
			    problem ? problem : "cannot be opened");
		return error ? error : -EINVAL;
	}
	context->schema = context->options->schema;
	context->features->ignores_seccomp =
		strcmp(options_text(context->options, "frame_path"), "bpf") == 0;
	context->switches = demand_switches(context->options, demand);
	return 0;
}

static void adopt_options(struct isotop_background *background, struct isotop_options *options)
{
	isotop_options_free(background->options);
	background->options = options_ref(options);
	background->deadline_ns = options_number(options, "deadline_ms") * NS_PER_MS;
	background->pace.period_ns = options_number(options, "period_ms") * NS_PER_MS;
	background->pace.by_sample = strcmp(options_text(options, "pace"), "sample") == 0;
}

static int background_init(struct isotop_background *background,
			   const struct isotop_options *options)
{
	struct context *context = &background->context;
	int error = options_copy(options, &context->options);

	if (!error)
		error = open_context(context, &background->demand);
	if (!error)
		error = fork_guard_init(&background->guard);
	if (error)
		return error;
	background->event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (background->event_fd < 0)
		return last_error();
	adopt_options(background, context->options);
	background->mailbox = extras_copy(&(struct isotop_extras){
		.schema = context->schema,
		.on = demand_resolve(context->schema, context->switches, background->demand),
	});
	return background->mailbox ? 0 : -ENOMEM;
}

int isotop_background_new(const struct isotop_options *options, struct isotop_background **out)
{
	struct isotop_background *background = calloc(1, sizeof(*background));

	if (!background)
		return -ENOMEM;
	atomic_init(&background->references, 1);
	background->event_fd = -1;
	background->context.procfs = (struct procfs){ .fd = -1, .sys_fd = -1 };
	background->context.features = &background->features;
	pthread_mutex_init(&background->lock, NULL);
	condition_init(&background->changed);
	for (enum lane_kind kind = 0; kind < LANE_COUNT; kind++)
		background->lanes[kind] = (struct lane){ .background = background, .kind = kind };

	int error = background_init(background, options);

	if (error) {
		background_unref(background);
		return error;
	}
	*out = background;
	return 0;
}

void background_post(struct isotop_background *background, struct isotop_extras *extras)
{
	const struct context *context = &background->context;
	struct isotop_extras *old = background->mailbox;

	extras->on = extras->cycle_on |
		     demand_resolve(context->schema, context->switches, background->demand);
	extras->period_ns = background->pace.period_ns;
	extras->published_ns = isotop_now_ns();
	background->mailbox = extras;
	if (extras->cycle != old->cycle && !background->event_set)
		background->event_set = eventfd_write(background->event_fd, 1) == 0;
	pthread_mutex_unlock(&background->lock);
	isotop_extras_unref(old);
	pthread_mutex_lock(&background->lock);
	pthread_cond_broadcast(&background->changed);
}

void background_log(struct isotop_background *background, enum isotop_log_level level,
		    const char *source, const char *state, const struct buffer *reason)
{
	CLEANUP(buffer_free) struct buffer copy = { 0 };

	if (!background->context.options->log || background->stopping)
		return;
	background->logging++;
	buffer_add(&copy, buffer_text(reason));
	pthread_mutex_unlock(&background->lock);
	options_log(background->context.options, level, "%s is %s: %s", source, state,
		    buffer_text(&copy));
	pthread_mutex_lock(&background->lock);
	background->logging--;
}

int isotop_background_set_demand(struct isotop_background *background, uint64_t sources)
{
	if (fork_guard_tripped(&background->guard))
		return -ECHILD;
	if (sources & ~background->context.schema->switchable)
		return -EINVAL;
	pthread_mutex_lock(&background->lock);

	struct isotop_extras *extras = extras_copy(background->mailbox);

	if (extras) {
		background->demand = sources;
		background->cycle_soon |= (sources & ~background->cycle_on) != 0;
		background_post(background, extras);
	}
	pthread_mutex_unlock(&background->lock);
	return extras ? 0 : -ENOMEM;
}

void background_set_options(struct isotop_background *background, struct isotop_options *options)
{
	pthread_mutex_lock(&background->lock);
	background->cycle_soon |= strcmp(options_text(options, "focus"),
					 options_text(background->options, "focus")) != 0;
	if (options_number(options, "cpu_budget_percent") !=
	    options_number(background->options, "cpu_budget_percent"))
		background->cpu_budget = (struct cpu_budget){ 0 };
	adopt_options(background, options);
	pthread_cond_broadcast(&background->changed);
	pthread_mutex_unlock(&background->lock);
}

uint64_t background_demand(struct isotop_background *background)
{
	pthread_mutex_lock(&background->lock);
	uint64_t demand = background->demand;

	pthread_mutex_unlock(&background->lock);
	return demand;
}

static int start_sampler(struct isotop_background *background)
{
	struct isotop_extras *extras = extras_copy(background->mailbox);
	int error = extras ? lane_start(&background->lanes[CYCLE_LANE]) : -ENOMEM;

	if (error) {
		isotop_extras_unref(extras);
		return error;
	}
	extras->started_ns = extras->awaited_since_ns = isotop_now_ns();
	background_post(background, extras);
	return 0;
}

int background_publish(struct isotop_background *background, const struct publication *publication,
		       uint64_t *next_cycle)
{
	struct identity_set *scanned;

	if (fork_guard_tripped(&background->guard))
		return -ECHILD;

	int error = identity_set_new(publication->identities, publication->cpu_ns,
				     publication->count, publication->began_ns, &scanned);

	if (error)
		return error;
	pthread_mutex_lock(&background->lock);

	struct identity_set *old = background->scanned;

	background->scanned = scanned;
	*next_cycle = background->cycles_begun + 1;
	if (publication->is_sample)
		pace_note_sample(&background->pace, publication->began_ns);
	if (publication->is_sample && background->pace.by_sample)
		pthread_cond_broadcast(&background->changed);
	if (background->lanes[EAGER_LANE].thread && identity_set_has_news(scanned, old)) {
		background->eager_wanted = true;
		pthread_cond_broadcast(&background->changed);
	}
	if (!background->lanes[CYCLE_LANE].thread)
		error = start_sampler(background);
	pthread_mutex_unlock(&background->lock);
	identity_set_unref(old);
	return error;
}

int isotop_background_publish(struct isotop_background *background,
			      const struct isotop_identity *identities, size_t count,
			      int64_t began_ns)
{
	const struct publication publication = { identities, NULL, count, began_ns, true };

	return background_publish(background, &publication, &(uint64_t){ 0 });
}

int isotop_background_extras(struct isotop_background *background, struct isotop_extras **out)
{
	eventfd_t cycles;

	if (fork_guard_tripped(&background->guard))
		return -ECHILD;
	pthread_mutex_lock(&background->lock);
	*out = isotop_extras_ref(background->mailbox);
	if (background->event_set)
		eventfd_read(background->event_fd, &cycles);
	background->event_set = false;
	pthread_mutex_unlock(&background->lock);
	return 0;
}

static bool has_finished(const struct isotop_background *background, uint64_t cycle)
{
	return background->mailbox->cycle >= cycle && background->eager_cycle >= cycle;
}

int background_await(struct isotop_background *background, uint64_t cycle, int64_t deadline_ns)
{
	int error = -ENODATA;

	pthread_mutex_lock(&background->lock);
	if (background->lanes[CYCLE_LANE].thread) {
		/* One that has begun unasked may be leaving out what the CPU budget has slowed. */
		if (!cycle || (cycle <= background->cycles_begun &&
			       background->bill.ran != background->bill.on))
			cycle = background->cycles_begun + 1;
		background->cycle_wanted = GREATEST(background->cycle_wanted, cycle);
		pthread_cond_broadcast(&background->changed);
		while (!has_finished(background, cycle) &&
		       condition_wait(&background->changed, &background->lock, deadline_ns))
			continue;
		error = has_finished(background, cycle) ? 0 : -ETIMEDOUT;
	}
	pthread_mutex_unlock(&background->lock);
	return error;
}

int isotop_background_refresh(struct isotop_background *background, int timeout_ms)
{
	if (fork_guard_tripped(&background->guard))
		return -ECHILD;
	return background_await(background, 0, clock_deadline(timeout_ms));
}

int isotop_background_fd(const struct isotop_background *background)
{
	return fork_guard_tripped(&background->guard) ? -ECHILD : background->event_fd;
}

/* Whether a thread is in one of the host's callbacks, or has yet to call its teardown. */
static bool needs_the_host(const struct isotop_background *background)
{
	for (uint64_t sources = HOST_SOURCES; sources; sources &= sources - 1) {
		const struct slot *slot = &background->slots[source_slot(sources)];

		if (slot->users || slot->instance.ready)
			return true;
	}
	return background->logging > 0;
}

int background_free_by(struct isotop_background *background, int64_t deadline_ns)
{
	struct thread *threads[2 * LANE_COUNT];

	pthread_mutex_lock(&background->lock);
	background->stopping = true;
	workers_cancel(background);
	for (size_t i = 0; i < LANE_COUNT; i++) {
		threads[2 * i] = worker_dismiss(&background->lanes[i]);
		threads[2 * i + 1] = background->lanes[i].thread;
	}
	pthread_cond_broadcast(&background->changed);
	pthread_mutex_unlock(&background->lock);

	for (size_t i = 0; i < COUNT_OF(threads); i++) {
		if (threads[i])
			thread_finish(threads[i], deadline_ns);
	}

	pthread_mutex_lock(&background->lock);
	bool busy = needs_the_host(background);

	pthread_mutex_unlock(&background->lock);
	background_unref(background);
	return busy ? -EBUSY : 0;
}

int isotop_background_free(struct isotop_background *background)
{
	/* A forked child has none of the threads, and may have reused the descriptors' numbers. */
	if (!background || fork_guard_tripped(&background->guard))
		return 0;
	return background_free_by(background, isotop_now_ns() + STOP_WAIT_NS);
}
