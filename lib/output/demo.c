/* The made-up machine. */
#include <isotop/demo.h>
#include <isotop/health.h>

#include "util/base.h"

bool isotop_snapshot_is_demo(const struct isotop_snapshot *snapshot)
{
	return strcmp(isotop_snapshot_sampler(snapshot)->frame_path, "demo") == 0;
}
