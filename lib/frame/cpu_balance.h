/* The machine's busy CPU time, set against what the rows of the processes explain. */
#pragma once

#include <isotop/system.h>

#include "scan/scan.h"
#include "util/rate.h"

/* All zero is empty. */
struct cpu_balance {
	struct rate busy_ticks;
	size_t cpu_count;
};

/* Fill in `cpu_busy_percent`, `cpu_unattributed_percent` and their state. */
void cpu_balance_describe(struct cpu_balance *balance, const struct isotop_scan *scan,
			  struct isotop_system *row);
