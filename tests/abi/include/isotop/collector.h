/* The collector: reads the process table, and joins it with what its background has found. */
#ifndef ISOTOP_COLLECTOR_H
#define ISOTOP_COLLECTOR_H

#include <isotop/options.h>
#include <isotop/snapshot.h>

ISOTOP_BEGIN_DECLS

/**
 * One thread at a time may sample, refresh or settle a collector. Collectors share nothing.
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
 * Say which sources to read besides the default ones, from the next cycle on. Any thread may call.
 *
 * @param sources  ISOTOP_SOURCE_* bits. They replace the demand before.
 * @return 0, -EINVAL for a bit that names no source, -ENOMEM or -ECHILD.
 */
int isotop_collector_set_demand(struct isotop_collector *collector, uint64_t sources);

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
 *         pause, or an error of isotop_collector_sample().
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
