/* A published set of identities: immutable, counted, and sorted by pid. NULL is an empty one. */
#pragma once

#include <isotop/types.h>

#include "util/base.h"

struct identity_set {
	atomic_uint references;
	size_t count;
	int64_t began_ns; /* When the frame began to read them. */
	uint64_t *cpu_ns; /* Their CPU clocks at that time, 0 where unknown; or NULL. */
	struct isotop_identity identities[];
};

/* Leaves out processes too young to be relied on; see clock_is_young(). `cpu_ns` may be NULL. */
int identity_set_new(const struct isotop_identity *identities, const uint64_t *cpu_ns, size_t count,
		     int64_t began_ns, struct identity_set **out);
struct identity_set *identity_set_ref(struct identity_set *set);
void identity_set_unref(struct identity_set *set);

/* The index of a pid, or ISOTOP_NO_PROCESS. The set must not be NULL. */
size_t identity_set_search(const struct identity_set *set, int32_t pid);

/* The same for any set, in constant time if `guess` is right. */
static inline size_t identity_set_find_pid(const struct identity_set *set, int32_t pid,
					   size_t guess)
{
	if (!set)
		return ISOTOP_NO_PROCESS;
	if (guess < set->count && set->identities[guess].pid == pid)
		return guess;
	return identity_set_search(set, pid);
}

/* The same for one very process. */
static inline size_t identity_set_find(const struct identity_set *set, int32_t pid,
				       uint64_t start_ticks, size_t guess)
{
	size_t index = identity_set_find_pid(set, pid, guess);

	if (index == ISOTOP_NO_PROCESS || set->identities[index].start_ticks != start_ticks)
		return ISOTOP_NO_PROCESS;
	return index;
}

/* Whether it has a process that `before` lacks, or has under another name. */
bool identity_set_has_news(const struct identity_set *set, const struct identity_set *before);

static inline size_t identity_set_count(const struct identity_set *set)
{
	return set ? set->count : 0;
}
