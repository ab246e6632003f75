/* Whose the made-up machine's cgroups are, and what their memory is made of. */
#include "demo/demo.h"

/* clang-format off */
#define SERVICE(name) "path=/system.slice/" name ".service|unit=" name ".service"

const struct demo_block demo_cgroup_detail[] = {
	{ "cgroups",
	  "working_set_bytes=memory_bytes*0.85|anonymous_bytes=memory_bytes*0.6|"
	  "file_bytes=memory_bytes*0.35|swap_bytes=0|allowed_cpus=0-3",
	  ROWS("path=/|swap_bytes=96M", "path=/init.scope|unit=init.scope", SERVICE("backup"),
	       "path=" CONTAINER "|"
	       "unit=docker-" CONTAINER_ID ".scope|container_id=" CONTAINER_ID,
	       SERVICE("nginx"), SERVICE("postgresql") "|swap_bytes=96M", SERVICE("ssh"),
	       "path=" TERMINAL "|unit=user@1000.service") },

	{ 0 },
};
/* clang-format on */
