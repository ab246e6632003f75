/* What a built-in source can do with a scan, beyond <isotop/scan.h>. */
#pragma once

#include "model/registry.h"
#include "os/procfs.h"
#include "util/arena.h"

struct isotop_snapshot;
struct kernel_stat;
struct spare_programs;

/* What an inline source is part of. Its rows belong to no process, and are not joined. */
struct sample {
	const struct isotop_snapshot *snapshot; /* Has its processes already. */
	const struct kernel_stat *kernel;
	bool advances; /* If not, leave the baselines of rates where they are. */
	bool delivers; /* If not, nobody will see the snapshot: keep what can be given only once. */
};

/* What a scan leaves for the sources that need it, outside any table, up to the end of the cycle.
 */
struct annex {
	struct arena arena;
	const void *data;
};

const struct procfs *scan_procfs(const struct isotop_scan *scan);
struct spare_programs *scan_spare_programs(const struct isotop_scan *scan);

/* NULL unless the source is inline. */
const struct sample *scan_sample(const struct isotop_scan *scan);

/* False when an eager source runs between cycles, only for new and renamed processes. */
bool scan_is_periodic(const struct isotop_scan *scan);

/* Whether a scope option narrows the processes. */
bool scan_is_scoped(const struct isotop_scan *scan);

/* Whether any of these sources is on in this cycle. */
bool scan_serves(const struct isotop_scan *scan, uint64_t sources);

/* Whether the source has no earlier result to build on. */
bool scan_is_first(const struct isotop_scan *scan);

/* The part that a source has for a process, or NULL: isotop_scan_rows() for a single row. */
const void *scan_part(const struct isotop_scan *scan, uint64_t source, size_t table,
		      size_t process);

/* Whether this source has nothing for the process yet, or read it under another name. */
bool scan_is_new(const struct isotop_scan *scan, size_t process);

/* Whether it is new, or may have run since this source read it. Ask before you read. */
bool scan_has_run(struct isotop_scan *scan, size_t process);

/* The same from a reading of its CPU clock that this scan already has, unless that is 0. */
bool scan_has_run_by(struct isotop_scan *scan, size_t process, uint64_t cpu_ns);

/* Add a copy of an earlier row, which keeps its reading. NULL as for isotop_scan_add(). */
void *scan_add_copy(struct isotop_scan *scan, size_t table, size_t process, const void *row);

/* Keep a process as isotop_scan_keep() does, but dated now. Returns its part to change, or NULL. */
void *scan_renew(struct isotop_scan *scan, size_t process);

/*
 * A source with many rows adds them one process at a time, between these two calls, so that they
 * are packed at once and never all lie about twice. Rows and strings from in between last only to
 * the second call, after which the process takes no more. `extra` is kept with them as it is.
 * Rows that repeat the last scan's share their block with it.
 */
void scan_open_process(struct isotop_scan *scan);
void scan_close_process(struct isotop_scan *scan, size_t process, const void *extra, size_t size);

/* What a source last closed a process with, aligned to 8 bytes. NULL if that was nothing. */
const void *scan_extra(const struct isotop_scan *scan, uint64_t source, size_t process,
		       size_t *size);

struct annex *scan_annex(struct isotop_scan *scan);

/* The `data` in the annex of a source's scan of these very processes, or NULL. */
const void *scan_annex_data(const struct isotop_scan *scan, uint64_t source);

/* isotop_scan_enter() for something that all processes share. `what` must be static. */
bool scan_enter_shared(struct isotop_scan *scan, const char *what);

/* Tell the log why the source takes a slower way to the same rows. */
void scan_note_fallback(struct isotop_scan *scan, const char *reason);

/* Put a static name that is no source into the snapshot's `sources` or `missing`. */
void scan_note_mechanism(struct isotop_scan *scan, const char *name);
void scan_note_missing(struct isotop_scan *scan, const char *name);

/*
 * Deal with the result of reading a process's files, and return its part if there is more to fill
 * in. NULL means that the process has gone, is unreadable, or that the scan has failed.
 */
void *scan_add_part(struct isotop_scan *scan, size_t table, size_t process, int error);
