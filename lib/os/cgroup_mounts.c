#include "os/cgroup_mounts.h"

#include <sys/stat.h>

#include "os/mount_line.h"
#include "util/text.h"

/* The end of a line is " - type source options". */
static unsigned parse_hierarchies(const char *line)
{
	const char *cursor = memmem(line, strcspn(line, "\n"), " - ", 3);
	size_t length = 0;

	if (cursor && text_skip(&cursor, "- cgroup2 "))
		return 1U << CGROUP_UNIFIED;
	if (!cursor || !text_skip(&cursor, "- cgroup ") || !text_word(&cursor, NULL))
		return 0;

	const char *options = text_word(&cursor, &length);

	return cgroup_parse_controllers(options, length);
}

int cgroup_mounts_parse(struct cgroup_mounts *mounts, const char *text)
{
	for (const char *line = text; line; line = text_next_line(line)) {
		unsigned hierarchies = parse_hierarchies(line);
		struct mount_line parsed;

		if (!hierarchies || !mount_line_parse(line, &mounts->strings, &parsed))
			continue;

		const struct cgroup_mount mount = { parsed.root, parsed.point, parsed.device,
						    hierarchies };

		mounts->hierarchies |= hierarchies;
		if (mounts->strings.failed || vector_append(&mounts->list, &mount) < 0)
			return -ENOMEM;
	}
	return 0;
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
static const char *path_below(const char *root, const char *path, size_t *depth)
{
	size_t length = strcmp(root, "/") == 0 ? 0 : strlen(root);

	if (strncmp(path, root, length) != 0 || (path[length] && path[length] != '/'))
		return NULL;

	const char *rest = path + length + strspn(path + length, "/");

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
		point = path_below("/sys", point, &(size_t){ 0 });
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
					   path_below(mount->root, path, &depth) :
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
