/* The option `skip`: groups of columns that are left off, so that their files need not be read. */
#pragma once

#include "model/options.h"

enum {
	SKIP_IO = 1 << 0,
	SKIP_SIZES = 1 << 1,
	SKIP_PROGRAM = 1 << 2,
	SKIP_EXE = 1 << 3,
	SKIP_CGROUP = 1 << 4,
};

/* The bits of a list of their names, or -EINVAL. */
int skip_parse(const char *list);

/* As the `check` of the option. */
const char *skip_check(const char *list);
