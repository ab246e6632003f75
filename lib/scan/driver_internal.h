/* Between the files of the driver. */
#pragma once

#include "scan/driver.h"
#include "scan/scan_internal.h"

/* Read a process that is due, within `left` of the budget. Returns what it spent, or an error. */
int64_t driver_take(struct visit *visit, size_t process, unsigned changes, int64_t left);

/* Read the visit's process, whose present marks these are, and bring its entry up to date. */
int driver_read(struct visit *visit, struct marks marks);

/* Give an unselected process a part in that state, unless it has such a part already. */
int driver_exclude(struct isotop_scan *scan, size_t process, enum isotop_state state,
		   struct tracked *entry);
