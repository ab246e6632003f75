/* The source `file_locks`: who holds which lock, and who waits for whom. */
#ifndef ISOTOP_FILE_LOCKS_H
#define ISOTOP_FILE_LOCKS_H

#include <isotop/snapshot.h>

ISOTOP_BEGIN_DECLS

/** On by default. */
#define ISOTOP_SOURCE_FILE_LOCKS (UINT64_C(1) << 4)

/** A part of `processes`. */
struct isotop_file_locks {
	struct isotop_reading reading;
	uint32_t locks_held; /**< By locks_held_state. */
	/**
	 * The holder of the lock that it waits for, or -1 if that cannot be named. By
	 * blocked_on_state: none if it does not wait, or the holder has gone.
	 */
	int32_t blocked_on;
	uint64_t blocked_on_start_ticks; /**< By blocked_on_state; 0 beside -1. */
	uint8_t locks_held_state;
	uint8_t blocked_on_state;
	uint8_t reserved[6];
};

/** A row of `locks`. A lock that several processes share through fork has a row for each. */
struct isotop_lock {
	struct isotop_reading reading;
	int32_t pid; /**< The holder or waiter. By owner_state: none if it cannot be named. */
	int32_t fd;  /**< By fd_state. */
	uint64_t start_ticks; /**< By owner_state. */
	const char *kind;     /**< "posix", "flock", "ofd", "lease" or "delegation". */
	const char *mode;     /**< "read" or "write"; "unlock" for a lease that is being broken. */
	const char *path;     /**< By path_state. */
	uint64_t range_start; /**< The first byte. */
	uint64_t range_end;   /**< The last. By range_end_state: none for the end of the file. */
	uint64_t inode;
	uint32_t device; /**< Of the file system. On btrfs and overlays, st_dev differs from it. */
	int32_t taker_pid; /**< Who asked for it; may have exited since. By taker_state. */
	uint8_t waiting;
	uint8_t owner_state;
	uint8_t fd_state;
	uint8_t path_state;
	uint8_t range_end_state;
	uint8_t taker_state;
	uint8_t reserved[2];
	/** The same in the row of each holder of one lock, within a snapshot. */
	uint64_t lock_id;
	uint32_t held; /**< 1 for a holder, and 0 for a waiter. */
	uint32_t reserved_end;
};

/** The part of the process with that index. Never NULL. */
const struct isotop_file_locks *isotop_snapshot_file_locks(const struct isotop_snapshot *snapshot,
							   size_t process);

/** The number of rows in `locks`. */
size_t isotop_snapshot_lock_count(const struct isotop_snapshot *snapshot);

/** One of them, or NULL past the last. */
const struct isotop_lock *isotop_snapshot_lock(const struct isotop_snapshot *snapshot,
					       size_t index);

ISOTOP_END_DECLS

#endif
