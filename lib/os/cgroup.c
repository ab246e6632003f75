#include "os/cgroup.h"

#include "util/text.h"

#define CONTAINER_ID_LENGTH 64
#define ECS_TASK_LENGTH 32
#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"

static const struct cgroup_name nothing = { "", 0 };

/* Take what comes before the next separator off the front. */
static struct cgroup_name take_until(struct cgroup_name *rest, char separator)
{
	const char *end = memchr(rest->text, separator, rest->length);
	struct cgroup_name taken = { rest->text, end ? (size_t)(end - rest->text) : rest->length };
	size_t step = taken.length + (end != NULL);

	*rest = (struct cgroup_name){ rest->text + step, rest->length - step };
	return taken;
}

static bool is(struct cgroup_name name, const char *word)
{
	return text_is(name.text, name.length, word);
}

static bool strip_prefix(struct cgroup_name *name, const char *prefix)
{
	size_t length = strlen(prefix);

	if (name->length <= length || memcmp(name->text, prefix, length) != 0)
		return false;
	*name = (struct cgroup_name){ name->text + length, name->length - length };
	return true;
}

static bool has_suffix(struct cgroup_name name, const char *suffix)
{
	size_t length = strlen(suffix);

	return name.length > length &&
	       memcmp(name.text + name.length - length, suffix, length) == 0;
}

static bool strip_suffix(struct cgroup_name *name, const char *suffix)
{
	if (!has_suffix(*name, suffix))
		return false;
	name->length -= strlen(suffix);
	return true;
}

static bool is_made_of(struct cgroup_name name, const char *characters)
{
	return name.length && strspn(name.text, characters) >= name.length;
}

/* A zombie stays in a cgroup that has been removed, and the kernel then marks the path. */
static struct cgroup_name unmarked(struct cgroup_name path)
{
	strip_suffix(&path, " (deleted)");
	return path;
}

unsigned cgroup_parse_controllers(const char *list, size_t length)
{
	static const char *const names[] = {
		[CGROUP_SYSTEMD] = "name=systemd",
		[CGROUP_MEMORY] = "memory",
		[CGROUP_CPU] = "cpu",
		[CGROUP_CPUACCT] = "cpuacct",
		[CGROUP_BLKIO] = "blkio",
		[CGROUP_PIDS] = "pids",
		[CGROUP_CPUSET] = "cpuset",
	};
	struct cgroup_name rest = { list, length };
	unsigned found = 0;

	while (rest.length) {
		struct cgroup_name item = take_until(&rest, ',');

		for (unsigned i = CGROUP_UNIFIED + 1; i < COUNT_OF(names); i++)
			found |= is(item, names[i]) ? 1U << i : 0;
	}
	return found;
}

bool cgroup_parse_membership(const char *text, struct cgroup_membership *membership)
{
	struct cgroup_name rest = { text, strlen(text) };

	for (size_t i = 0; i < CGROUP_HIERARCHIES; i++)
		membership->paths[i] = nothing;
	while (rest.length) {
		struct cgroup_name line = take_until(&rest, '\n');
		struct cgroup_name number = take_until(&line, ':');
		struct cgroup_name list = take_until(&line, ':');
		unsigned found = is(number, "0") ? 1U << CGROUP_UNIFIED :
						   cgroup_parse_controllers(list.text, list.length);

		if (!line.length || *line.text != '/')
			return false;
		for (found &= ~(1U << CGROUP_CPUSET); found; found &= found - 1)
			membership->paths[__builtin_ctz(found)] = line;
	}
	return true;
}

struct cgroup_membership cgroup_membership_of(struct cgroup_name path)
{
	struct cgroup_membership membership;

	for (size_t i = 0; i < CGROUP_HIERARCHIES; i++)
		membership.paths[i] = i == CGROUP_UNIFIED ? path : nothing;
	return membership;
}

static size_t depth_of(struct cgroup_name path)
{
	size_t depth = path.length > 0;

	while (path.length)
		depth += take_until(&path, '/').length > 0;
	return depth;
}

/* A line for each path, which begins with a byte that has its hierarchies' bits. */
void cgroup_pack(const struct cgroup_membership *membership, struct buffer *packed)
{
	const struct cgroup_name *paths = membership->paths;
	unsigned done = 0;

	_Static_assert(CGROUP_HIERARCHIES <= 8, "one bit each");
	buffer_clear(packed);
	for (size_t i = 0; i < CGROUP_HIERARCHIES; i++) {
		unsigned char same = 0;

		if (!paths[i].length || (done & 1U << i))
			continue;
		for (size_t j = i; j < CGROUP_HIERARCHIES; j++) {
			if (paths[j].length == paths[i].length &&
			    memcmp(paths[j].text, paths[i].text, paths[i].length) == 0)
				same |= 1U << j;
		}
		done |= same;
		buffer_append(packed, (const char *)&same, 1);
		buffer_append(packed, paths[i].text, paths[i].length);
		buffer_add(packed, "\n");
	}
}

unsigned cgroup_unpack(const char **packed, struct cgroup_name *path)
{
	unsigned hierarchies = (unsigned char)**packed;

	if (hierarchies) {
		*path = (struct cgroup_name){ *packed + 1, strcspn(*packed + 1, "\n") };
		*packed = path->text + path->length + 1;
	}
	return hierarchies;
}

struct cgroup_name cgroup_main_path(const struct cgroup_membership *membership)
{
	struct cgroup_name deepest = nothing;

	for (size_t i = 0; i < CGROUP_HIERARCHIES; i++) {
		if (depth_of(membership->paths[i]) > depth_of(deepest))
			deepest = membership->paths[i];
	}
	return deepest;
}

static struct cgroup_name systemd_path(const struct cgroup_membership *membership)
{
	bool has_own = membership->paths[CGROUP_SYSTEMD].length > 1;

	return unmarked(membership->paths[has_own ? CGROUP_SYSTEMD : CGROUP_UNIFIED]);
}

/* A unit is the first folder below the slices. Deeper ones are its own business. */
static struct cgroup_name take_unit(struct cgroup_name *path)
{
	static const char *const kinds[] = { ".service", ".scope", ".socket", ".mount", ".swap" };
	struct cgroup_name name = nothing;

	while (path->length && (!name.length || is(name, "..") || has_suffix(name, ".slice")))
		name = take_until(path, '/');
	/* systemd puts this before a name that could clash with one of the kernel's files. */
	strip_prefix(&name, "_");
	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		if (has_suffix(name, kinds[i]))
			return name;
	}
	return nothing;
}

struct cgroup_name cgroup_unit(const struct cgroup_membership *membership)
{
	struct cgroup_name path = systemd_path(membership);

	return take_unit(&path);
}

struct cgroup_name cgroup_user_unit(const struct cgroup_membership *membership)
{
	struct cgroup_name path = systemd_path(membership);
	struct cgroup_name manager = take_unit(&path);

	return strip_prefix(&manager, "user@") ? take_unit(&path) : nothing;
}

/* "ID", "runtime-ID.scope", "slice:runtime:ID" or "kata_ID". conmon watches from outside. */
static struct cgroup_name long_id_in(struct cgroup_name name)
{
	strip_suffix(&name, ".scope");
	if (name.length < CONTAINER_ID_LENGTH)
		return nothing;

	struct cgroup_name runtime = { name.text, name.length - CONTAINER_ID_LENGTH };
	struct cgroup_name id = { name.text + runtime.length, CONTAINER_ID_LENGTH };

	if (!is_made_of(id, HEX_DIGITS) || has_suffix(runtime, "-conmon-"))
		return nothing;
	return !runtime.length || strchr("-:_", id.text[-1]) ? id : nothing;
}

/* ECS on Fargate: the id of the task, a hyphen and a number, in or beside the task's folder. */
static bool is_ecs_id(struct cgroup_name name, struct cgroup_name parent,
		      struct cgroup_name grandparent)
{
	struct cgroup_name task = take_until(&name, '-');

	if (!is_made_of(name, DIGITS))
		return false;
	if (task.length == ECS_TASK_LENGTH && is_made_of(task, HEX_DIGITS))
		return true;
	return is(grandparent, "ecs") && task.length == parent.length &&
	       memcmp(task.text, parent.text, task.length) == 0;
}

/* Cloud Foundry's Garden: groups of 8, 4, 4, 4 and 4 digits. */
static bool is_garden_id(struct cgroup_name name)
{
	for (size_t i = 0; i < 5; i++) {
		struct cgroup_name group = take_until(&name, '-');

		if (group.length != (i ? 4 : 8) || !is_made_of(group, HEX_DIGITS))
			return false;
	}
	return !name.length;
}

/* The name in the unit that systemd-nspawn runs in, as a service or from a shell. */
static struct cgroup_name nspawn_name(struct cgroup_name unit, struct cgroup_name slice)
{
	if (strip_prefix(&unit, "systemd-nspawn@"))
		return strip_suffix(&unit, ".service") ? unit : nothing;
	strip_prefix(&unit, "machine-");
	return is(slice, "machine.slice") && strip_suffix(&unit, ".scope") ? unit : nothing;
}

/* The container that one folder of a path stands for. */
static struct cgroup_name container_in(struct cgroup_name name, struct cgroup_name parent,
				       struct cgroup_name grandparent)
{
	if (is(parent, "lxc") || is(parent, "lxc.payload") || strip_prefix(&name, "lxc.payload.") ||
	    is_ecs_id(name, parent, grandparent) || is_garden_id(name))
		return name;
	/* Its sibling "supervisor" holds systemd-nspawn itself. */
	if (is(name, "payload"))
		return nspawn_name(parent, grandparent);
	return long_id_in(name);
}

struct cgroup_name cgroup_container(const struct cgroup_membership *membership)
{
	struct cgroup_name innermost = nothing;

	for (size_t i = 0; i < CGROUP_HIERARCHIES && !innermost.length; i++) {
		struct cgroup_name grandparent = nothing;
		struct cgroup_name parent = nothing;

		for (struct cgroup_name path = unmarked(membership->paths[i]); path.length;) {
			struct cgroup_name name = take_until(&path, '/');
			struct cgroup_name found = container_in(name, parent, grandparent);

			innermost = found.length ? found : innermost;
			grandparent = parent;
			parent = name;
		}
	}
	return innermost;
}
