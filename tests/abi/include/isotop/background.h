/* The background on its own, for a monitor that keeps its own process table. */
#ifndef ISOTOP_BACKGROUND_H
#define ISOTOP_BACKGROUND_H

#include <isotop/extras.h>
#include <isotop/options.h>

ISOTOP_BEGIN_DECLS

/**
 * The threads that read the slow sources. Any thread may call these functions, and in a forked
 * child they return -ECHILD. For each frame, keep to this order:
 *
 *     isotop_background_extras(background, &extras);
 *     began_ns = isotop_now_ns();
 *     ... read your process table into identities ...
 *     isotop_merge(extras, identities, count, began_ns, &snapshot);
 *     isotop_background_publish(background, identities, count, began_ns);
 */
struct isotop_background;

/**
 * Make a background. It starts no thread before identities are published.
 *
 * @param options  NULL for the defaults. Their log callback is told why the call fails.
 * @param out      Receives the background. Release it with isotop_background_free().
 * @return 0 or a negative errno.
 */
int isotop_background_new(const struct isotop_options *options, struct isotop_background **out);

/** As isotop_collector_set_demand(). Streams are read by a collector only. */
int isotop_background_set_demand(struct isotop_background *background, uint64_t sources);

/**
 * Say which processes to scan from now on. The identities are copied, and may come in any order.
 *
 * A process that started in the clock tick of `began_ns` or later is left out, because a second
 * owner of its pid could get the same start time.
 *
 * @param began_ns  isotop_now_ns() from before the identities were read.
 * @return 0, -EINVAL for a pid that is not positive or is given twice, -ENOMEM, or -EAGAIN if the
 *         thread cannot be started, which the next call tries again.
 */
int isotop_background_publish(struct isotop_background *background,
			      const struct isotop_identity *identities, size_t count,
			      int64_t began_ns);

/**
 * Take the newest results, without waiting for a scan. Before the first cycle all are pending.
 *
 * @param out  Receives them. Release them with isotop_extras_unref().
 * @return 0 or -ECHILD.
 */
int isotop_background_extras(struct isotop_background *background, struct isotop_extras **out);

/**
 * Start a cycle and wait for it, commands included.
 *
 * @param timeout_ms  Negative to wait without limit.
 * @return 0, -ETIMEDOUT, or -ENODATA if the thread has not been started by a publication.
 */
int isotop_background_refresh(struct isotop_background *background, int timeout_ms);

/** A descriptor that polls readable from the end of a cycle until its Extras is taken. */
int isotop_background_fd(const struct isotop_background *background);

/** As isotop_collector_free(). Extras stay valid. */
int isotop_background_free(struct isotop_background *background);

ISOTOP_END_DECLS

#endif
