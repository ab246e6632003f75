/* Which pid namespace a proc root shows. */
#pragma once

#include "os/procfs.h"

/* Whether it is the machine's first one, where every process has a number. False if in doubt. */
bool pid_namespace_is_initial(const struct procfs *procfs);
