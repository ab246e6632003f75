/* Given processes, held by identity, and on request their descendants even when reparented. */
#pragma once

#include "os/procfs.h"
#include "util/vector.h"

struct lineage;

/* The roots are whoever has those pids now. A pid that names no process adds nothing. */
int lineage_new(const struct procfs *procfs, const struct vector *pids, bool descendants,
		struct lineage **out);
void lineage_free(struct lineage *lineage);

/* Append the members' pids, in no order. An outsider is read once in its life. */
int lineage_list(struct lineage *lineage, struct vector *pids);

bool lineage_has(const struct lineage *lineage, int32_t pid, uint64_t start_ticks);
