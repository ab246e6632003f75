/* Finding the network namespaces of the processes, and reading the sockets of each one once. */
#pragma once

#include "scan/scan_feature.h"
#include "sources/sockets/inventory.h"

/* Fill an inventory that has its owners. `before` is the last scan's, or NULL. */
int namespaces_read(struct inventory *inventory, const struct inventory *before,
		    struct feature_slot *slot);
