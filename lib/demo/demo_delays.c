/* The made-up machine's waits: the database's for disk and swap, and the build's for a CPU. */
#include "demo/demo.h"

/* clang-format off */
const struct demo_block demo_delays[] = {
	{ "processes",
	  "cpu_wait_percent=load*~*0.05|cpu_wait_seconds=load*t*0.0005|"
	  "io_wait_percent=disk*~|io_wait_seconds=disk*t*0.01|"
	  "swap_wait_percent=swapped*~|swap_wait_seconds=swapped*t*0.01|disk=0|swapped=0",
	  ROWS("pid=720|disk=6|swapped=0.3", "pid=3901|disk=2") },

	{ 0 },
};
/* clang-format on */
