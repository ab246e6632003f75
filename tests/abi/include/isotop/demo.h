/* A made-up machine, for trying a monitor's views and for its tests. */
#ifndef ISOTOP_DEMO_H
#define ISOTOP_DEMO_H

#include <isotop/snapshot.h>

ISOTOP_BEGIN_DECLS

/**
 * Make a snapshot that fills every table, with no collector, no thread and no file read. Its
 * `sources` are empty, and its sampler is healthy.
 *
 * @param step  The second of the machine's life. The same step gives the same snapshot.
 * @param out   Receives the snapshot. Release it with isotop_snapshot_unref().
 * @return 0 or -ENOMEM.
 */
int isotop_demo_snapshot(uint32_t step, struct isotop_snapshot **out);

/** Whether a snapshot is made up. Its `sampler.frame_path` is then "demo". */
bool isotop_snapshot_is_demo(const struct isotop_snapshot *snapshot);

ISOTOP_END_DECLS

#endif
