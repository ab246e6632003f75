/* Waiting for the background: for one cycle, or until a snapshot is complete. */
#include "collector/collector_internal.h"
#include "model/snapshot.h"
#include "query/plan.h"
#include "util/rate.h"

static int sleep_until(const struct isotop_collector *collector, int64_t time_ns)
{
	int error = clock_sleep_until(time_ns);

	while (error == -EINTR && options_number(collector->options, "resume_on_signal"))
		error = clock_sleep_until(time_ns);
	return error;
}

/* For the first cycle over the processes that were published last. */
static int await_cycle(struct isotop_collector *collector, int64_t deadline_ns)
{
	int error = background_await(collector->background, collector->next_cycle, deadline_ns);

	return error == -ENODATA ? -EAGAIN : error;
}

static int refresh(struct isotop_collector *collector, int64_t deadline_ns)
{
	clock_finish_tick_of(isotop_now_ns());

	int error = collector_take(collector, (struct sample){ 0 }, NULL);

	return error ? error : await_cycle(collector, deadline_ns);
}

int isotop_collector_refresh(struct isotop_collector *collector, int timeout_ms)
{
	return collector_is_inherited(collector) ? -ECHILD :
						   refresh(collector, clock_deadline(timeout_ms));
}

static bool is_given_up(int error)
{
	return error == -ETIMEDOUT || error == -EAGAIN;
}

int collector_complete(struct isotop_collector *collector, int64_t deadline_ns)
{
	for (;;) {
		int64_t next_ns = isotop_now_ns() + RATE_SHORTEST_NS;
		int error = refresh(collector, deadline_ns);
		struct isotop_snapshot *snapshot;

		if (!error)
			error = collector_take(collector, (struct sample){ 0 }, &snapshot);
		if (error)
			return is_given_up(error) ? 0 : error;

		bool complete = isotop_snapshot_is_complete(snapshot);

		isotop_snapshot_unref(snapshot);
		if (complete || isotop_now_ns() >= deadline_ns)
			return 0;
		error = sleep_until(collector, LEAST(next_ns, deadline_ns));
		if (error)
			return error;
	}
}

/* Sets `*out` if the first cycle is enough. If not, `*waits` says whether rates are lacking. */
static int answer_at_once(struct isotop_collector *collector, const struct isotop_query *query,
			  int64_t deadline_ns, bool *waits, struct isotop_snapshot **out)
{
	struct isotop_snapshot *snapshot;
	int error = await_cycle(collector, deadline_ns);

	if (!error || is_given_up(error))
		error = collector_take(collector, (struct sample){ 0 }, &snapshot);
	if (error)
		return error;
	*waits = query_awaits_rates(query, snapshot);
	if (!*waits && snapshot_has_all_sources(snapshot))
		*out = snapshot;
	else
		isotop_snapshot_unref(snapshot);
	return 0;
}

/*
 * The background gets no process before the tick in which it started has ended. If there is no
 * interval to wait for, that wait counts, and is filled with the slow first read of each process.
 */
static int take_first(struct isotop_collector *collector, int64_t asked_ns, bool waits)
{
	int64_t now_ns = isotop_now_ns();
	bool fills = !waits && clock_boot_ticks(now_ns) == clock_boot_ticks(asked_ns);
	int error = fills ? collector_read_processes(collector, false, now_ns) : 0;

	collector->horizon_ticks = clock_finish_tick_of(asked_ns);
	return error ? error : collector_take(collector, (struct sample){ .advances = true }, NULL);
}

int collector_settle(struct isotop_collector *collector, const struct isotop_query *query,
		     int64_t asked_ns, int interval_ms, int timeout_ms,
		     struct isotop_snapshot **out)
{
	struct isotop_snapshot *answer = NULL;
	bool waits = !query || query_needs_interval(query);
	int error = take_first(collector, asked_ns, waits);
	int64_t measured_ns = clock_deadline(interval_ms);
	int64_t deadline_ns = clock_deadline(timeout_ms);

	collector->needs_no_rates = !waits;
	if (!error && !waits)
		error = answer_at_once(collector, query, deadline_ns, &waits, &answer);
	if (answer) {
		*out = answer;
		return 0;
	}
	collector->needs_no_rates = false;
	if (!error && waits) {
		error = sleep_until(collector, measured_ns);
		deadline_ns = clock_deadline(timeout_ms);
	}
	if (!error)
		error = collector_complete(collector, deadline_ns);
	return error ? error : isotop_collector_sample(collector, out);
}

int isotop_collector_settle(struct isotop_collector *collector, int interval_ms, int timeout_ms,
			    struct isotop_snapshot **out)
{
	if (!collector || !out || interval_ms < 0)
		return -EINVAL;
	if (collector_is_inherited(collector))
		return -ECHILD;
	return collector_settle(collector, NULL, isotop_now_ns(), interval_ms, timeout_ms, out);
}
