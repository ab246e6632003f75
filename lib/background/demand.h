/* From what is asked for to what is on. */
#pragma once

#include "model/options.h"

/* Read the options `without` and `demand`. */
struct switches demand_switches(const struct isotop_options *options, uint64_t *demand);

/*
 * The sources that are on. One that is demanded but needs a source that is switched off is among
 * them, so that it can be reported as missing.
 */
uint64_t demand_resolve(const struct isotop_schema *schema, struct switches switches,
			uint64_t demand);

/* The BPF programs that these sources run, a bit for each. */
unsigned demand_programs(const struct isotop_schema *schema, uint64_t sources);
