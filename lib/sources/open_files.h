/* What other sources can learn from `open_files`, where that is on. */
#pragma once

#include "sources/descriptors.h"

/* Whether it has found a regular file at this descriptor of this very list. */
bool open_files_include(const struct isotop_scan *scan, size_t process,
			const struct descriptors *list, int32_t fd);
