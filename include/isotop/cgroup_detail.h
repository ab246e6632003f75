/* The source `cgroup_detail`: what a cgroup's memory is made of, and the CPUs that it may use. */
#ifndef ISOTOP_CGROUP_DETAIL_H
#define ISOTOP_CGROUP_DETAIL_H

#include <isotop/snapshot.h>

ISOTOP_BEGIN_DECLS

/** On demand. It needs `cgroups`. */
#define ISOTOP_SOURCE_CGROUP_DETAIL (UINT64_C(1) << 30)

/** A part of `cgroups`. Each value has a state of its own, and includes the cgroups below. */
struct isotop_cgroup_detail {
	struct isotop_reading reading;
	uint64_t working_set_bytes; /**< Its usage less its inactive file pages. */
	uint64_t anonymous_bytes;
	uint64_t file_bytes;
	uint64_t swap_bytes;
	const char *allowed_cpus; /**< "0-3,8". */
	uint8_t working_set_state;
	uint8_t anonymous_state;
	uint8_t file_state;
	uint8_t swap_state;
	uint8_t allowed_cpus_state;
	uint8_t reserved[3];
};

/** The part of the cgroup with that index. Never NULL. */
const struct isotop_cgroup_detail *
isotop_snapshot_cgroup_detail(const struct isotop_snapshot *snapshot, size_t cgroup);

ISOTOP_END_DECLS

#endif
