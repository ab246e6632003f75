/* One run of one source: the processes to read, and where the rows go. */
#ifndef ISOTOP_SCAN_H
#define ISOTOP_SCAN_H

#include <isotop/types.h>

ISOTOP_BEGIN_DECLS

/**
 * Valid, like all that it hands out, until the callback returns.
 *
 * `table` counts a source's tables and parts as it declared them. `process` counts the processes of
 * this scan, or is ISOTOP_NO_PROCESS for rows that belong to none.
 */
struct isotop_scan;

/** The number of processes that were published before the cycle began. */
size_t isotop_scan_process_count(const struct isotop_scan *scan);

/** One of them, in the order of their pids; NULL past the last. */
const struct isotop_identity *isotop_scan_process(const struct isotop_scan *scan, size_t process);

/** The index of the process with that pid, or ISOTOP_NO_PROCESS. */
size_t isotop_scan_find_process(const struct isotop_scan *scan, int32_t pid);

/** A descriptor of the proc root, for openat(2). Do not close it. */
int isotop_scan_proc_fd(const struct isotop_scan *scan);

/** The value of an option that takes a number; 0 for an unknown key. */
int64_t isotop_scan_option_number(const struct isotop_scan *scan, const char *key);

/** The value of an option as text; "" for an unknown key. */
const char *isotop_scan_option_text(const struct isotop_scan *scan, const char *key);

/**
 * Add a row to fill in: all zero, but known, dated now, and with its owner columns set.
 *
 * When the scan ends, a `*_state` left at zero becomes pending, every value that is not known is
 * poisoned, and strings are copied. A process that was given no part is pending.
 *
 * A process has one part, which a second call returns again. The part of another source's table
 * takes one row for each of that table's, in the order of isotop_scan_row().
 *
 * @return The row, or NULL if memory ran out or an index is out of range. The scan has then failed.
 */
void *isotop_scan_add(struct isotop_scan *scan, size_t table, size_t process);

/** A copy of `length` bytes that lasts until the scan ends. Without memory: "", and it fails. */
const char *isotop_scan_string(struct isotop_scan *scan, const char *text, size_t length);

/**
 * One of the newest rows that a source has for this very process; NULL past the last.
 *
 * Name a source in your `needs` or `optional_needs` for its rows of this cycle, or your own for
 * those of the last. Any other source, or a table that the source does not have, gives NULL and
 * fails the scan.
 *
 * @param table  The name of one of the source's tables; for a part, of the table that it extends.
 * @param index  Counts this process's rows, so its part of "processes" is at 0. Another source's
 *               part has the index of the row that it extends, and is NULL if it was made for
 *               older rows.
 */
const void *isotop_scan_row(struct isotop_scan *scan, uint64_t source, const char *table,
			    size_t process, size_t index);

/**
 * Your own source's last rows for this very process, as an array; NULL if there are none.
 *
 * A built-in source gives a host none here, as its rows can grow: use isotop_scan_row().
 */
const void *isotop_scan_rows(const struct isotop_scan *scan, uint64_t source, size_t table,
			     size_t process, size_t *count);

/** Carry a process's part and rows over from the last scan with their age. False if it had none. */
bool isotop_scan_keep(struct isotop_scan *scan, size_t process);

/**
 * Announce reads that can hang on this one process, up to isotop_scan_leave() or the next call.
 *
 * If the scan sticks there, it is cancelled and later ones skip the process. They run while the
 * stuck one has yet to return, so state that they share needs a lock.
 *
 * @return False if the process is to be skipped: an earlier scan is still stuck on it, or some read
 *         of a process is stuck and this one has a thread in uninterruptible sleep.
 */
bool isotop_scan_enter(struct isotop_scan *scan, size_t process);

/** End what isotop_scan_enter() began. */
void isotop_scan_leave(struct isotop_scan *scan);

/** Whether nobody waits for the result any more. Long loops should ask, and return. */
bool isotop_scan_cancelled(const struct isotop_scan *scan);

/**
 * Say what is lacking, in words that a person can act on. Several reasons are joined.
 *
 * The source is then partial, or if the callback goes on to fail, missing for this reason.
 */
void isotop_scan_explain(struct isotop_scan *scan, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

ISOTOP_END_DECLS

#endif
