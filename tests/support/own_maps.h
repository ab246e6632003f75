/* The BPF maps that the test's own collectors hold. */
#pragma once

#include "bpf/feature.h"

/* A feature for feature_map_list() and the like, whose first map is the one with that name. */
struct feature own_map(const char *name);

/* Fill a hash map of the hooks with entries of a process that does not exist. */
void own_map_fill(const char *name, size_t value_size);
