/* What `open_files` has found, for other sources that examine descriptors. */
#pragma once

#include <isotop/open_files.h>

#include "sources/descriptors/descriptors.h"

/* The regular files in this very list, by descriptor. None unless the source has been through it.
 */
const struct isotop_file *open_files_of(const struct isotop_scan *scan, size_t process,
					const struct descriptors *list, size_t *count);
