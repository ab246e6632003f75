#include "frame/scope.h"

#include <dirent.h>
#include <sys/stat.h>

#include "frame/lineage.h"
#include "util/text.h"

/* Bounds the descriptors and the stack that a walk of cgroups takes. */
#define MAX_CGROUP_DEPTH 32

struct folder {
	int32_t pid; /* First, so that compare_pids() takes it. */
	uint64_t inode;
};

struct scope {
	struct vector folders; /* Of the last full listing, which the kernel gives in order. */
	const struct procfs *procfs;
	bool narrowed;
	struct lineage *given; /* scope.pids */
	struct lineage *trees;
	char *cgroup; /* Its path, or empty. */
	struct vector cgroup_pids;
	struct buffer scratch;
};

static int compare_pids(const void *left, const void *right)
{
	return COMPARE(*(const int32_t *)left, *(const int32_t *)right);
}

static void sort_and_drop_repeats(struct vector *pids)
{
	int32_t *all = pids->items;
	size_t kept = 0;

	for (size_t i = 1; i < pids->count; i++) {
		if (all[i] < all[i - 1]) {
			vector_sort(pids, compare_pids);
			break;
		}
	}
	for (size_t i = 0; i < pids->count; i++) {
		if (kept == 0 || all[i] != all[kept - 1])
			all[kept++] = all[i];
	}
	pids->count = kept;
}

static int list_all(struct scope *scope, struct vector *pids)
{
	CLEANUP(directory_close) struct directory root;
	struct directory_entry entry;

	scope->folders.count = 0;
	directory_open(&root, scope->procfs->fd, ".");
	while (directory_next(&root, &entry)) {
		const struct folder folder = { entry.number, entry.inode };

		if (entry.number > 0 && (vector_append(pids, &entry.number) < 0 ||
					 vector_append(&scope->folders, &folder) < 0))
			return -ENOMEM;
	}
	return root.error;
}

/* A cgroup can be removed at any moment, and is then empty. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static int list_cgroup(struct scope *scope, int at, const char *name, int depth)
{
	CLEANUP(directory_close) struct directory cgroup;
	struct directory_entry entry;
	int error = directory_open(&cgroup, at, name);

	if (!error)
		error = file_read(cgroup.fd, "cgroup.procs", &scope->scratch);
	for (const char *line = error ? NULL : scope->scratch.text; line;
	     line = text_next_line(line)) {
		uint64_t number = 0;

		text_unsigned(&line, &number);

		int32_t pid = (int32_t)number;

		if (pid > 0 && vector_append(&scope->cgroup_pids, &pid) < 0)
			return -ENOMEM;
	}
	while (!error_is_exhaustion(error) && depth < MAX_CGROUP_DEPTH &&
	       directory_next(&cgroup, &entry)) {
		if (entry.type == DT_DIR)
			error = list_cgroup(scope, cgroup.fd, entry.name, depth + 1);
	}
	return error_is_exhaustion(error) ? error : 0;
}

static int open_if_cgroup(int at, const char *path)
{
	int fd = file_open_directory(at, path);

	if (fd < 0 || faccessat(fd, "cgroup.procs", F_OK, 0) == 0)
		return fd;
	close(fd);
	return -ENOENT;
}

/* As a folder; or as a path in the v2 hierarchy, or else in one of the v1 hierarchies. */
static int open_cgroup(struct scope *scope)
{
	static const char *const hierarchies[] = {
		"", "unified", "systemd", "pids", "memory", "cpu"
	};
	const char *path = scope->cgroup;
	int fd = *path == '/' ? open_if_cgroup(AT_FDCWD, path) : -ENOENT;

	for (size_t i = 0; fd < 0 && !error_is_exhaustion(fd) && i < COUNT_OF(hierarchies); i++) {
		buffer_clear(&scope->scratch);
		buffer_format(&scope->scratch, "fs/cgroup/%s/%s", hierarchies[i], path);
		fd = scope->scratch.failed ?
			     -ENOMEM :
			     open_if_cgroup(scope->procfs->sys_fd, scope->scratch.text);
	}
	return fd;
}

static int list_narrowed(struct scope *scope, struct vector *pids)
{
	int error = scope->given ? lineage_list(scope->given, pids) : 0;

	if (!error && scope->trees)
		error = lineage_list(scope->trees, pids);
	scope->cgroup_pids.count = 0;
	if (!error && *scope->cgroup) {
		/* By its path each time: a service that restarts gets a new cgroup. */
		CLEANUP(close_fd) int fd = open_cgroup(scope);

		error = fd >= 0 ? list_cgroup(scope, fd, ".", 0) : error_is_exhaustion(fd) ? fd : 0;
	}
	sort_and_drop_repeats(&scope->cgroup_pids);
	for (size_t i = 0; !error && i < scope->cgroup_pids.count; i++)
		error = vector_append(pids, vector_at(&scope->cgroup_pids, i));
	return error;
}

int scope_list(struct scope *scope, struct vector *pids)
{
	pids->count = 0;

	int error = scope->narrowed ? list_narrowed(scope, pids) : list_all(scope, pids);

	sort_and_drop_repeats(pids);
	return error;
}

uint64_t scope_inode(const struct scope *scope, int32_t pid)
{
	struct stat status;

	if (scope->narrowed)
		return fstatat(scope->procfs->fd, proc_path(pid, "").text, &status, 0) == 0 ?
			       status.st_ino :
			       0;

	const struct folder *folder = vector_search(&scope->folders, &pid, compare_pids);

	return folder ? folder->inode : 0;
}

bool scope_admits(const struct scope *scope, int32_t pid, uint64_t start_ticks)
{
	return !scope->narrowed || (scope->given && lineage_has(scope->given, pid, start_ticks)) ||
	       (scope->trees && lineage_has(scope->trees, pid, start_ticks)) ||
	       vector_search(&scope->cgroup_pids, &pid, compare_pids);
}

bool scope_is_narrowed(const struct scope *scope)
{
	return scope->narrowed;
}

bool scope_changes_without_forks(const struct scope *scope)
{
	return *scope->cgroup;
}

static int set_cgroup(struct scope *scope, const struct isotop_options *options)
{
	const char *path = scope->cgroup;

	if (!*path)
		return 0;
	if (!scope->procfs->own_namespace) {
		options_log(
			options, ISOTOP_LOG_ERROR,
			"scope.cgroup: '%s' lists pids of this pid namespace, but the proc root is another's",
			path);
		return -EINVAL;
	}

	CLEANUP(close_fd) int fd = open_cgroup(scope);

	if (fd >= 0 || error_is_exhaustion(fd))
		return LEAST(fd, 0);
	options_log(options, ISOTOP_LOG_ERROR, "scope.cgroup: '%s' is not a cgroup", path);
	return -ENOENT;
}

static int set_roots(struct scope *scope, const char *list, bool descendants, struct lineage **out)
{
	CLEANUP(vector_free) struct vector pids = VECTOR(int32_t);
	int error = options_parse_pids(list, &pids);

	return error || !pids.count ? error : lineage_new(scope->procfs, &pids, descendants, out);
}

int scope_new(const struct isotop_options *options, const struct procfs *procfs, struct scope **out)
{
	struct scope *scope = malloc(sizeof(*scope));

	if (!scope)
		return -ENOMEM;
	*scope = (struct scope){ .procfs = procfs,
				 .folders = VECTOR(struct folder),
				 .cgroup = strdup(options_text(options, "scope.cgroup")),
				 .cgroup_pids = VECTOR(int32_t) };

	int error = scope->cgroup ? set_roots(scope, options_text(options, "scope.pids"), false,
					      &scope->given) :
				    -ENOMEM;

	if (!error)
		error = set_roots(scope, options_text(options, "scope.tree"), true, &scope->trees);
	if (!error)
		error = set_cgroup(scope, options);
	if (error) {
		scope_free(scope);
		return error;
	}
	scope->narrowed = !error && (scope->given || scope->trees || *scope->cgroup);
	*out = scope;
	return 0;
}

void scope_free(struct scope *scope)
{
	lineage_free(scope->given);
	lineage_free(scope->trees);
	vector_free(&scope->folders);
	vector_free(&scope->cgroup_pids);
	buffer_free(&scope->scratch);
	free(scope->cgroup);
	free(scope);
}
