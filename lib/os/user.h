/* The user database. */
#pragma once

#include "util/base.h"

/* Sets `*name` to a string from malloc, unless the uid has none. It can block without limit. */
int user_look_up(uint32_t uid, char **name);
