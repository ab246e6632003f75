/* The targets for the files that the sources of one process's handles, limits and waits parse. */
#include "fuzz.h"
#include "os/mount_table.h"
#include "sources/descriptors/maps_line.h"
#include "sources/process/limits.h"
#include "sources/process/process_status.h"
#include "sources/process/swap_wait.h"
#include "sources/process/task_files.h"
#include "util/text.h"

static bool parse_lines(struct input input)
{
	bool understood = false;

	for (const char *line = input.text; line; line = text_next_line(line)) {
		struct isotop_limit limit;
		struct maps_line mapping;

		if (limit_parse(line, &limit)) {
			check(*limit.resource && *limit.unit);
			understood = true;
		}
		if (maps_line_parse(line, &mapping)) {
			check(mapping.start <= mapping.end && mapping.path > line &&
			      mapping.path + mapping.path_length <= input.text + input.length);
			understood = true;
		}
	}
	return understood;
}

static bool parse_status(struct input input)
{
	CLEANUP(arena_free) struct arena strings = { 0 };
	struct isotop_process_detail part = { 0 };

	process_status_parse(input.text, &strings, &part);
	process_autogroup_parse(input.text, &part);
	check(part.seccomp_state != ISOTOP_STATE_KNOWN || *part.seccomp);
	check(part.allowed_cpus_state != ISOTOP_STATE_KNOWN || !strchr(part.allowed_cpus, '\n'));
	check(part.namespace_pid_state != ISOTOP_STATE_KNOWN || part.namespace_pid >= 0);
	return part.ids_state == ISOTOP_STATE_KNOWN || part.autogroup_state == ISOTOP_STATE_KNOWN;
}

static bool parse_mounts(struct input input)
{
	CLEANUP(mount_table_free) struct mount_table table = MOUNT_TABLE();

	check(mount_table_add(&table, input.text, "/jail") == 0);

	const struct mount_line *mount = mount_table_guess(&table, 0x801, "/jail/data/file");

	check(!mount || path_below("/jail/data/file", mount->point));
	return mount != NULL;
}

bool fuzz_process_files(struct input input)
{
	uint64_t wait_ns;
	bool has_lines = parse_lines(input);
	bool is_status = parse_status(input);
	bool has_mount = parse_mounts(input);

	return task_parse_cpu_wait(input.text, &wait_ns) == ISOTOP_STATE_KNOWN || has_lines ||
	       is_status || has_mount;
}

bool fuzz_swap_wait(struct input input)
{
	uint64_t wait_ns;

	return swap_wait_parse(input.bytes, input.length, &wait_ns);
}
