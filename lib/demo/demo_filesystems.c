/* The made-up machine's mounts. A deleted log has nearly filled the first. */
#include "demo/demo.h"

/* clang-format off */
const struct demo_block demo_filesystems[] = {
	{ "filesystems",
	  "root=/|options=rw,relatime|read_only=0|hung=0|type=ext4|superblock=device|"
	  "total_inodes=10M|used_inodes=512K|available_inodes=9728K|used_inodes_percent=5",
	  ROWS("mount_point=/|source=/dev/sda1|device=2049|total_bytes=200G|used_bytes=171G|"
	       "available_bytes=19G|used_percent=90",
	       "mount_point=/run|source=tmpfs|type=tmpfs|device=25|total_bytes=1600M|used_bytes=16M|"
	       "available_bytes=1584M|used_percent=1",
	       "mount_point=/home|source=/dev/mapper/data-home|type=xfs|device=64768|"
	       "total_bytes=250G|used_bytes=100G|available_bytes=150G|used_percent=40") },

	{ 0 },
};
/* clang-format on */
