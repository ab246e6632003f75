/* Extras, and the join that turns them into a snapshot. */
#ifndef ISOTOP_EXTRAS_H
#define ISOTOP_EXTRAS_H

#include <isotop/snapshot.h>

ISOTOP_BEGIN_DECLS

/** The newest result of each source, with the identities that it was read for. Immutable. */
struct isotop_extras;

/** Take another reference, and return the Extras. */
struct isotop_extras *isotop_extras_ref(struct isotop_extras *extras);

/** Release a reference. NULL is ignored. */
void isotop_extras_unref(struct isotop_extras *extras);

/** How many cycles had finished when it was published. */
uint64_t isotop_extras_cycle(const struct isotop_extras *extras);

/**
 * Join Extras with processes that were read after it was taken.
 *
 * A process gets a value only if its identity was also published before the scan began, so it was
 * alive on both sides of the scan. Process `i` of the snapshot is `identities[i]`; of its own
 * columns only `pid` and `start_ticks` are on. The cost grows with `count` alone.
 *
 * @param began_ns  isotop_now_ns() from before the identities were read.
 * @param out       Receives the snapshot. Release it with isotop_snapshot_unref().
 * @return 0, -ESTALE if `extras` was published after `began_ns`, -EINVAL or -ENOMEM.
 */
int isotop_merge(struct isotop_extras *extras, const struct isotop_identity *identities,
		 size_t count, int64_t began_ns, struct isotop_snapshot **out);

ISOTOP_END_DECLS

#endif
