/* Making an ordinary snapshot from a history. */
#pragma once

#include "record/history.h"

/* What to leave out of it. All zero leaves out nothing. */
struct narrowing {
	struct buffer pids; /* Lists, as the options of these names take them. */
	struct buffer tree;
	struct buffer without;
	const char *only_table; /* If set, no other table but `processes` gets its rows. */
};

/* The description must have been fitted to the schema. 0, -ENOMEM or -EBADMSG. */
int replay_snapshot(const struct history *history, const struct description *description,
		    struct isotop_schema *schema, const struct narrowing *narrowing,
		    struct isotop_snapshot **out);
