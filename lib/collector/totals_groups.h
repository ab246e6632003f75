/* The groups of `totals`: a bounded set, each with the usage that has been credited to it. */
#pragma once

#include <isotop/totals.h>

#include "util/vector.h"

enum usage {
	USAGE_CPU_NS,
	USAGE_MINOR_FAULTS,
	USAGE_MAJOR_FAULTS,
	USAGE_READ_BYTES,
	USAGE_WRITE_BYTES,
	/* The kernel passes those above on to the process that reaps, but not the rest. */
	INHERITED_USAGES,
	USAGE_TCP_SEND = INHERITED_USAGES,
	USAGE_TCP_RECV,
	USAGE_UDP_SEND,
	USAGE_UDP_RECV,
	USAGES
};

struct total_group {
	const char *name;
	enum isotop_state name_state;
	bool is_permanent;
	bool has_read_io; /* Of some member, ever. */
	int64_t used_ns;  /* The last sample in which an account pointed here. */
	uint64_t usage[USAGES];
	uint64_t baselines[USAGES];
	double rates[USAGES];
	struct isotop_total row; /* Of this sample, while its members are added. */
};

struct total_groups {
	struct vector listed;	    /* Pointers, in the order of states and names. */
	size_t room;		    /* For more groups that are not permanent. */
	bool overflowed;	    /* In this sample. */
	bool failed;		    /* Memory ran out in this sample. */
	struct total_group nowhere; /* For processes that belong to no group. It has no row. */
	int64_t interval_began_ns;
	bool has_rates;
};

/*
 * The group of that name, made if need be. One that is not permanent and finds no room is replaced
 * with the group of the rest. NULL without memory.
 */
struct total_group *total_groups_find(struct total_groups *groups, enum isotop_state name_state,
				      const char *name, bool is_permanent);

/* Work out the rates. */
void total_groups_measure(struct total_groups *groups, int64_t now_ns, bool advances);

/* Free the groups that no account has pointed to for a long time. */
void total_groups_make_room(struct total_groups *groups, int64_t now_ns);

void total_groups_free(struct total_groups *groups);

static inline struct total_group *total_groups_at(const struct total_groups *groups, size_t index)
{
	return *(struct total_group **)vector_at(&groups->listed, index);
}
