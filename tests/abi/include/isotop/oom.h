/* The source `oom`: whom the kernel would kill first when memory runs out. */
#ifndef ISOTOP_OOM_H
#define ISOTOP_OOM_H

#include <isotop/snapshot.h>

ISOTOP_BEGIN_DECLS

/** Read only on demand. */
#define ISOTOP_SOURCE_OOM (UINT64_C(1) << 8)

/** A part of `processes`. */
struct isotop_oom {
	struct isotop_reading reading;
	int32_t oom_score;
	int32_t oom_score_adj;
	uint32_t oom_rank; /**< 1 dies first. By oom_rank_state: none for an exempt process. */
	uint8_t oom_rank_state;
	uint8_t reserved[3];
};

/** The part of the process with that index. Never NULL. */
const struct isotop_oom *isotop_snapshot_oom(const struct isotop_snapshot *snapshot,
					     size_t process);

ISOTOP_END_DECLS

#endif
