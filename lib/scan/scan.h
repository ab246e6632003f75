/* What a built-in source can do with a scan, beyond <isotop/scan.h>. */
#pragma once

#include "model/registry.h"
#include "os/procfs.h"
#include "util/arena.h"

struct isotop_snapshot;
struct kernel_stat;
struct turnover;

/* What an inline source is part of. Its rows belong to no process, and are not joined. */
struct sample {
	const struct isotop_snapshot *snapshot; /* Has its processes already. */
	const struct kernel_stat *kernel;
	struct isotop_options *options;	 /* As they are now. */
	const struct turnover *turnover; /* See frame/turnover.h. */
	int64_t began_ns;		 /* Before the processes were listed. */
	bool advances;			 /* If not, leave the baselines of rates where they are. */
	bool delivers; /* If not, nobody will see the snapshot: keep what can be given only once. */
};

/* What the `data` of an inline source points to, if it has any. Each hook is optional. */
struct inline_hooks {
	/* The rows of its last scan have reached the caller. Until then it must keep them. */
	void (*delivered)(void *state);
	/* Runs at each sample while the source is off, in place of its teardown. */
	void (*idle)(void *state);
};

const struct procfs *scan_procfs(const struct isotop_scan *scan);

/* NULL unless the source is inline. */
const struct sample *scan_sample(const struct isotop_scan *scan);

/* False when an eager source runs between cycles, only for new and renamed processes. */
bool scan_is_periodic(const struct isotop_scan *scan);

/* Whether a scope option narrows the processes. */
bool scan_is_scoped(const struct isotop_scan *scan);

/* Whether a query chose the ports of `sockets`, and so lacks nothing that they leave out. */
bool scan_ports_are_of_query(const struct isotop_scan *scan);

/* By process: whether the option `focus` names it. NULL with no focus, or for a default source. */
const bool *scan_focus(struct isotop_scan *scan);

/* The CPU clock of a process in this cycle; see run_clocks_read(). Not for an inline source. */
uint64_t scan_cpu_clock(const struct isotop_scan *scan, size_t process, uint64_t last_ns);

/* Whether any of these sources is on in this cycle. */
bool scan_serves(const struct isotop_scan *scan, uint64_t sources);

/* Whether the source has no earlier result to build on. */
bool scan_is_first(const struct isotop_scan *scan);

/* The part that a source has for a process, or NULL: isotop_scan_rows() for a single row. */
const void *scan_part(const struct isotop_scan *scan, uint64_t source, size_t table,
		      size_t process);

/* isotop_scan_string() of a whole string. */
const char *scan_copy_string(struct isotop_scan *scan, const char *text);

/* Add a copy of an earlier row, which keeps its reading. NULL as for isotop_scan_add(). */
void *scan_add_copy(struct isotop_scan *scan, size_t table, size_t process, const void *row);

/*
 * A source with many rows that is not on the driver adds them one process at a time, between these
 * two calls, so that they are packed at once and never all lie about twice. Rows and strings from
 * in between last only to the second call, after which the process takes no more. Rows that repeat
 * the last scan's share their block with it.
 */
void scan_open_process(struct isotop_scan *scan);
void scan_close_process(struct isotop_scan *scan, size_t process);

/*
 * isotop_scan_enter() for what is no process: a mount, a device, a library. Its name is its key,
 * and must last as long as the scan, as one from isotop_scan_string() outside an open process does.
 */
bool scan_enter_shared(struct isotop_scan *scan, const char *what);

/* Tell the log why the source takes a slower way to the same rows. */
void scan_note_fallback(struct isotop_scan *scan, const char *reason);

/* Put a static name that is no source into the snapshot's `sources` or `missing`. */
void scan_note_mechanism(struct isotop_scan *scan, const char *name);
void scan_note_missing(struct isotop_scan *scan, const char *name);
