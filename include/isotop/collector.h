/* The collector: reads the process table, and joins it with what its background has found. */
#ifndef ISOTOP_COLLECTOR_H
#define ISOTOP_COLLECTOR_H

#include <isotop/options.h>
#include <isotop/snapshot.h>

ISOTOP_BEGIN_DECLS

/**
 * One thread at a time may use a collector, unless a call says otherwise. Collectors share nothing.
 *
 * In a child forked after isotop_collector_new(), calls on the inherited collector return -ECHILD.
 */
struct isotop_collector;

/**
 * Make a collector. It starts no thread before its first sample.
 *
 * @param options  NULL for the defaults. Their log callback is told why the call fails.
 * @param out      Receives the collector. Release it with isotop_collector_free().
 * @return 0 or a negative errno.
 */
int isotop_collector_new(const struct isotop_options *options, struct isotop_collector **out);

/**
 * Say which sources to read besides the default ones. Any thread may call.
 *
 * It holds from the next cycle on, which starts at once if a source is added.
 *
 * @param sources  ISOTOP_SOURCE_* bits. They replace the demand before.
 * @return 0, -EINVAL for a bit that names no source, -ENOMEM or -ECHILD.
 */
int isotop_collector_set_demand(struct isotop_collector *collector, uint64_t sources);

/**
 * Change an option of a running collector: `period_ms`, `deadline_ms`, `pace`, a budget, `focus`,
 * `resume_on_signal`, or one of the `scope.*`. A rejected call changes nothing.
 *
 * @return 0, -EPERM for another option, -ECHILD, or an error of isotop_options_set() or of the
 *         scope. isotop_collector_error() has the cause.
 */
int isotop_collector_set_option(struct isotop_collector *collector, const char *key,
				const char *value);

/** A sentence on what isotop_collector_set_option() last rejected, valid until its next call. */
const char *isotop_collector_error(const struct isotop_collector *collector);

/**
 * Have the next sample read this process in full, though it has not run: you have just reniced it.
 *
 * @return 0, -ESRCH if the last sample had no such process, or -ECHILD.
 */
int isotop_collector_invalidate(struct isotop_collector *collector, int32_t pid);

/**
 * Read the process table and join it with the newest finished cycle.
 *
 * Never waits for a scan: what the background has not reached yet is pending.
 *
 * @param out  Receives the snapshot. Release it with isotop_snapshot_unref().
 * @return 0, -ENOMEM, -EMFILE, -ECHILD, or the error from listing the proc root. The collector
 *         stays usable.
 */
int isotop_collector_sample(struct isotop_collector *collector, struct isotop_snapshot **out);

/**
 * Join an earlier sample of this collector with the newest finished cycle, to redraw in between.
 *
 * The processes and the machine keep the values and rates that they had, and the next sample's
 * rates are not cut short. Processes that have exited since are left out, and so are the streams.
 *
 * @param out  Receives the new snapshot. Release it with isotop_snapshot_unref().
 * @return 0, -EINVAL for a snapshot of another schema, or an error of isotop_collector_sample().
 */
int isotop_collector_rejoin(struct isotop_collector *collector,
			    const struct isotop_snapshot *earlier, struct isotop_snapshot **out);

/**
 * Start a cycle over the processes that are alive now, and wait for it, commands included.
 *
 * The next sample has its results. The call does not shorten the interval of that sample's rates.
 *
 * @param timeout_ms  Negative to wait without limit.
 * @return 0, -ETIMEDOUT, -EAGAIN if no thread can be started, or an error of
 *         isotop_collector_sample().
 */
int isotop_collector_refresh(struct isotop_collector *collector, int timeout_ms);

/**
 * Take one complete snapshot: measure for `interval_ms`, then refresh until nothing is pending for
 * the processes that were alive at the call.
 *
 * If `timeout_ms` more (negative for no limit) pass first, the call still succeeds, and
 * isotop_snapshot_is_complete() is false.
 *
 * @param out  Receives the snapshot. Release it with isotop_snapshot_unref().
 * @return 0, -EINVAL for a negative interval, -EINTR if a signal handler cut the interval or a
 *         pause (but see the option `resume_on_signal`), or an error of isotop_collector_sample().
 */
int isotop_collector_settle(struct isotop_collector *collector, int interval_ms, int timeout_ms,
			    struct isotop_snapshot **out);

/**
 * A descriptor that polls readable from the end of a cycle until the next sample.
 *
 * @return The descriptor, which stays the collector's, or -ECHILD.
 */
int isotop_collector_fd(const struct isotop_collector *collector);

/** The schema of this collector's snapshots. */
const struct isotop_schema *isotop_collector_schema(const struct isotop_collector *collector);

/**
 * Stop the threads and release the collector, within 250 ms even if a scan is stuck.
 *
 * Snapshots stay valid. NULL is ignored. In a forked child the call does nothing.
 *
 * @return 0, or -EBUSY if a thread is still inside one of your callbacks, whose data must then stay
 *         valid. The collector is gone either way.
 */
int isotop_collector_free(struct isotop_collector *collector);

ISOTOP_END_DECLS

#endif
