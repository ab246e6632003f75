/* Takes the place of load.c in a build without the programs. */
#include "bpf/load.h"

int program_load(enum program program, const void *constants, size_t size, struct buffer *reason)
{
	buffer_add(reason, "this build has no BPF programs");
	return -EOPNOTSUPP;
}
