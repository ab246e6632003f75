/* The source `pipes`: which process can write to which through a pipe or a FIFO. */
#ifndef ISOTOP_PIPES_H
#define ISOTOP_PIPES_H

#include <isotop/snapshot.h>

ISOTOP_BEGIN_DECLS

/** Read only on demand. */
#define ISOTOP_SOURCE_PIPES (UINT64_C(1) << 16)

/** A part of `processes`. */
struct isotop_pipe_ends {
	struct isotop_reading reading;
	uint32_t pipe_ends; /**< Its descriptors of pipes and FIFOs, paired or not. */
	uint8_t reserved[4];
};

/** A row of `pipes`: one reader and one writer of one pipe. They can be the same process. */
struct isotop_pipe {
	struct isotop_reading reading;
	int32_t pid;	  /**< The reader. */
	int32_t peer_pid; /**< The writer. */
	uint64_t start_ticks;
	uint64_t peer_start_ticks;
	uint64_t inode;
	const char *path; /**< Of a FIFO. By path_state: none for a pipe. */
	int32_t fd;	  /**< The reader's lowest descriptor for it. */
	int32_t peer_fd;  /**< The writer's. */
	uint8_t path_state;
	uint8_t reserved[7];
};

/** The part of the process with that index. Never NULL. */
const struct isotop_pipe_ends *isotop_snapshot_pipe_ends(const struct isotop_snapshot *snapshot,
							 size_t process);

/** The number of rows in `pipes`. */
size_t isotop_snapshot_pipe_count(const struct isotop_snapshot *snapshot);

/** One of them, or NULL past the last. */
const struct isotop_pipe *isotop_snapshot_pipe(const struct isotop_snapshot *snapshot,
					       size_t index);

ISOTOP_END_DECLS

#endif
