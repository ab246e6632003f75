/* Writing snapshots to a recording: a folder that <isotop/recording.h> reads. */
#ifndef ISOTOP_RECORDER_H
#define ISOTOP_RECORDER_H

#include <isotop/snapshot.h>

ISOTOP_BEGIN_DECLS

/**
 * For one thread at a time. It starts no thread, so its calls wait for the disk. In a forked child
 * they return -ECHILD, and freeing it leaves the folder alone.
 */
struct isotop_recorder;

/**
 * Make a recorder that has no folder yet.
 *
 * @param out  Receives the recorder. Release it with isotop_recorder_free().
 * @return 0 or -ENOMEM.
 */
int isotop_recorder_new(struct isotop_recorder **out);

/** Close a recorder if it is open, and release it. NULL is ignored. */
void isotop_recorder_free(struct isotop_recorder *recorder);

/**
 * Set one option. A rejected call changes nothing.
 *
 *     keep  How much history to keep: a time ("7d", "90m"), a size ("2G", "500M"), or both with a
 *           comma between them. The oldest segments beyond that are deleted. By default none is.
 *
 * @return 0, -ENOENT for an unknown key, or -EINVAL for a bad value.
 */
int isotop_recorder_set(struct isotop_recorder *recorder, const char *key, const char *value);

/**
 * Begin a recording in a folder, which is made if it is absent, or go on with the one that is
 * there.
 *
 * @return 0, -EBUSY if another recorder has the folder, -ENOTSUP if the library was built without
 *         libzstd, or another negative errno.
 */
int isotop_recorder_open(struct isotop_recorder *recorder, const char *path);

/**
 * Append a snapshot with all its tables. Readers see it at once. It is synced to the disk by the
 * first call that comes 10 s or more after the last sync, or by closing.
 *
 * After a failure all that came before is still readable, and the next call may succeed.
 *
 * @return 0, -E2BIG for a snapshot past the format's limits, or another negative errno.
 */
int isotop_recorder_add(struct isotop_recorder *recorder, const struct isotop_snapshot *snapshot);

/** Sync what was added, and let go of the folder. Returns 0 or a negative errno. */
int isotop_recorder_close(struct isotop_recorder *recorder);

/** A sentence that says why the last call failed, valid until the next call. */
const char *isotop_recorder_error(const struct isotop_recorder *recorder);

ISOTOP_END_DECLS

#endif
