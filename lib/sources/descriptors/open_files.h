/* What `open_files` has found, for other sources that examine descriptors. */
#pragma once

#include <isotop/open_files.h>

#include "sources/descriptors/descriptors.h"

/* The regular file behind a descriptor of this very list. NULL unless the source has seen one. */
const struct isotop_file *open_files_find(const struct isotop_scan *scan, size_t process,
					  const struct descriptors *list, int32_t fd);
