#include "background/demand.h"

#include "util/names.h"
#include "util/text.h"

int demand_parse(const struct isotop_schema *schema, const char *list, uint64_t *sources,
		 struct buffer *error)
{
	const struct isotop_source *source;
	size_t length;
	int all = 0;

	*sources = 0;
	for (const char *item; (item = text_list_item(&list, &length));) {
		CLEANUP(name_search_free) struct name_search search = { item, length };
		size_t i = 0;

		while ((source = isotop_schema_source(schema, i)) &&
		       !name_search_offer(&search, source->name))
			i++;
		if (source) {
			*sources |= source->bit;
		} else if (name_search_offer(&search, "all")) {
			all = 1;
		} else {
			name_search_explain(&search, "source", error);
			return -EINVAL;
		}
	}
	return all;
}

struct switches demand_switches(const struct isotop_options *options, uint64_t *demand)
{
	const struct isotop_schema *schema = options->schema;
	CLEANUP(buffer_free) struct buffer unused = { 0 };
	struct switches switches = { 0 };
	bool bare = demand_parse(schema, options_text(options, "without"), &switches.without,
				 &unused) > 0;

	if (demand_parse(schema, options_text(options, "demand"), demand, &unused) > 0)
		*demand = schema->switchable;
	for (const struct isotop_source *const *source = schema->sources; *source; source++) {
		uint64_t flags = (*source)->flags;

		if ((flags & ISOTOP_ON_BY_DEFAULT) && (!bare || (flags & SOURCE_INTERNAL)))
			switches.defaults |= (*source)->bit;
	}
	return switches;
}

uint64_t demand_with_needs(const struct isotop_schema *schema, uint64_t sources)
{
	for (uint64_t unseen = sources; unseen;) {
		const struct isotop_source *source = schema->slots[source_slot(unseen)];

		unseen &= unseen - 1;
		if (source) {
			unseen |= source->needs & ~sources;
			sources |= source->needs;
		}
	}
	return sources;
}

uint64_t isotop_schema_with_needs(const struct isotop_schema *schema, uint64_t sources)
{
	return demand_with_needs(schema, sources) & schema->switchable;
}

uint64_t demand_resolve(const struct isotop_schema *schema, struct switches switches,
			uint64_t demand)
{
	uint64_t on = demand & ~switches.without;

	for (uint64_t wanted = demand | switches.defaults; wanted; wanted &= wanted - 1) {
		uint64_t needed = demand_with_needs(schema, wanted & -wanted);

		if (!(needed & switches.without))
			on |= needed;
	}
	return on;
}

unsigned demand_programs(const struct isotop_schema *schema, uint64_t sources)
{
	uint64_t flags = 0;

	for (; sources; sources &= sources - 1)
		flags |= schema->slots[source_slot(sources)]->flags;
	return (unsigned)(flags / SOURCE_RUNS(0));
}
