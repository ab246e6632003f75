/* Which processes a collector samples: all, or the union of what its scope options name. */
#pragma once

#include "frame/listing.h"
#include "model/options.h"

struct scope;

/* It borrows `procfs`. The log callback is told why it fails. */
int scope_new(const struct isotop_options *options, const struct procfs *procfs,
	      struct scope **out);
void scope_free(struct scope *scope);

/*
 * As listing_read(), but only those in scope. The marks may be left 0 unless `needs_marks`, which
 * is for when a pid can have changed hands.
 */
int scope_list(struct scope *scope, const struct tasks *tasks, bool needs_marks,
	       struct vector *listing);

/* Give each new reading of a listed pid. False for a stranger that has taken that pid. */
bool scope_confirm(struct scope *scope, int32_t pid, const struct proc_stat *stat);

/* Whether it is a few given processes, which cost less one by one than any pass over all. */
bool scope_is_small(const struct scope *scope);

bool scope_changes_without_forks(const struct scope *scope);

/* Whether it is less than all processes. */
bool scope_is_narrowed(const struct scope *scope);
