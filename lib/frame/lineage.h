/* Given processes, held by identity, and on request their descendants even when reparented. */
#pragma once

#include "frame/listing.h"

struct lineage;

/* The roots are whoever has those pids now. A pid that names no process adds nothing. */
int lineage_new(const struct procfs *procfs, const struct vector *pids, struct lineage **out);
void lineage_free(struct lineage *lineage);

/*
 * Take in the descendants among all processes. Only a process with a new mark is looked at: in its
 * record if `tasks` has one, or else in its files.
 */
int lineage_grow(struct lineage *lineage, const struct vector *listing, const struct tasks *tasks);

/* Append the members' pids, ascending. */
int lineage_list(const struct lineage *lineage, struct vector *pids);

/* Whether this is a reading of a member. If so, its session and group are noted. */
bool lineage_confirm(struct lineage *lineage, int32_t pid, const struct proc_stat *stat);
