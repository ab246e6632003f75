/* Between the files of the driver. */
#pragma once

#include "scan/driver.h"
#include "scan/scan_internal.h"

/* Read the visit's process, whose present marks these are, and bring its entry up to date. */
int driver_read(struct visit *visit, struct marks marks);

/* Give an unselected process a part in that state, unless it has such a part already. */
int driver_exclude(struct isotop_scan *scan, size_t process, enum isotop_state state,
		   struct tracked *entry);
