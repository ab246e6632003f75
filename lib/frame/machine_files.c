#include "frame/machine_files.h"

#include <poll.h>
#include <sys/stat.h>

#include "os/mount_table.h"
#include "os/timed_read.h"
#include "util/vector.h"

/* A mount of another file system below a root. An empty path covers everything. */
struct cover {
	uint64_t device;
	char path[64];
};

struct root {
	int fd;
	struct vector covers;
};

struct machine_files {
	const struct procfs *procfs;
	struct root proc;
	struct root sys;
	int mount_table; /* Open only to be polled. */
	bool covers_known;
	struct timed_reads reads;
};

static int add_covers_below(struct root *root, const struct mount_line *own,
			    const struct vector *mounts)
{
	for (size_t i = 0; i < mounts->count; i++) {
		const struct mount_line *mount = vector_at(mounts, i);
		const char *rest = path_below(mount->point, own->point);
		struct cover cover = { .device = mount->device };

		/* No path that a sample reads is longer than a cover's. */
		if (mount->device == own->device || !rest || !*rest ||
		    strlen(rest) > sizeof(cover.path))
			continue;
		memcpy(cover.path, rest + 1, strlen(rest));
		if (vector_append(&root->covers, &cover) < 0)
			return -ENOMEM;
	}
	return 0;
}

static int find_covers(struct root *root, const struct vector *mounts)
{
	struct stat status;
	bool listed = false;

	root->covers.count = 0;
	if (root->fd < 0 || fstat(root->fd, &status) < 0)
		return 0;
	for (size_t i = 0; i < mounts->count; i++) {
		const struct mount_line *mount = vector_at(mounts, i);

		if (mount->device != status.st_dev)
			continue;
		listed = true;
		if (strcmp(mount->root, "/") == 0 && add_covers_below(root, mount, mounts) < 0)
			return -ENOMEM;
	}
	/* The root is in another mount namespace, where anything may be mounted below it. */
	return listed ? 0 :
			vector_append(&root->covers, &(struct cover){ .device = status.st_dev });
}

static int open_mount_table(const struct procfs *procfs)
{
	int fd = file_open(procfs->fd, "thread-self/mountinfo");

	return fd == -ENOENT ? file_open(AT_FDCWD, "/proc/thread-self/mountinfo") : fd;
}

int machine_files_follow_mounts(struct machine_files *files)
{
	CLEANUP(buffer_free) struct buffer table = { 0 };
	CLEANUP(arena_free) struct arena strings = { 0 };
	CLEANUP(vector_free) struct vector mounts = VECTOR(struct mount_line);
	struct pollfd change = { .fd = files->mount_table, .events = POLLPRI };

	if (!files->procfs->real || (files->covers_known && poll(&change, 1, 0) == 0))
		return 0;
	if (files->mount_table < 0)
		files->mount_table = open_mount_table(files->procfs);

	int error = files->mount_table < 0 ? files->mount_table :
					     procfs_read_mounts(files->procfs, &table);

	if (!error_is_exhaustion(error))
		error = mount_lines_parse(buffer_text(&table), &strings, &mounts);
	if (!error)
		error = find_covers(&files->proc, &mounts);
	if (!error)
		error = find_covers(&files->sys, &mounts);
	files->covers_known = !error;
	return error;
}

static int read_below(struct machine_files *files, const struct root *root, const char *path,
		      struct buffer *text)
{
	if (root->fd < 0) {
		buffer_clear(text);
		return -ENOENT;
	}
	/* A later mount lies over the earlier ones. */
	for (size_t i = root->covers.count; i-- > 0;) {
		const struct cover *cover = vector_at(&root->covers, i);
		size_t length = strlen(cover->path);

		if (strncmp(path, cover->path, length) == 0 &&
		    (!length || !path[length] || path[length] == '/'))
			return timed_read(&files->reads, cover->device, root->fd, path, text);
	}
	return file_read(root->fd, path, text);
}

int machine_files_read_proc(struct machine_files *files, const char *path, struct buffer *text)
{
	return read_below(files, &files->proc, path, text);
}

int machine_files_read_sys(struct machine_files *files, const char *path, struct buffer *text)
{
	return read_below(files, &files->sys, path, text);
}

struct machine_files *machine_files_new(const struct procfs *procfs)
{
	struct machine_files *files = malloc(sizeof(*files));

	if (files)
		*files = (struct machine_files){ .procfs = procfs,
						 .proc = { procfs->fd, VECTOR(struct cover) },
						 .sys = { procfs->sys_fd, VECTOR(struct cover) },
						 .mount_table = -1 };
	return files;
}

void machine_files_free(struct machine_files *files)
{
	if (!files)
		return;
	vector_free(&files->proc.covers);
	vector_free(&files->sys.covers);
	close_fd(&files->mount_table);
	timed_reads_free(&files->reads);
	free(files);
}
