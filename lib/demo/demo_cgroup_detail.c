/* Whose the made-up machine's cgroups are, and what their memory is made of. */
#include "demo/demo.h"

/* clang-format off */
#define CONTAINER_ID "5f2c9d1e7a4b3c8d6e0f1a2b3c4d5e6f7a8b9c0d1e2f3a4b5c6d7e8f9a0b1c2d"
#define SERVICE(name) "path=/system.slice/" name ".service|unit=" name ".service"

const struct demo_block demo_cgroup_detail[] = {
	{ "cgroups",
	  "working_set_bytes=memory_bytes*0.85|anonymous_bytes=memory_bytes*0.6|"
	  "file_bytes=memory_bytes*0.35|swap_bytes=0|allowed_cpus=0-3",
	  ROWS("path=/|swap_bytes=96M", "path=/init.scope|unit=init.scope", SERVICE("backup"),
	       "path=/system.slice/docker-" CONTAINER_ID ".scope|"
	       "unit=docker-" CONTAINER_ID ".scope|container_id=" CONTAINER_ID,
	       SERVICE("nginx"), SERVICE("postgresql") "|swap_bytes=96M", SERVICE("ssh"),
	       "path=/user.slice/user-1000.slice/user@1000.service/app.slice/terminal.service|"
	       "unit=user@1000.service") },

	{ 0 },
};
/* clang-format on */
