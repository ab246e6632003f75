/* The bytes that a cgroup has read and written, over all block devices. */
#pragma once

#include "util/base.h"

struct io_bytes {
	uint64_t read;
	uint64_t written;
};

/*
 * Add up the text of io.stat, or of blkio.throttle.io_service_bytes_recursive. A request to a
 * logical volume or a RAID is listed again for the disks below, and counts only there. The sys root
 * tells which device lies on which. 0, -EBADMSG, or an error of exhaustion.
 */
int cgroup_io_sum(const char *text, int sys_fd, struct io_bytes *sum);
