/* The tables of `sockets`, for the sources that build on them. */
#pragma once

#include <isotop/sockets.h>

#include "util/base.h"

enum { SOCKETS_PROCESSES, SOCKETS_SOCKETS, SOCKETS_LINKS, SOCKETS_REMOTES };
