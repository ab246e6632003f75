/* The load of the made-up machine's GPU, all of which is the container's. */
#include "demo/demo.h"

/* clang-format off */
const struct demo_block demo_gpu_usage[] = {
	{ "processes",
	  "gpu_percent=0|gpu_seconds=0",
	  ROWS("pid=1400|gpu_percent=55*~|gpu_seconds=t*0.55") },

	{ "gpus", "busy_percent=55*~|temperature_celsius=55+10*~|power_watts=140*~" },

	{ 0 },
};
/* clang-format on */
