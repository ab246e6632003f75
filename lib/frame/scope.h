/* Which processes a collector samples: all, or the union of what its scope options name. */
#pragma once

#include "model/options.h"
#include "os/procfs.h"

struct scope;

/* It borrows `procfs`. The log callback is told why it fails. */
int scope_new(const struct isotop_options *options, const struct procfs *procfs,
	      struct scope **out);
void scope_free(struct scope *scope);

/* Replace `pids` with those in scope, ascending. */
int scope_list(struct scope *scope, struct vector *pids);

/* Of its folder, no older than the last listing, or 0. A new owner of a pid has another. */
uint64_t scope_inode(const struct scope *scope, int32_t pid);

/* False for a stranger that has taken a listed pid. */
bool scope_admits(const struct scope *scope, int32_t pid, uint64_t start_ticks);

bool scope_is_narrowed(const struct scope *scope);
bool scope_changes_without_forks(const struct scope *scope);
