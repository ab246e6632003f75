/* A cache of user names. A scan that was left behind in a lookup shares it with later ones. */
#pragma once

#include "scan/scan.h"

struct users;

/* NULL without memory. */
struct users *users_new(void);
void users_free(struct users *users);

/* Gives user_text() as a string of the scan's. Unreadable if the database fails. */
enum isotop_state users_name(struct users *users, struct isotop_scan *scan, uint32_t uid,
			     const char **name);
