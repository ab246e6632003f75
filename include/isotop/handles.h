/* The source `handles`: all that keeps a file busy. */
#ifndef ISOTOP_HANDLES_H
#define ISOTOP_HANDLES_H

#include <isotop/snapshot.h>

ISOTOP_BEGIN_DECLS

/** Read only on demand. */
#define ISOTOP_SOURCE_HANDLES (UINT64_C(1) << 24)

/** A part of `processes`. It is partial if some of its handles could not be read. */
struct isotop_handle_list {
	struct isotop_reading reading;
	/**
	 * Its program or a library has been deleted or replaced. Memory that never had a name, such
	 * as a memfd, does not count. By deleted_code_state: none for zombies and kernel threads.
	 */
	uint8_t runs_deleted_code;
	uint8_t deleted_code_state;
	uint8_t reserved[6];
};

/** A row of `handles`. Found the same again, it keeps its date. */
struct isotop_handle {
	struct isotop_reading reading;
	int32_t pid;
	int32_t fd; /**< By fd_state: none unless it is a descriptor. */
	uint64_t start_ticks;
	uint64_t inode;		 /**< By inode_state. */
	uint64_t position_bytes; /**< By position_state: none unless it is a descriptor. */
	uint64_t mapped_bytes;	 /**< By mapped_state: none unless it is a mapping. */
	/**
	 * "cwd", "root", "exe" or "mapping"; for a descriptor "file", "directory", "device" or
	 * "fifo". By kind_state: unreadable for a descriptor whose file system refuses stat(2).
	 */
	const char *kind;
	const char *path; /**< By path_state. In the mount namespace of the process. */
	/**
	 * By mode_state. The letters r, w and x that apply, or "path" for O_PATH. A mapping has w
	 * only if its writes reach the file.
	 */
	const char *mode;

	/* By mount_state: none for a memfd, and for a mount that is detached or out of view. */
	const char *mount_point;
	const char *mount_root; /**< The folder of the file system that is mounted there. */
	uint32_t mount_device;	/**< On btrfs and overlays, this can differ from `device`. */

	uint32_t device; /**< As st_dev, for major() and minor(). By device_state. */
	uint8_t deleted; /**< `path` is then the last that it had. */

	uint8_t fd_state;
	uint8_t inode_state;
	uint8_t position_state;
	uint8_t mapped_state;
	uint8_t kind_state;
	uint8_t path_state;
	uint8_t mode_state;
	uint8_t mount_state;
	uint8_t device_state;
	uint8_t reserved[6];
};

/** The part of the process with that index. Never NULL. */
const struct isotop_handle_list *isotop_snapshot_handle_list(const struct isotop_snapshot *snapshot,
							     size_t process);

/** The number of rows in `handles`. */
size_t isotop_snapshot_handle_count(const struct isotop_snapshot *snapshot);

/** One of them, or NULL past the last. A process's descriptors follow its other rows, in order. */
const struct isotop_handle *isotop_snapshot_handle(const struct isotop_snapshot *snapshot,
						   size_t index);

ISOTOP_END_DECLS

#endif
