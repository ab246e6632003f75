/* Some limits of the made-up machine's servers. */
#include "demo/demo.h"

/* clang-format off */
#define NOFILE "resource=nofile|unit=files|soft=1024|hard=524288"

const struct demo_block demo_limits[] = {
	{ "processes", "limits_listed=0",
	  ROWS("pid=720|limits_listed=3", "pid=811|limits_listed=1") },

	{ "limits",
	  OWNED,
	  ROWS("pid=720|resource=stack|unit=bytes|soft=8M",
	       "pid=720|resource=nproc|unit=processes|soft=63000|hard=63000",
	       "pid=720|" NOFILE,
	       "pid=811|" NOFILE) },

	{ 0 },
};
/* clang-format on */
