/* Turning a paired inventory into rows. */
#pragma once

#include "sources/sockets/state.h"

/* The rows and flows of every process. `before` is the state of the last scan, or NULL. */
int rows_add(struct sockets_state *state, const struct sockets_state *before);
