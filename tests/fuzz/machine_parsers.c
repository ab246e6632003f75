/* The parsers of the machine's tables, each on the bytes of one file or one dump. */
#include <linux/netlink.h>
#include <math.h>

#include "fuzz.h"
#include "os/pressure.h"
#include "sources/gpu/engines.h"
#include "sources/machine/disk_line.h"
#include "sources/machine/link_message.h"
#include "sources/machine/mount_tree.h"
#include "sources/machine/power_supply.h"
#include "sources/machine/system_files.h"
#include "util/text.h"

bool fuzz_diskstats(struct input input)
{
	bool parsed = false;

	for (const char *next = input.text; next; next = text_next_line(next)) {
		struct disk_line line;

		if (!disk_line_parse(next, &line))
			continue;
		check(line.name_length && !memchr(line.name, '\n', line.name_length));
		check(line.figure_count >= 4 && line.figure_count <= DISK_FIGURE_COUNT);
		parsed = true;
	}
	return parsed;
}

bool fuzz_mountinfo(struct input input)
{
	CLEANUP(mount_tree_free) struct mount_tree tree;

	check(mount_tree_parse(input.text, &tree) == 0);
	for (size_t i = 0; i < tree.mounts.count; i++) {
		const struct mount *mount = vector_at(&tree.mounts, i);

		check(*mount->line.point == '/' && mount->parent != mount);
		check(mount->covered || !mount->unreachable);
		check(strlen(mount->line.source) + strlen(mount->line.type) < input.length);
	}
	return tree.mounts.count > 0;
}

static int take_message(const struct nlmsghdr *message, void *parsed)
{
	CLEANUP(arena_free) struct arena strings = { 0 };
	struct isotop_interface interface;
	struct indexed_address address;

	if (link_message_parse(message, &strings, &interface)) {
		check(*interface.name && *interface.state &&
		      strlen(interface.hardware_address) < 96);
		*(bool *)parsed = true;
	} else if (address_message_parse(message, &strings, &address)) {
		check(*address.row.address && *address.row.scope);
		*(bool *)parsed = true;
	}
	return 0;
}

bool fuzz_rtnetlink(struct input input)
{
	bool parsed = false;

	netlink_parse(input.bytes, input.length, 1, take_message, &parsed);
	return parsed;
}

bool fuzz_power_supply(struct input input)
{
	struct isotop_sensor row = { 0 };

	battery_parse(input.text, &row);
	mains_parse(input.text, &row);
	check(row.charge_state != ISOTOP_STATE_KNOWN ||
	      (row.charge_percent >= 0 && row.charge_percent <= 100));
	check(row.remaining_state != ISOTOP_STATE_KNOWN || isfinite(row.remaining_seconds));
	return row.charge_state == ISOTOP_STATE_KNOWN;
}

bool fuzz_engines(struct input input)
{
	struct engine_time engine;
	size_t count = 0;

	for (const char *line = input.text; engine_time_next(input.text, &line, &engine); count++)
		check(engine.in_cycles || !engine.elapsed);
	return count > 0;
}

bool fuzz_system_files(struct input input)
{
	CLEANUP(vector_free) struct vector cpus = VECTOR(struct isotop_cpu_detail);
	struct pressure_history history = pressure_parse_history(input.text, "full");
	struct isotop_system_detail part = { 0 };
	bool is_zram = zram_parse(input.text, &part);

	check(cpuinfo_parse(input.text, &cpus) == 0 && cpus.count <= MOST_CPUS);
	vmstat_parse(input.text, ISOTOP_STATE_KNOWN, 4096, &part);
	file_count_parse(input.text, ISOTOP_STATE_KNOWN, &part);
	arcstats_parse(input.text, ISOTOP_STATE_KNOWN, &part);
	check(part.paging_state && part.swapping_state && part.arc_state);
	return is_zram || cpus.count || history.state == ISOTOP_STATE_KNOWN ||
	       part.paging_state == ISOTOP_STATE_KNOWN || part.arc_state == ISOTOP_STATE_KNOWN;
}
