#include "background/demand.h"

#include <isotop/totals.h>

struct switches demand_switches(const struct isotop_options *options, uint64_t *demand)
{
	const struct isotop_schema *schema = options->schema;
	CLEANUP(buffer_free) struct buffer unused = { 0 };
	struct switches switches = { 0 };
	bool bare = schema_parse_sources(schema, options_text(options, "without"),
					 &switches.without, &unused) > 0;

	if (schema_parse_sources(schema, options_text(options, "demand"), demand, &unused) > 0)
		*demand = schema->switchable;
	totals_read_option(schema, "totals.by", options_text(options, "totals.by"),
			   &switches.for_totals, &unused);
	totals_read_option(schema, "totals.group", options_text(options, "totals.group"),
			   &switches.for_totals, &unused);
	*demand |= switches.for_totals & ISOTOP_SOURCE_TOTALS;
	for (const struct isotop_source *const *source = schema->sources; *source; source++) {
		uint64_t flags = (*source)->flags;

		if ((flags & ISOTOP_ON_BY_DEFAULT) && (!bare || (flags & SOURCE_INTERNAL)))
			switches.defaults |= (*source)->bit;
	}
	return switches;
}

uint64_t demand_resolve(const struct isotop_schema *schema, struct switches switches,
			uint64_t demand)
{
	if (demand & ~switches.without & ISOTOP_SOURCE_TOTALS)
		demand |= switches.for_totals;

	uint64_t on = demand & ~switches.without;

	for (uint64_t wanted = demand | switches.defaults; wanted; wanted &= wanted - 1) {
		uint64_t needed = schema_with_needs(schema, wanted & -wanted);

		if (!(needed & switches.without))
			on |= needed;
	}
	return on;
}

unsigned demand_programs(const struct isotop_schema *schema, uint64_t sources)
{
	uint64_t flags = 0;

	for (; sources; sources &= sources - 1)
		flags |= schema_source(schema, sources)->flags;
	return (unsigned)(flags / SOURCE_RUNS(0));
}
