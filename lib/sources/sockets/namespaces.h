/* Finding the network namespaces of the processes, and reading the sockets of each one once. */
#pragma once

#include "sources/sockets/inventory.h"

/* Fill the inventory, and give each process its part, with the counts at zero. */
int namespaces_read(struct inventory *inventory);
