/* From what is asked for to what is on. */
#pragma once

#include "model/options.h"

/* What the options say, whatever the demand. */
struct switches {
	uint64_t defaults;
	uint64_t without;
};

/*
 * Read a list of source names, in any case and with '-' for '_'. Returns 1 if the list says "all",
 * which adds nothing to `*sources`, 0 if not, and -EINVAL with the cause in `error`.
 */
int demand_parse(const struct isotop_schema *schema, const char *list, uint64_t *sources,
		 struct buffer *error);

/* Read the options `without` and `demand`. */
struct switches demand_switches(const struct isotop_options *options, uint64_t *demand);

/*
 * The sources that are on. One that is demanded but needs a source that is switched off is among
 * them, so that it can be reported as missing.
 */
uint64_t demand_resolve(const struct isotop_schema *schema, struct switches switches,
			uint64_t demand);

/* The given sources with all that they need, internal ones too. */
uint64_t demand_with_needs(const struct isotop_schema *schema, uint64_t sources);

/* The BPF programs that these sources run, a bit for each. */
unsigned demand_programs(const struct isotop_schema *schema, uint64_t sources);
