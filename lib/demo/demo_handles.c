/* What the made-up machine's processes hold: sshd still runs a program that has been replaced. */
#include "demo/demo.h"

/* clang-format off */
#define LIBC "kind=mapping|mode=rx|path=/usr/lib/libc.so.6|inode=4100|mapped_bytes=1900K"
#define DATABASE "kind=file|fd=3|path=/var/lib/postgresql/data.db|inode=5001|"

const struct demo_block demo_handles[] = {
	{ "processes", "runs_deleted_code=0",
	  ROWS("pid=2|deleted_code=?none", "pid=610|runs_deleted_code=1") },

	{ "handles",
	  OWNED "deleted=0|device=2049|mount_device=2049|mount_point=/|mount_root=/",
	  ROWS("pid=610|kind=root|path=/|inode=2",
	       "pid=610|kind=exe|path=/usr/sbin/sshd|inode=4200|deleted=1",
	       "pid=610|kind=mapping|mode=rx|path=/usr/sbin/sshd|inode=4200|deleted=1|"
	       "mapped_bytes=1200K",
	       "pid=610|" LIBC,
	       "pid=720|" LIBC,
	       "pid=720|" DATABASE "mode=rw|position_bytes=3G",
	       "pid=811|kind=file|fd=4|mode=w|path=/var/log/nginx/access.log.1|inode=5002|"
	       "deleted=1|position_bytes=2G",
	       "pid=2200|" DATABASE "mode=r|position_bytes=0",
	       "pid=3100|kind=cwd|path=/home/demo/project|inode=5000",
	       "pid=3901|kind=fifo|fd=0|mode=r|path=/home/demo/project/log.fifo|inode=5003|"
	       "position_bytes=0") },

	{ 0 },
};
/* clang-format on */
