/* Takes the place of load.c in a build without the programs. */
#include "bpf/load.h"

int features_load(enum feature_id id, unsigned ahead, const struct load_settings *settings,
		  struct feature *loaded[FEATURE_COUNT], struct buffer *reason)
{
	buffer_add(reason, "this build has no BPF programs");
	return -EOPNOTSUPP;
}
