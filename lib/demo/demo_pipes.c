/* The made-up machine's pipes: make writes its log to tee. */
#include "demo/demo.h"

/* clang-format off */
const struct demo_block demo_pipes[] = {
	{ "processes", "pipe_ends=0", ROWS("pid=3900|pipe_ends=1", "pid=3901|pipe_ends=1") },

	{ "pipes",
	  OWNED,
	  ROWS("pid=3901|fd=0|peer_pid=3900|peer_fd=1|inode=5003|"
	       "path=/home/demo/project/log.fifo") },

	{ 0 },
};
/* clang-format on */
