/* The source `limits`: the resource limits of each process. */
#ifndef ISOTOP_LIMITS_H
#define ISOTOP_LIMITS_H

#include <isotop/snapshot.h>

ISOTOP_BEGIN_DECLS

/** Read only on demand. */
#define ISOTOP_SOURCE_LIMITS (UINT64_C(1) << 25)

/** A part of `processes`. */
struct isotop_limit_list {
	struct isotop_reading reading;
	uint32_t limits_listed; /**< Its rows in `limits`. */
	uint8_t reserved[4];
};

/** A row of `limits`. Found the same again, it keeps its date. */
struct isotop_limit {
	struct isotop_reading reading;
	uint64_t start_ticks;
	uint64_t soft;	      /**< By soft_state: none if it is unlimited. */
	uint64_t hard;	      /**< By hard_state: likewise. */
	const char *resource; /**< "nofile" for RLIMIT_NOFILE, and so on. */
	const char *unit;     /**< What the two limits count: "bytes", "files", "seconds"... */
	int32_t pid;
	uint8_t soft_state;
	uint8_t hard_state;
	uint8_t reserved[2];
};

/** The part of the process with that index. Never NULL. */
const struct isotop_limit_list *isotop_snapshot_limit_list(const struct isotop_snapshot *snapshot,
							   size_t process);

/** The number of rows in `limits`. */
size_t isotop_snapshot_limit_count(const struct isotop_snapshot *snapshot);

/** One of them, in the order of processes and then in the kernel's; NULL past the last. */
const struct isotop_limit *isotop_snapshot_limit(const struct isotop_snapshot *snapshot,
						 size_t index);

ISOTOP_END_DECLS

#endif
