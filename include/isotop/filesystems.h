/* The source `filesystems`: what is mounted, and how full it is. */
#ifndef ISOTOP_FILESYSTEMS_H
#define ISOTOP_FILESYSTEMS_H

#include <isotop/snapshot.h>

ISOTOP_BEGIN_DECLS

/** On demand. */
#define ISOTOP_SOURCE_FILESYSTEMS (UINT64_C(1) << 21)

/** A row of `filesystems`: one mount. If it does not answer, its figures are unreadable. */
struct isotop_filesystem {
	struct isotop_reading reading;
	const char *mount_point;
	const char *source;
	const char *type;
	const char *root;    /**< The folder of the file system that the mount shows. */
	const char *options; /**< Those of the mount: "rw,nosuid". */
	uint64_t device;     /**< As stat(2) and `files` have it. */
	uint64_t superblock; /**< Equal for the mounts of one file system. Take those once. */

	/* By space_state. */
	uint64_t total_bytes;
	uint64_t used_bytes;
	uint64_t available_bytes; /**< To an ordinary user. */
	double used_percent;	  /**< Of the used and the available, as df(1) has it. */

	/* By inodes_state. */
	uint64_t total_inodes;
	uint64_t used_inodes;
	uint64_t available_inodes;
	double used_inodes_percent;

	uint8_t read_only;
	uint8_t hung; /**< It has not answered in time. */
	uint8_t space_state;
	uint8_t inodes_state;
	uint8_t reserved[4];
};

/** The number of mounts. */
size_t isotop_snapshot_filesystem_count(const struct isotop_snapshot *snapshot);

/** One of them, in the kernel's order; NULL past the last. */
const struct isotop_filesystem *isotop_snapshot_filesystem(const struct isotop_snapshot *snapshot,
							   size_t index);

ISOTOP_END_DECLS

#endif
