/* The source `oom_kills`: how often the kernel has killed for memory. */
#ifndef ISOTOP_OOM_KILLS_H
#define ISOTOP_OOM_KILLS_H

#include <isotop/snapshot.h>

ISOTOP_BEGIN_DECLS

/** Read only on demand. */
#define ISOTOP_SOURCE_OOM_KILLS (UINT64_C(1) << 14)

/** A part of `system`. */
struct isotop_oom_kills {
	struct isotop_reading reading;
	uint64_t oom_kills; /**< Since boot, on the whole machine. */
};

/** The part. Never NULL. */
const struct isotop_oom_kills *isotop_snapshot_oom_kills(const struct isotop_snapshot *snapshot);

ISOTOP_END_DECLS

#endif
