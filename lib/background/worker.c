/* Workers: the threads that run a source's callbacks, and are left behind if one sticks. */
#include "background/background.h"

/* After so long in one announced read, a scan counts as stuck there. See is_given_up(). */
#define PATIENCE_NS NS_PER_SECOND

struct worker {
	struct isotop_background *background;
	struct thread *thread;
	size_t place;			    /* In the background's list. */
	const struct isotop_source *source; /* What it is busy with, or NULL. */
	struct isotop_scan *scan;	    /* NULL for a teardown. */
	uint64_t stuck_key;		    /* Where it is stuck, once it has been left behind. */
	uint64_t refuted; /* The source that its last scan has found wrong, or 0. */
	bool dismissed;
	pthread_cond_t called; /* For a job or a dismissal. Only this worker waits on it. */
};

static struct slot *slot_of(struct isotop_background *background,
			    const struct isotop_source *source)
{
	return &background->slots[source_slot(source->bit)];
}

void sources_teardown(struct isotop_background *background)
{
	/* The host's first: free can then return 0 even if one of ours is slow. */
	for (unsigned i = SOURCE_SLOTS; i-- > 0;) {
		struct slot *slot = &background->slots[i];

		if (slot->users || !slot->instance.ready)
			continue;
		slot->users++;
		pthread_mutex_unlock(&background->lock);
		instance_teardown(&slot->instance, background->context.schema->slots[i]);
		pthread_mutex_lock(&background->lock);
		slot->users--;
	}
}

static void do_job(struct worker *worker)
{
	struct isotop_background *background = worker->background;
	struct slot *slot = slot_of(background, worker->source);
	struct isotop_scan *scan = worker->scan;
	struct progress *old_progress = NULL;
	struct result *result = NULL;

	pthread_mutex_unlock(&background->lock);

	int64_t began_cpu_ns = clock_thread_cpu_ns();

	if (scan)
		result = scan_run(scan, &slot->instance);
	else
		instance_teardown(&slot->instance, worker->source);
	pthread_mutex_lock(&background->lock);

	/* A late result counts too, or a source that is merely slow would never deliver. */
	if (!scan || (result && !atomic_load(&scan->cancelled))) {
		struct result *old = slot->latest;

		old_progress = slot->progress;
		slot->progress = result && result->state == ISOTOP_STATE_KNOWN ?
					 progress_ref(scan->progress) :
					 NULL;
		slot->latest = result;
		slot->slow_count = 0;
		result = old;
	}
	if (worker->stuck_key && slot->stall && slot->slow_count < MAX_WORKERS)
		slot->slow_keys[slot->slow_count++] = worker->stuck_key;
	slot->returned_late |= worker->stuck_key != 0;
	slot->users--;
	worker->refuted = scan ? scan->refuted : 0;
	worker->scan = NULL;
	pthread_mutex_unlock(&background->lock);
	result_unref(result);
	progress_unref(old_progress);

	int64_t cost_ns = scan ? scan->helper_cpu_ns : 0;

	scan_free(scan);
	cost_ns += clock_thread_cpu_ns() - began_cpu_ns;
	pthread_mutex_lock(&background->lock);
	background->bill.costs_ns[source_slot(worker->source->bit)] += cost_ns;
	worker->source = NULL;
	pthread_cond_broadcast(&background->changed);
}

static void run_worker(void *argument)
{
	struct worker *worker = argument;
	struct isotop_background *background = worker->background;

	pthread_mutex_lock(&background->lock);
	while (worker->source || !worker->dismissed) {
		if (worker->source)
			do_job(worker);
		else
			condition_wait(&worker->called, &background->lock, NO_DEADLINE);
	}
	background->workers[worker->place] = NULL;
	if (background->stopping)
		sources_teardown(background);
	pthread_mutex_unlock(&background->lock);
	pthread_cond_destroy(&worker->called);
	free(worker);
	background_unref(background);
}

/* Give the lane a worker if it has none. -EBUSY if too many have been left behind. */
static int start_worker(struct lane *lane)
{
	struct isotop_background *background = lane->background;
	size_t place = 0;

	if (lane->worker)
		return 0;
	while (place < MAX_WORKERS && background->workers[place])
		place++;
	if (place == MAX_WORKERS)
		return -EBUSY;

	struct worker *worker = malloc(sizeof(*worker));

	if (!worker)
		return -ENOMEM;
	*worker = (struct worker){ .background = background, .place = place };
	condition_init(&worker->called);

	int error = thread_start(lane->kind == EAGER_LANE ? "isotop-commands" : "isotop-scan",
				 run_worker, worker, &worker->thread);

	if (error) {
		pthread_cond_destroy(&worker->called);
		free(worker);
		return error;
	}
	reference_take(&background->references);
	background->workers[place] = worker;
	lane->worker = worker;
	return 0;
}

struct thread *worker_dismiss(struct lane *lane)
{
	struct worker *worker = lane->worker;

	if (!worker)
		return NULL;
	worker->dismissed = true;
	pthread_cond_signal(&worker->called);
	lane->worker = NULL;
	return worker->thread;
}

void workers_cancel(struct isotop_background *background)
{
	for (size_t i = 0; i < MAX_WORKERS; i++) {
		if (background->workers[i] && background->workers[i]->scan)
			atomic_store(&background->workers[i]->scan->cancelled, true);
	}
}

/* A source that sticks again and again must leave a place for a worker that scans the others. */
static bool would_crowd_out(const struct lane *lane, const struct isotop_source *source)
{
	size_t spare = 0;
	bool stuck = false;

	for (size_t i = 0; i < MAX_WORKERS; i++) {
		const struct worker *worker = lane->background->workers[i];

		spare += !worker || worker == lane->worker;
		stuck |= worker && worker->source == source;
	}
	return stuck && spare < 2;
}

/* What the worker has entered, if it has been there for so long; or else 0. */
static uint64_t key_held_for(const struct worker *worker, int64_t duration_ns)
{
	return worker->scan ? scan_key_held_for(worker->scan, duration_ns) : 0;
}

/*
 * Whether the worker's read is given up before the deadline. New processes wait behind an eager
 * scan, so its reads get a second. The small files of a process get a fifth of the deadline, unless
 * this source has seen such a read return late. Page tables, a library or a host's read get it all.
 */
static bool is_given_up(const struct worker *worker)
{
	const struct isotop_source *source = worker->source;

	if (source->flags & SOURCE_EAGER)
		return key_held_for(worker, PATIENCE_NS) != 0;
	if ((source->bit & HOST_SOURCES) || (source->flags & SOURCE_READS_MEMORY) ||
	    slot_of(worker->background, source)->returned_late)
		return false;
	return key_is_process(
		key_held_for(worker, GREATEST(worker->background->deadline_ns / 5, PATIENCE_NS)));
}

/* Hand a job to the lane's worker and wait. False if it overran, and is still the lane's. */
static bool run_job(struct lane *lane, const struct isotop_source *source, struct isotop_scan *scan)
{
	struct isotop_background *background = lane->background;
	struct worker *worker = lane->worker;
	int64_t deadline_ns = isotop_now_ns() + background->deadline_ns;

	worker->source = source;
	worker->scan = scan;
	slot_of(background, source)->users++;
	pthread_cond_signal(&worker->called);
	while (!background->stopping && worker->source) {
		int64_t now_ns = isotop_now_ns();

		if (now_ns >= deadline_ns || is_given_up(worker))
			return false;
		condition_wait(&background->changed, &background->lock,
			       LEAST(deadline_ns, now_ns + PATIENCE_NS / 4));
	}
	return true;
}

static void set_stall(struct slot *slot, const char *format, ...) PRINTF_LIKE(2, 3);

/* NULL clears it. */
static void set_stall(struct slot *slot, const char *format, ...)
{
	va_list arguments;

	result_unref(slot->stall);
	slot->stall = format ? result_new(ISOTOP_STATE_PENDING, NULL) : NULL;
	if (!slot->stall)
		return;
	va_start(arguments, format);
	buffer_vformat(&slot->stall->reason, format, arguments);
	va_end(arguments);
}

/* Keep what the driver of a stuck scan has read, for the next scan and for snapshots. */
static void salvage(struct worker *worker)
{
	struct slot *slot = slot_of(worker->background, worker->source);
	struct result *result;
	struct progress *progress = scan_salvage(worker->scan, &result);

	if (progress) {
		progress_unref(slot->progress);
		slot->progress = progress;
	}
	if (result) {
		result_unref(slot->latest);
		slot->latest = result;
	}
}

/* If the worker is stuck in one read, which the next scan can skip, cancel its scan and say so. */
static bool find_stuck_read(struct worker *worker)
{
	int64_t patience_ns = LEAST(worker->background->deadline_ns / 2, PATIENCE_NS);
	uint64_t key = key_held_for(worker, patience_ns);

	if (key && !worker->stuck_key) {
		atomic_store(&worker->scan->cancelled, true);
		salvage(worker);
	}
	/* Its own read may have returned since, while its helper's has not. */
	if (key)
		worker->stuck_key = key;
	return worker->stuck_key != 0;
}

/* Returns what find_stuck_read() does. */
static bool leave_behind(struct lane *lane)
{
	CLEANUP(buffer_free) struct buffer where = { 0 };
	struct isotop_background *background = lane->background;
	struct worker *worker = lane->worker;
	const struct isotop_source *source = worker->source;
	struct slot *slot = slot_of(background, source);
	bool found = find_stuck_read(worker);

	if (found) {
		scan_describe_key(worker->scan, worker->stuck_key, &where);
		set_stall(slot, "its scan is stuck reading %s", buffer_text(&where));
	} else {
		set_stall(slot, "its scan has not returned within deadline_ms (%lld)",
			  (long long)(background->deadline_ns / NS_PER_MS));
	}
	thread_finish(worker_dismiss(lane), 0);
	if (slot->stall)
		background_log(background, ISOTOP_LOG_WARNING, source->name, "stalled",
			       &slot->stall->reason);
	return found;
}

/* Whether the source cannot be scanned now, because of a stuck worker. */
static bool is_held_up(struct isotop_background *background, const struct isotop_source *source)
{
	for (size_t i = 0; i < MAX_WORKERS; i++) {
		struct worker *worker = background->workers[i];

		if (worker && worker->source == source && !find_stuck_read(worker))
			return true;
	}
	for (uint64_t needs = source->needs; needs; needs &= needs - 1) {
		const struct result *stall = background->slots[source_slot(needs)].stall;

		if (stall) {
			set_stall(slot_of(background, source), "waits for %s: %s",
				  schema_source(background->context.schema, needs)->name,
				  buffer_text(&stall->reason));
			return true;
		}
	}
	return false;
}

static void tell_what_is_stuck(struct isotop_background *background, struct isotop_scan *scan)
{
	const struct slot *slot = slot_of(background, scan->source);
	struct announcement *announced = &scan->announced;

	for (size_t i = 0; i < MAX_WORKERS; i++) {
		const struct worker *worker = background->workers[i];

		if (!worker || !worker->source)
			continue;
		if (worker->source == scan->source)
			announced->stuck_keys[announced->stuck_count++] = worker->stuck_key;
		/* A jammed mmap lock holds up only readers of memory; a jammed exec, all. */
		if (key_is_process(worker->stuck_key) &&
		    !(worker->source->flags & ~scan->source->flags & SOURCE_READS_MEMORY))
			announced->wary = true;
	}
	/* Or else a read that is always slow would cancel every scan. */
	for (size_t i = 0; i < slot->slow_count && announced->stuck_count < MAX_WORKERS; i++)
		announced->stuck_keys[announced->stuck_count++] = slot->slow_keys[i];
}

static struct isotop_scan *prepare(struct isotop_background *background,
				   const struct isotop_source *source, struct run_clocks *clocks)
{
	struct isotop_scan *scan = clocks ? scan_new(&background->context, background->options,
						     source, clocks->scanned) :
					    NULL;
	uint64_t inputs = schema_with_needs(background->context.schema, source->bit) |
			  (source->optional_needs & background->cycle_on);

	if (!scan)
		return NULL;
	scan->clocks = run_clocks_ref(clocks);
	for (; inputs; inputs &= inputs - 1) {
		unsigned i = source_slot(inputs);

		scan->inputs[i] = result_ref(background->slots[i].latest);
		scan->input_progress[i] = progress_ref(background->slots[i].progress);
	}
	tell_what_is_stuck(background, scan);
	return scan;
}

static bool is_missing(const struct result *result)
{
	return result && result->state != ISOTOP_STATE_KNOWN &&
	       result->state != ISOTOP_STATE_PENDING;
}

/* The sources that this cycle scans, and whose last scans have neither failed nor stalled. */
static uint64_t working_sources(const struct isotop_background *background)
{
	uint64_t working = background->bill.ran;

	for (uint64_t rest = working; rest; rest &= rest - 1) {
		const struct slot *slot = &background->slots[source_slot(rest)];

		if (slot->stall || is_missing(slot->latest))
			working &= ~(rest & -rest);
	}
	return working;
}

/* True if it stuck in a read that another try would skip. */
static bool try_scan(struct lane *lane, const struct isotop_source *source,
		     struct run_clocks *clocks, bool periodic, uint64_t checkers)
{
	struct isotop_background *background = lane->background;
	struct slot *slot = slot_of(background, source);
	bool was_missing = is_missing(slot->latest);

	if (is_held_up(background, source))
		return false;

	int error = would_crowd_out(lane, source) ? -EBUSY : start_worker(lane);
	struct isotop_scan *scan = error ? NULL : prepare(background, source, clocks);

	if (error == -EBUSY)
		set_stall(slot, "no worker is free: too many are stuck in earlier scans");
	else if (!scan)
		set_stall(slot, "cannot start its scan: %s", error_text(error ? error : -ENOMEM));
	if (!scan)
		return false;
	scan->on = background->cycle_on;
	scan->periodic = periodic;
	scan->checkers = checkers;
	if (!run_job(lane, source, scan))
		return leave_behind(lane);
	set_stall(slot, NULL);
	if (!was_missing && is_missing(slot->latest) && !(source->flags & SOURCE_INTERNAL))
		background_log(background, ISOTOP_LOG_INFO, source->name, "missing",
			       &slot->latest->reason);
	else if (slot->latest && slot->latest->fallback.length)
		background_log(background, ISOTOP_LOG_INFO, source->name, "slower than it could be",
			       &slot->latest->fallback);
	return false;
}

/* Returns the source that the scan has refuted, or 0. */
static uint64_t scan_past_stuck_reads(struct lane *lane, const struct isotop_source *source,
				      struct run_clocks *clocks, bool periodic, uint64_t checkers)
{
	if (lane->worker)
		lane->worker->refuted = 0;
	/* Each try skips one more stuck read. After the last, the stall is published. */
	for (int tries = 0; tries < MAX_WORKERS && !lane->background->stopping; tries++) {
		if (!try_scan(lane, source, clocks, periodic, checkers))
			break;
	}
	return lane->worker ? lane->worker->refuted : 0;
}

void worker_scan(struct lane *lane, const struct isotop_source *source, struct run_clocks *clocks,
		 bool periodic)
{
	struct isotop_background *background = lane->background;
	uint64_t refuted =
		scan_past_stuck_reads(lane, source, clocks, periodic, working_sources(background));

	if (!refuted)
		return;
	scan_past_stuck_reads(lane, schema_source(background->context.schema, refuted), clocks,
			      periodic, 0);
	scan_past_stuck_reads(lane, source, clocks, periodic, 0);
}

void worker_retire(struct lane *lane, const struct isotop_source *source)
{
	struct slot *slot = slot_of(lane->background, source);

	if (slot->users)
		return;
	set_stall(slot, NULL);
	if ((slot->instance.ready || slot->latest || slot->progress) && start_worker(lane) == 0 &&
	    !run_job(lane, source, NULL))
		leave_behind(lane);
}
