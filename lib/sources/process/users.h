/* A cache of user names. A scan that was left behind in a lookup shares it with later ones. */
#pragma once

#include "scan/scan.h"

struct users;

/* NULL without memory. */
struct users *users_new(void);
void users_free(struct users *users);

/* Gives a string of the scan's. The number if the uid has no name; unreadable if the
 * database fails. */
enum isotop_state users_name(struct users *users, struct isotop_scan *scan, uint32_t uid,
			     const char **name);
