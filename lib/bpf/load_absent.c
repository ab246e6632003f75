/* Takes the place of load.c in a build without the programs. */
#include "bpf/load.h"

int program_load(enum program program, int64_t max_idle_ns, struct spare_programs *spares,
		 struct buffer *reason)
{
	buffer_add(reason, "this build has no BPF programs");
	return -EOPNOTSUPP;
}
