#include "os/cgroup_mounts.h"

#include <sys/stat.h>

#include "os/mount_table.h"

static unsigned hierarchies_of(const struct mount_line *line)
{
	if (strcmp(line->type, "cgroup2") == 0)
		return 1U << CGROUP_UNIFIED;
	return strcmp(line->type, "cgroup") == 0 ?
		       cgroup_parse_controllers(line->super_options, strlen(line->super_options)) :
		       0;
}

int cgroup_mounts_parse(struct cgroup_mounts *mounts, const char *text)
{
	CLEANUP(vector_free) struct vector lines = VECTOR(struct mount_line);
	int error = mount_lines_parse(text, &mounts->strings, &lines);

	for (size_t i = 0; !error && i < lines.count; i++) {
		const struct mount_line *line = vector_at(&lines, i);
		const struct cgroup_mount mount = { line->root, line->point, line->device,
						    hierarchies_of(line) };

		mounts->hierarchies |= mount.hierarchies;
		if (mount.hierarchies)
			error = vector_append(&mounts->list, &mount);
	}
	return error;
}

int cgroup_mounts_read(struct cgroup_mounts *mounts, const struct procfs *procfs)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	int error = procfs_read_mounts(procfs, &text);

	/* A copy in a folder may have no mount table. */
	if (error == -ENOENT && !procfs->real &&
	    faccessat(procfs->sys_fd, "fs/cgroup/cgroup.controllers", F_OK, 0) == 0)
		return cgroup_mounts_parse(mounts, "1 1 0:0 / /sys/fs/cgroup - cgroup2 none rw");
	return error ? error : cgroup_mounts_parse(mounts, text.text);
}

void cgroup_mounts_free(struct cgroup_mounts *mounts)
{
	vector_free(&mounts->list);
	arena_free(&mounts->strings);
}

/* The rest of a path below a mount's root, or NULL if it is not there or climbs out. */
static const char *descend(const char *root, const char *path, size_t *depth)
{
	const char *rest = path_below(path, root);

	if (!rest)
		return NULL;
	rest += strspn(rest, "/");
	*depth = 0;
	for (const char *name = rest; *name; name += strspn(name, "/")) {
		if (strncmp(name, "..", 2) == 0 && (!name[2] || name[2] == '/'))
			return NULL;
		name += strcspn(name, "/");
		++*depth;
	}
	return *rest ? rest : ".";
}

/* The mounts of a copied proc are in the copied sys. A real mount can be covered by another. */
static int open_mount(const struct procfs *procfs, const struct cgroup_mount *mount)
{
	const char *point = mount->point;
	struct stat status;

	if (!procfs->real) {
		point = descend("/sys", point, &(size_t){ 0 });
		return point ? file_open_directory(procfs->sys_fd, point) : -EXDEV;
	}

	int fd = file_open_directory(AT_FDCWD, point);

	if (fd < 0 || (fstat(fd, &status) == 0 && status.st_dev == mount->device))
		return fd == -ENOENT ? -EXDEV : fd;
	close(fd);
	return -EXDEV;
}

struct cgroup_folder cgroup_mounts_open(const struct cgroup_mounts *mounts,
					const struct procfs *procfs,
					enum cgroup_hierarchy hierarchy, const char *path)
{
	struct cgroup_folder folder = { mounts->hierarchies & 1U << hierarchy ? -EXDEV : -ENODEV };
	struct stat status;

	for (size_t i = 0; i < mounts->list.count; i++) {
		const struct cgroup_mount *mount = vector_at(&mounts->list, i);
		size_t depth = 0;
		const char *rest = mount->hierarchies & 1U << hierarchy ?
					   descend(mount->root, path, &depth) :
					   NULL;

		/* The mount that shows the most ancestors shows the most limits. */
		if (!rest || (folder.fd >= 0 && depth <= folder.depth))
			continue;

		CLEANUP(close_fd) int top = open_mount(procfs, mount);
		int fd = top < 0 ? top : file_open_directory(top, rest);

		if (fd >= 0 || (folder.fd < 0 && fd != -EXDEV)) {
			close_fd(&folder.fd);
			folder = (struct cgroup_folder){ fd, depth };
		}
	}
	if (folder.fd >= 0 && fstat(folder.fd, &status) == 0)
		folder.inode = status.st_ino;
	return folder;
}
