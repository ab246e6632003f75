/* The source `open_files`: the regular files that each process holds open. */
#ifndef ISOTOP_OPEN_FILES_H
#define ISOTOP_OPEN_FILES_H

#include <isotop/snapshot.h>

ISOTOP_BEGIN_DECLS

/** On by default. */
#define ISOTOP_SOURCE_OPEN_FILES (UINT64_C(1) << 3)

/** A part of `processes`. While it is partial, its counts are lower bounds. */
struct isotop_open_files {
	struct isotop_reading reading;
	uint64_t deleted_bytes; /**< The sizes of its deleted files, each counted once. */
	uint64_t fd_limit;	/**< The soft limit. By fd_limit_state. */
	uint32_t fd_count;	/**< Descriptors of every kind. */
	uint32_t open_files;	/**< Distinct regular files. */
	uint8_t fd_limit_state;
	uint8_t deleted_allocated_state;
	uint8_t reserved[6];
	/** The space that its deleted files take, each counted once. By deleted_allocated_state. */
	uint64_t deleted_allocated_bytes;
};

/** A row of `files`: one descriptor of a regular file. Found the same again, it keeps its date. */
struct isotop_file {
	struct isotop_reading reading;
	int32_t pid;
	int32_t fd;
	uint64_t start_ticks;
	uint64_t size_bytes;
	uint64_t inode;
	const char *path; /**< By path_state: unreadable if it is longer than PATH_MAX. */
	uint32_t device;  /**< As st_dev, for major() and minor(). */
	uint8_t deleted;  /**< No name is left for it. `path` is then the last that it had. */
	uint8_t path_state;
	uint8_t allocated_state;
	uint8_t reserved[1];
	/**
	 * st_blocks in bytes, by allocated_state. It is 0 for a deleted file of an overlay's lower
	 * layer, as closing that frees nothing.
	 */
	uint64_t allocated_bytes;
};

/** The part of the process with that index. Never NULL. */
const struct isotop_open_files *isotop_snapshot_open_files(const struct isotop_snapshot *snapshot,
							   size_t process);

/** The number of rows in `files`. */
size_t isotop_snapshot_file_count(const struct isotop_snapshot *snapshot);

/** One of them, in the order of processes and then of descriptors; NULL past the last. */
const struct isotop_file *isotop_snapshot_file(const struct isotop_snapshot *snapshot,
					       size_t index);

ISOTOP_END_DECLS

#endif
