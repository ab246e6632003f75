/* What a built-in source can do with a scan, beyond <isotop/scan.h>. */
#pragma once

#include "core/registry.h"
#include "sys/procfs.h"

struct isotop_snapshot;
struct kernel_stat;

/* What an inline source is part of. Its rows belong to no process, and are not joined. */
struct sample {
	const struct isotop_snapshot *snapshot; /* Has its processes already. */
	const struct kernel_stat *kernel;
	bool advances; /* If not, leave the baselines of rates where they are. */
	bool delivers; /* If not, nobody will see the snapshot: keep what can be given only once. */
};

const struct procfs *scan_procfs(const struct isotop_scan *scan);

/* NULL unless the source is inline. */
const struct sample *scan_sample(const struct isotop_scan *scan);

/* False when an eager source runs between cycles, only for new and renamed processes. */
bool scan_is_periodic(const struct isotop_scan *scan);

/* Whether a scope option narrows the processes. */
bool scan_is_scoped(const struct isotop_scan *scan);

/* The part that a source has for a process, or NULL: isotop_scan_rows() for a single row. */
const void *scan_part(const struct isotop_scan *scan, uint64_t source, size_t table,
		      size_t process);

/* Whether this source has nothing for the process yet, or read it under another name. */
bool scan_is_new(const struct isotop_scan *scan, size_t process);

/* Whether it is new, or may have run since this source read it. Ask before you read. */
bool scan_has_run(struct isotop_scan *scan, size_t process);

/* Add a copy of an earlier row, which keeps its reading. NULL as for isotop_scan_add(). */
void *scan_add_copy(struct isotop_scan *scan, size_t table, size_t process, const void *row);

/* Keep a process as isotop_scan_keep() does, but dated now. Returns its part to change, or NULL. */
void *scan_renew(struct isotop_scan *scan, size_t process);

/* isotop_scan_enter() for something that all processes share. `what` must be static. */
bool scan_enter_shared(struct isotop_scan *scan, const char *what);

/* Put a static name that is no source into the snapshot's `sources` or `missing`. */
void scan_note_mechanism(struct isotop_scan *scan, const char *name);
void scan_note_missing(struct isotop_scan *scan, const char *name);

/*
 * Deal with the result of reading a process's files, and return its part if there is more to fill
 * in. NULL means that the process has gone, is unreadable, or that the scan has failed.
 */
void *scan_add_part(struct isotop_scan *scan, size_t table, size_t process, int error);
