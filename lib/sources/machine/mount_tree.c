#include "sources/machine/mount_tree.h"

#include "util/map.h"
#include "util/text.h"

/* Where a mount is attached: to which mount, and at which path. */
struct attachment {
	uint64_t parent_id;
	uint64_t path_hash;
};

static bool is_remote_type(const char *type)
{
	static const char *const prefixes[] = { "fuse", "nfs",	  "cifs",   "smb",	"9p",
						"ceph", "lustre", "afs",    "virtiofs", "gpfs",
						"gfs2", "ocfs2",  "beegfs", "pvfs2",	"vboxsf" };

	for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
		if (text_skip(&type, prefixes[i]))
			return true;
	}
	return false;
}

/* A walk starts below whatever is mounted over "/", so that covers nothing. */
static bool is_attached(const struct map *attachments, uint64_t parent_id, const char *path,
			size_t length)
{
	const struct attachment key = { parent_id, hash_bytes(path, length) };

	return length > 1 && map_find(attachments, &key);
}

/* Call it for the parent first. */
static void place(struct mount *mount, const struct map *attachments)
{
	const struct mount *parent = mount->parent;
	const char *path = mount->line.point;

	mount->unreachable = parent && (parent->unreachable || strcmp(path, "/") == 0);
	/* A sibling that was mounted over a folder on the way takes the path elsewhere. */
	for (size_t i = 0; path[i] && !mount->unreachable; i++)
		mount->unreachable =
			path[i] == '/' && is_attached(attachments, mount->line.parent_id, path, i);
	mount->covered =
		mount->unreachable || is_attached(attachments, mount->line.id, path, strlen(path));
	/* Every path starts at the root, so its type tells no mounts apart. */
	mount->remote = strcmp(path, "/") != 0 &&
			(is_remote_type(mount->line.type) || (parent && parent->remote));
}

/* A mount that was moved can be listed before its parent. */
static int place_with_ancestors(struct mount *mount, const struct map *attachments,
				struct vector *stack)
{
	for (; mount && !mount->placed; mount = (struct mount *)mount->parent) {
		mount->placed = true;
		if (vector_append(stack, &mount) < 0)
			return -ENOMEM;
	}
	while (stack->count)
		place(*(struct mount **)vector_at(stack, --stack->count), attachments);
	return 0;
}

static int relate(struct mount *mounts, size_t count)
{
	CLEANUP(map_free) struct map by_id = MAP(uint64_t, size_t);
	CLEANUP(map_free) struct map attachments = MAP(struct attachment, bool);
	CLEANUP(vector_free) struct vector stack = VECTOR(struct mount *);
	int error = 0;

	for (size_t i = 0; i < count; i++) {
		const struct mount_line *line = &mounts[i].line;
		const struct attachment key = { line->parent_id,
						hash_bytes(line->point, strlen(line->point)) };
		size_t *index = map_insert(&by_id, &line->id);

		if (!index || !map_insert(&attachments, &key))
			return -ENOMEM;
		*index = i;
	}
	for (size_t i = 0; i < count; i++) {
		const size_t *index = map_find(&by_id, &mounts[i].line.parent_id);

		mounts[i].parent = index && *index != i ? &mounts[*index] : NULL;
	}
	for (size_t i = 0; !error && i < count; i++)
		error = place_with_ancestors(&mounts[i], &attachments, &stack);
	return error;
}

int mount_tree_parse(const char *text, struct mount_tree *tree)
{
	*tree = (struct mount_tree){ VECTOR(struct mount) };
	for (const char *line = text; line && *line; line = text_next_line(line)) {
		struct mount mount = { 0 };

		if (!mount_line_parse(line, &tree->strings, &mount.line) ||
		    *mount.line.point != '/')
			tree->malformed_lines++;
		else if (vector_append(&tree->mounts, &mount) < 0)
			return -ENOMEM;
	}
	return tree->strings.failed ? -ENOMEM : relate(tree->mounts.items, tree->mounts.count);
}

void mount_tree_free(struct mount_tree *tree)
{
	vector_free(&tree->mounts);
	arena_free(&tree->strings);
}
