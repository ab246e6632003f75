/* A published set of identities: immutable, counted, and sorted by pid. NULL is an empty one. */
#pragma once

#include <isotop/types.h>

#include "util/base.h"

struct roster {
	atomic_uint references;
	size_t count;
	struct isotop_identity identities[];
};

/* Leaves out those that are too young to be relied on; see clock_is_young(). */
int roster_new(const struct isotop_identity *identities, size_t count, int64_t began_ns,
	       struct roster **out);
struct roster *roster_ref(struct roster *roster);
void roster_unref(struct roster *roster);

/* The index of a pid, or ISOTOP_NO_PROCESS. It takes constant time if `guess` is right. */
size_t roster_find_pid(const struct roster *roster, int32_t pid, size_t guess);

/* The same for one very process. */
size_t roster_find(const struct roster *roster, int32_t pid, uint64_t start_ticks, size_t guess);

/* Whether it has a process that `before` lacks, or has under another name. */
bool roster_has_news(const struct roster *roster, const struct roster *before);

static inline size_t roster_count(const struct roster *roster)
{
	return roster ? roster->count : 0;
}
