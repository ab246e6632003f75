/*
 * The last step of `file_locks`: the holders that the visits have found are joined with the table,
 * which adds the waiters, and the locks that no visit has found.
 */
#pragma once

#include "sources/descriptors/lock_table.h"

/* The tables of `file_locks`. */
enum { LOCKS, PARTS };

/* For the driver's `finish`. A process that was read since `began_ns` was read in this scan. */
int lock_join_table(struct isotop_scan *scan, struct lock_table *table, int64_t began_ns);
