/* Reading a recording. What comes back is an ordinary snapshot. Times are seconds since 1970. */
#ifndef ISOTOP_RECORDING_H
#define ISOTOP_RECORDING_H

#include <isotop/arrow.h>

ISOTOP_BEGIN_DECLS

/**
 * For one thread at a time. The folder may be written and pruned while it is read. Functions that
 * return int return 0 or a negative errno, with the cause in isotop_recording_error().
 */
struct isotop_recording;

/** What a recording holds. The library allocates it, and may append members. */
struct isotop_recording_info {
	double first_unix; /**< The earliest snapshot; NaN if there is none. */
	double last_unix;  /**< The latest. */
	uint64_t snapshots;
	uint64_t segments;
	uint64_t bytes;
	uint64_t gaps;
	const char *host;	   /**< Of the newest segment. */
	const char *const *tables; /**< Those that some snapshot has, up to a NULL. */
};

/** A break between two snapshots that follow each other. The library allocates it. */
struct isotop_gap {
	double from_unix;
	double to_unix;	     /**< Before `from_unix` if the clock was set back. */
	const char *cause;   /**< "restart", "reboot", "pause", "clock step" or "damage". */
	const char *segment; /**< The name of the file that begins after the gap. */
};

/**
 * Make a reader that has no folder yet.
 *
 * @param out  Receives the reader. Release it with isotop_recording_free().
 */
int isotop_recording_new(struct isotop_recording **out);

/** Release a reader. Its snapshots and streams live on. NULL is ignored. */
void isotop_recording_free(struct isotop_recording *recording);

/** Send `log` a warning for each stretch that reading passes over, as cut, damaged or pruned. */
void isotop_recording_set_log(struct isotop_recording *recording, isotop_log_fn log, void *data);

/**
 * Open a recording, once.
 *
 * @return -EBADMSG if the folder is no recording, -EPROTONOSUPPORT if it is of a newer format, and
 *         -ENOTSUP if the library was built without libzstd.
 */
int isotop_recording_open(struct isotop_recording *recording, const char *path);

/** A sentence that says why the last call failed, valid until the next call. */
const char *isotop_recording_error(const struct isotop_recording *recording);

/**
 * The schema for queries: the library's, with the hosts' own sources that the recording had when it
 * was opened. NULL before that.
 */
const struct isotop_schema *isotop_recording_schema(const struct isotop_recording *recording);

/**
 * Narrow the snapshots of an open recording, as the option of the same name narrows a collector's:
 * `scope.pids`, `scope.tree` or `without`. A scope is worked out anew for each snapshot.
 *
 * @return -ENOENT for another key, or -EINVAL for a bad value.
 */
int isotop_recording_set(struct isotop_recording *recording, const char *key, const char *value);

/**
 * Look at the folder as it is now. This reads no snapshot, so it finds cuts but not all damage.
 *
 * @param out  Receives what was found, valid until the next call of this function.
 */
int isotop_recording_inspect(struct isotop_recording *recording,
			     const struct isotop_recording_info **out);

/** One of the first 1,000 gaps that isotop_recording_inspect() last found; NULL past the last. */
const struct isotop_gap *isotop_recording_gap(const struct isotop_recording *recording,
					      size_t index);

/**
 * Read a time as people type it: "14:05", "yesterday 14:05", "2026-03-01 14:05", ISO 8601 with a
 * zone, Unix seconds, "-5m" or "now". Without a zone it is local, and without a date it is on the
 * day when the recording has that time.
 *
 * @return -EINVAL if the text is no time, or could be two.
 */
int isotop_recording_parse_time(struct isotop_recording *recording, const char *text, double *out);

/**
 * The last snapshot that was taken at or before a time. This and the next function leave the place
 * of isotop_recording_next() as it is.
 *
 * @param out  Receives the snapshot. Release it with isotop_snapshot_unref().
 * @return -ERANGE for a time outside the recording or in a gap, -EINVAL if the clock showed that
 *         time twice, or -EBADMSG if the snapshot is damaged.
 */
int isotop_recording_at(struct isotop_recording *recording, double time_unix,
			struct isotop_snapshot **out);

/** The snapshot that was added last, among those that can be read. -ENODATA if there is none. */
int isotop_recording_last(struct isotop_recording *recording, struct isotop_snapshot **out);

/**
 * Start isotop_recording_next() again, and hold it to the snapshots from one time to another, both
 * included. -INFINITY and INFINITY are no limit.
 *
 * @return -ERANGE if all of that time is outside the recording.
 */
int isotop_recording_seek(struct isotop_recording *recording, double since_unix, double until_unix);

/**
 * The next snapshot, in the order in which they were added. It never waits.
 *
 * @return -ENODATA after the last, or -EAGAIN if a recorder is at work and more may come.
 */
int isotop_recording_next(struct isotop_recording *recording, struct isotop_snapshot **out);

/**
 * Stream one table of each snapshot between the times of isotop_recording_seek(), in batches. The
 * first column, `sample_unix`, is the time of the row's snapshot. A column is null where a snapshot
 * lacks it.
 *
 * @param query  Applied to each snapshot; or NULL. The caller may free it, but not change it, while
 *               the stream lives. The log's `data` must outlive the stream.
 * @param out    Receives the stream, which reads on its own. Release it through its
 *               member `release`.
 * @return -ENOENT if the recording lacks the table, or a source that the query needs;
 *         -ENOTSUP for a query with `holding`.
 */
int isotop_recording_to_arrow(struct isotop_recording *recording, const struct isotop_query *query,
			      const char *table, struct ArrowArrayStream *out);

ISOTOP_END_DECLS

#endif
